"""The best few references for each probe."""

import threading

import numpy as np

from engine.core.arrays import Array, Doubles, Integers
from engine.core.jit import kernel
from engine.core.progress import SILENT, Progress
from engine.core.workers import blocks, run_all
from engine.pairwise.scorers import Scorer, as_scores
from engine.pairwise.tiles import Tile, visit_all

_SORTED_AT_ONCE = 1 << 16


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
    if not indices.size:
        return indices, values
    floors = np.full(probes, -np.inf, np.float32)
    lock = threading.Lock()

    def collect(tile: Tile) -> None:
        heaps = floors[tile.columns], values[tile.columns], indices[tile.columns]
        with lock:
            _offer(tile.scores, tile.rows.start, *heaps)

    def sort(rows: slice) -> None:
        order = np.lexsort((indices[rows], -values[rows]))
        indices[rows] = np.take_along_axis(indices[rows], order, 1)
        values[rows] = as_scores(scorer, np.take_along_axis(values[rows], order, 1))

    searching, sorting = progress.split(references, 20 * indices.shape[1])
    visit_all(scorer, collect, searching)
    run_all(sort, blocks(probes, max(1, _SORTED_AT_ONCE // indices.shape[1])), sorting)
    return indices, values


@kernel
def _offer(scores: Array, first: int, floors: Array, values: Doubles, indices: Array) -> None:
    """Offer a tile to each probe's heap of matches. Its root is the worst, and gives its floor."""
    probes = scores.shape[1]
    for row in range(scores.shape[0]):
        # Nearly every score misses its floor, so runs of them are ruled out together.
        for run in range(0, probes, 64):
            stop = min(run + 64, probes)
            reached = False
            for at in range(np.uint64(run), np.uint64(stop)):
                reached |= np.float32(scores[row, at]) >= floors[at]
            if not reached:
                continue
            for probe in range(run, stop):
                if scores[row, probe] >= floors[probe]:
                    _sift(values, indices, probe, np.float64(scores[row, probe]), first + row)
                    floors[probe] = values[probe, 0]


@kernel
def _sift(values: Doubles, indices: Array, probe: int, value: float, index: int) -> None:
    """Put a match in place of the worst, if it is better, and restore the heap."""
    if not _worse(values[probe, 0], indices[probe, 0], value, index):
        return
    at, child, size = 0, 1, values.shape[1]
    while child < size:
        if child + 1 < size and _worse(
            values[probe, child + 1],
            indices[probe, child + 1],
            values[probe, child],
            indices[probe, child],
        ):
            child += 1
        if _worse(value, index, values[probe, child], indices[probe, child]):
            break
        values[probe, at], indices[probe, at] = values[probe, child], indices[probe, child]
        at, child = child, 2 * child + 1
    values[probe, at], indices[probe, at] = value, index


@kernel
def _worse(value: float, index: int, other_value: float, other_index: int) -> bool:
    return value < other_value or (value == other_value and index > other_index)
