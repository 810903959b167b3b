"""MATLAB files before version 7.3."""

import math
from dataclasses import replace
from pathlib import Path

from scipy.io import loadmat, whosmat

from engine.datasets.formats.damage import reading
from engine.datasets.formats.fields import Contents
from engine.datasets.formats.hdf5 import matlab_object_note
from engine.datasets.formats.objects import contents_of
from engine.datasets.limits import require_memory, require_within_limits
from engine.progress import Progress
from engine.workers import run_detached

_UNREADABLE = ("opaque", "object", "function", "sparse")


def read_matlab(path: Path, progress: Progress) -> Contents:
    with reading(path.name, "a MATLAB file"):
        listed = whosmat(str(path), appendmat=False)
        names, size = [], 0
        for name, shape, kind in listed:
            if kind not in _UNREADABLE and not name.startswith("__"):
                require_within_limits(path.name, max(shape), min(shape) if len(shape) > 1 else 1)
                size += math.prod(shape) * (8 if kind == "double" else 4)
                names.append(name)
        require_memory(path.name, size)
        variables = run_detached(
            lambda: loadmat(str(path), appendmat=False, variable_names=names, simplify_cells=True),
            progress,
        )
        contents = contents_of(path.name, {name: variables[name] for name in names}, progress)
    notes = tuple(matlab_object_note(name) for name, _, kind in listed if kind in _UNREADABLE)
    return replace(contents, column_major=True, notes=notes)
