"""The subspace that embeddings lie in. Real ones vary in under half of their dimensions."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.core.arrays import Floats, Integers
from engine.core.progress import SILENT
from engine.core.workers import blocks, run_all
from engine.data.unit_rows import UnitRows

_MAX_REMAINDER = 2.0**-20
"""Of a row's squared length. No cosine moves by more than twice this, 2 × 10⁻⁶."""
_MAX_KEPT = 0.7  # of the features, or projecting costs more than it saves
_MAX_VALUES = 1 << 24
_AXES_STEP, _BLOCK_ROWS = 8, 1024


def spread_rows(count: int, most: int) -> Integers:
    """At most so many of `count` rows, evenly spread, since sets often come sorted."""
    size = min(count, most)
    return np.arange(size) * count // size


def principal_axes(rows: Floats) -> Floats:
    """Orthonormal columns, first those along which the rows reach farthest."""
    _, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64))
    return np.ascontiguousarray(axes[:, ::-1], np.float32)


def in_own_subspace(sides: Sequence[UnitRows]) -> list[Floats]:
    """Unit rows with far fewer features and, to within rounding, the same cosines; or nothing.

    A sample suggests the subspace, and every row is checked against it.
    """
    dimension = sides[0].dimension
    sample = np.concatenate([side[spread_rows(len(side), 6 * dimension)] for side in sides])
    axes = principal_axes(sample)
    remainders = np.square(sample @ axes[:, ::-1]).cumsum(axis=1).max(axis=0)
    # Rows outside the sample stray a little farther.
    needed = int(np.sum(remainders > _MAX_REMAINDER / 2))
    count = needed + -needed % _AXES_STEP
    if count > _MAX_KEPT * dimension or count * sum(map(len, sides)) > _MAX_VALUES:
        return []

    def project(side: UnitRows, out: Floats, rows: slice) -> float:
        kept, left = np.hsplit(side[rows] @ axes, [count])
        out[rows] = kept / np.sqrt(np.vecdot(kept, kept) + np.finfo(np.float32).tiny)[:, None]
        return float(np.vecdot(left, left).max())

    projected = [np.empty((len(side), count), np.float32) for side in sides]
    for side, out in zip(sides, projected, strict=True):
        found = run_all(partial(project, side, out), blocks(len(side), _BLOCK_ROWS), SILENT)
        if max(found) > _MAX_REMAINDER:
            return []
    return projected
