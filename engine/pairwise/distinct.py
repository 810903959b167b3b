"""A greedy set of rows that a matcher can tell apart."""

import numpy as np

from engine.arrays import Integers
from engine.datasets.unit_rows import UnitRows
from engine.pairwise.extremes import nearest_matches
from engine.progress import SILENT, Progress
from engine.workers import blocks


def distinct_rows(unit: UnitRows, threshold: float, progress: Progress = SILENT) -> Integers:
    """Walk the rows in order and keep each whose cosine to every kept row is below `threshold`."""
    kept = np.empty(0, np.int64)
    for block in blocks(len(unit), 1024):
        progress.report(block.start / len(unit))
        rows = np.arange(block.start, block.stop)
        rows = rows[~(nearest_matches(unit.subset(rows), unit.subset(kept))[0] >= threshold)]
        close = unit[rows] @ unit[rows].T >= threshold
        alive = np.ones(len(rows), bool)
        for row in range(len(rows)):
            if alive[row]:
                alive[row + 1 :] &= ~close[row, row + 1 :]
        kept = np.concatenate([kept, rows[alive]])
    return kept
