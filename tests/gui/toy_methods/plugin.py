"""A pytest plugin that loads the registry as it would be with the toys listed in it."""

import sys
from importlib.util import find_spec, module_from_spec
from pathlib import Path

from tests.gui.toy_methods import toys

_spec = find_spec("engine.methods.registry")
_before, _after = Path(_spec.origin).read_text("utf-8").split("    noise.NOISE,\n")
_registry = sys.modules[_spec.name] = module_from_spec(_spec)
_registry.toys = toys
exec(f"{_before}    noise.NOISE,\n    toys.ROUNDING,\n    toys.MIRROR,\n{_after}", vars(_registry))
