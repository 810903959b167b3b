"""A greedy set of rows that a matcher can tell apart."""

import numpy as np

from engine.arrays import Integers
from engine.datasets.unit_rows import UnitRows
from engine.pairwise.closest import highest_cosines
from engine.pairwise.scorers import CosineScorer
from engine.progress import SILENT, Progress

_MOST_WALKED = 384


def distinct_rows(unit: UnitRows, threshold: float, progress: Progress = SILENT) -> Integers:
    """Walk the rows in order and keep each whose cosine to every kept row is below `threshold`.

    The first half does not depend on the second. Once it is settled, one search drops the later
    rows that match it, and those that remain are a smaller problem of the same kind.
    """
    if len(unit) <= _MOST_WALKED:
        progress.report(0.0)
        return _walk(unit, threshold)
    early, late = np.array_split(np.arange(len(unit)), 2)
    early_share, search_share, late_share = progress.split(1, 2, 1)
    kept = distinct_rows(unit.subset(early), threshold, early_share)
    _, matches = highest_cosines(
        unit.subset(late), unit.subset(kept), search_share, floor=threshold
    )
    late = late[matches < 0]
    return np.concatenate([kept, late[distinct_rows(unit.subset(late), threshold, late_share)]])


def _walk(unit: UnitRows, threshold: float) -> Integers:
    rows = slice(0, len(unit))
    matches = np.triu(CosineScorer(unit, unit).tile(rows, rows) >= np.float64(threshold), 1)
    dropped = np.zeros(len(unit), np.bool_)
    for row in np.flatnonzero(matches.any(axis=1)):
        if not dropped[row]:
            dropped |= matches[row]
    return np.flatnonzero(~dropped)
