"""The best few references for each probe."""

import threading

import numpy as np

from engine.arrays import Array, Doubles, Integers
from engine.jit import kernel
from engine.pairwise.scorers import Scorer, as_scores
from engine.pairwise.tiles import Tile, sweep
from engine.progress import SILENT, Progress


def top_matches(
    scorer: Scorer, count: int, progress: Progress = SILENT
) -> tuple[Integers, Doubles]:
    """Reference indices and their scores, with a row per probe and the best first.

    Of equal scores the lower index comes first. Rows are shorter than `count` if there are
    fewer references.
    """
    references, probes = scorer.shape
    indices = np.zeros((probes, min(count, references)), np.int64)
    values = np.full(indices.shape, -np.inf)
    lock = threading.Lock()

    def collect(tile: Tile) -> None:
        with lock:
            _offer(tile.scores, tile.rows.start, values[tile.columns], indices[tile.columns])

    if indices.size:
        for _ in sweep(scorer, collect, progress):
            pass
    order = np.lexsort((indices, -values))
    scores = as_scores(scorer, np.take_along_axis(values, order, 1))
    return np.take_along_axis(indices, order, 1), scores


@kernel
def _offer(scores: Array, first: int, values: Doubles, indices: Array) -> None:
    """Each probe's row of `values` and `indices` is a heap with its worst match at the root."""
    size = values.shape[1]
    for row in range(scores.shape[0]):
        index = first + row
        for probe in range(scores.shape[1]):
            value = scores[row, probe]
            if value < values[probe, 0] or (
                value == values[probe, 0] and index > indices[probe, 0]
            ):
                continue
            at = 0
            while 2 * at + 1 < size:
                child = 2 * at + 1
                if child + 1 < size and (values[probe, child + 1], -indices[probe, child + 1]) < (
                    values[probe, child],
                    -indices[probe, child],
                ):
                    child += 1
                if (value, -index) < (values[probe, child], -indices[probe, child]):
                    break
                values[probe, at], indices[probe, at] = values[probe, child], indices[probe, child]
                at = child
            values[probe, at], indices[probe, at] = value, index
