"""Each row's least and most similar partner, by cosine."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Doubles, Integers
from engine.datasets.unit_rows import UnitRows
from engine.pairwise.closest import highest_cosines
from engine.progress import SILENT, Progress
from engine.workers import blocks, run_each

_LARGEST_SMALL_GROUP = 1024
_BLOCK_VALUES = 1 << 19


def lowest_cosines(unit: UnitRows, progress: Progress = SILENT) -> tuple[Doubles, Integers]:
    """Each row's lowest cosine to another row, and that row. A lone row gets NaN and −1."""
    # The row farthest from a point is the one nearest to its antipode.
    antipodes = replace(unit, lengths=-unit.lengths)
    cosines, partners = highest_cosines(antipodes, unit, progress, mirrored=True)
    return -cosines, partners


def nearest_matches(
    queries: UnitRows, references: UnitRows | None = None, progress: Progress = SILENT
) -> tuple[Doubles, Integers]:
    """Each query's highest cosine to a reference, and that reference; NaN and −1 with none.

    Without `references`, the other queries take their place.
    """
    if references is None:
        return highest_cosines(queries, queries, progress, mirrored=True)
    return highest_cosines(queries, references, progress)


def widest_within_groups(
    unit: UnitRows, groups: Sequence[Integers], progress: Progress = SILENT
) -> tuple[Doubles, Doubles]:
    """Each group's lowest and mean cosine between two of its rows; NaN with fewer than two."""
    sizes = np.array([len(rows) for rows in groups], np.int64)
    small = np.flatnonzero((sizes > 1) & (sizes <= _LARGEST_SMALL_GROUP))
    large = np.flatnonzero(sizes > _LARGEST_SMALL_GROUP)
    small_share, *large_shares = progress.split((sizes[small] ** 2).sum(), *sizes[large] ** 2)
    lowest, squared_sums = np.full((2, len(groups)), np.nan)

    def measure(batch: Integers) -> tuple[Doubles, Doubles]:
        rows = unit[np.array([groups[number] for number in batch])]
        sums = rows.sum(axis=1, dtype=np.float64)
        return (rows @ rows.mT).min(axis=(1, 2)).clip(-1.0, 1.0), np.vecdot(sums, sums)

    batches = _batches_of_one_size(small, sizes[small], unit.dimension)
    for batch, found in zip(batches, run_each(measure, batches, small_share), strict=True):
        lowest[batch], squared_sums[batch] = found
    for number, share in zip(large.tolist(), large_shares, strict=True):
        members = unit.subset(groups[number])
        lowest[number] = lowest_cosines(members, share)[0].min()
        squared_sums[number] = _squared_sum(members, share)
    # The squared length of a sum of m unit rows is m plus all m (m − 1) cosines.
    return lowest, ((squared_sums - sizes) / (sizes * (sizes - 1))).clip(lowest, 1.0)


def _batches_of_one_size(numbers: Integers, sizes: Integers, dimension: int) -> list[Integers]:
    batches = []
    for size in np.unique(sizes).tolist():
        alike = numbers[sizes == size]
        per_batch = max(1, _BLOCK_VALUES // (size * max(size, dimension)))
        batches += [alike[part] for part in blocks(len(alike), per_batch)]
    return batches


def _squared_sum(unit: UnitRows, progress: Progress) -> float:
    total = np.zeros(unit.dimension)
    for rows in blocks(len(unit), max(1, _BLOCK_VALUES // unit.dimension)):
        progress.check()
        total += unit[rows].sum(axis=0, dtype=np.float64)
    return float(total @ total)
