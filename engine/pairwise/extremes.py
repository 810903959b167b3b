"""Each row's least and most similar partner, by cosine."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Doubles, Integers
from engine.datasets.unit_rows import UnitRows
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.tiles import sweep
from engine.progress import SILENT, Progress


def lowest_cosines(unit: UnitRows, progress: Progress = SILENT) -> tuple[Doubles, Integers]:
    """Each row's lowest cosine to another row, and that row. A lone row gets NaN and −1."""
    return _extremes(unit, None, -1, progress)


def nearest_matches(
    queries: UnitRows, references: UnitRows | None = None, progress: Progress = SILENT
) -> tuple[Doubles, Integers]:
    """Each query's highest cosine to a reference, and that reference.

    Without `references`, the other queries take their place.
    """
    return _extremes(queries, references, 1, progress)


def _extremes(queries, references, sign, progress):
    best = np.full(len(queries), -np.inf)
    partners = np.full(len(queries), -1)

    def reduce(tile):
        scores = tile.scores * sign
        if references is None and tile.rows == tile.columns:
            np.fill_diagonal(scores, -np.inf)
        return tile.rows, scores.max(1), scores.argmax(1) + tile.columns.start

    scorer = CosineScorer(queries, queries if references is None else references)
    for rows, values, indices in sweep(scorer, reduce, progress):
        partners[rows] = np.where(values > best[rows], indices, partners[rows])
        best[rows] = np.maximum(best[rows], values)
    return np.where(partners < 0, np.nan, sign * best), partners


def widest_within_groups(
    unit: UnitRows, groups: Sequence[Integers], progress: Progress = SILENT
) -> tuple[Doubles, Doubles]:
    """Each group's lowest and mean cosine between two of its rows; NaN with fewer than two."""
    lowest, mean = np.full((2, len(groups)), np.nan)
    for number, rows in enumerate(groups):
        progress.report(number / len(groups))
        if len(rows) > 1:
            cosines = (unit[rows] @ unit[rows].T)[np.triu_indices(len(rows), 1)].clip(-1, 1)
            lowest[number], mean[number] = cosines.min(), cosines.mean(dtype=np.float64)
    return lowest, mean
