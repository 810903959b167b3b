"""MATLAB files before version 7.3."""

import math
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.data.dataset import require_within_limits
from engine.data.source import TableFormat
from engine.readers.formats.fields import FileFields, reading
from engine.readers.formats.isolation import read_isolated
from engine.readers.formats.objects import contents_of

_UNREADABLE = ("opaque", "object", "function", "sparse")


def read_matlab(path: Path, _: TableFormat, __: ExitStack, progress: Progress) -> FileFields:
    """The variables of a file, with a note for each that cannot be read."""
    with reading(path.name, "a MATLAB file"):
        # One wrong byte can make SciPy read out of bounds.
        variables, unread = read_isolated(_load, path, progress)
        contents = contents_of(path.name, variables, progress)
    return replace(contents, column_major=True, notes=tuple(map(matlab_object_note, unread)))


def matlab_object_note(key: str) -> str:
    """What to tell users of a variable that was left out."""
    return f"“{key}” is a MATLAB string, table or object, which cannot be read. Save cellstr(…)."


def _load(path: Path) -> tuple[dict[str, object], list[str]]:
    """The variables, and the names of those that cannot be read."""
    from scipy.io import loadmat, whosmat  # only the child process needs it

    listed = whosmat(str(path), appendmat=False)
    names, size = [], 0
    for name, shape, kind in listed:
        if kind not in _UNREADABLE and not name.startswith("__"):
            require_within_limits(path.name, max(shape), min(shape) if len(shape) > 1 else 1)
            size += math.prod(shape) * (8 if kind == "double" else 4)
            names.append(name)
    require_memory(path.name, 2 * size)
    variables = loadmat(str(path), appendmat=False, variable_names=names, simplify_cells=True)
    unread = [name for name, _, kind in listed if kind in _UNREADABLE]
    return {name: variables[name] for name in names}, unread
