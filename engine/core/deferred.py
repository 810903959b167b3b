"""Functions whose modules load at their first call, so that the window starts quickly."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any


def deferred(reference: str) -> Callable[..., Any]:
    """The function "module:name", imported at its first call, so that the window starts quickly."""
    return lambda *arguments, **named: resolve_name(reference)(*arguments, **named)
