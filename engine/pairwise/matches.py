"""Which rows of one set match each other at a cosine threshold, and how often."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array, Bytes, Floats, Integers, Mask
from engine.core.jit import kernel
from engine.core.progress import SILENT, Progress
from engine.data.unit_rows import UnitRows
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.tiles import Tile, sweep, visit_all


def match_counts(
    unit: UnitRows,
    thresholds: Sequence[float],
    people: Integers | None = None,
    progress: Progress = SILENT,
) -> Integers:
    """How many other rows reach each threshold with each row, of shape (thresholds, rows).

    With `people`, a number for each row, rows of the same number do not count as matches.
    """
    counts = np.zeros((len(thresholds), len(unit)), np.int64)

    def count(tile: Tile) -> tuple[slice, slice, Array, Array]:
        if people is not None:
            np.copyto(tile.scores, -np.inf, where=people[tile.rows, None] == people[tile.columns])
        by_row, by_column = (np.empty((len(counts), side), np.uint16) for side in tile.scores.shape)
        for place, threshold in enumerate(thresholds):
            matches = _matches(tile, threshold).view(np.uint8)
            matches.sum(axis=1, dtype=np.uint16, out=by_row[place])
            matches.sum(axis=0, dtype=np.uint16, out=by_column[place])
        return tile.rows, tile.columns, by_row, by_column

    for rows, columns, by_row, by_column in sweep(CosineScorer(unit, unit), count, progress, True):
        counts[:, rows] += by_row
        counts[:, columns] += by_column
    return counts


def match_graph(unit: UnitRows, threshold: float, progress: Progress = SILENT) -> Bytes:
    """A bit for each pair of different rows that match: bit j % 8 of `graph[i, j // 8]`.

    It takes n² / 8 bytes, so it is for some tens of thousands of rows at most.
    """
    graph = np.zeros((len(unit), -(-len(unit) // 8)), np.uint8)

    def write(rows: slice, columns: slice, matches: Mask) -> None:
        # Tiles start at multiples of 64, so no two share a byte.
        packed = np.packbits(matches, axis=1, bitorder="little")
        graph[rows, columns.start // 8 :][:, : packed.shape[1]] |= packed

    def visit(tile: Tile) -> None:
        matches = _matches(tile, threshold)
        write(tile.rows, tile.columns, matches)
        write(tile.columns, tile.rows, np.ascontiguousarray(matches.T))

    visit_all(CosineScorer(unit, unit), visit, progress, upper=True)
    return graph


def distinct_steps(graph: Bytes, order: Integers) -> Integers:
    """Walk the rows of a `match_graph` in `order`: the steps that match no row kept before."""
    kept = np.zeros(len(order), np.bool_)
    _walk(graph, order, np.zeros(graph.shape[1], np.uint8), kept)
    return np.flatnonzero(kept)


def _matches(tile: Tile, threshold: float) -> Mask:
    """The pairs of the tile that count and reach the threshold."""
    cosines: Floats = tile.scores
    # Comparing in float32 is quicker, so this takes the lowest float32 that is not below it.
    rounded = np.float32(threshold)
    matches = cosines >= rounded if float(rounded) >= threshold else cosines > rounded
    return np.triu(matches, 1) if tile.diagonal else matches


@kernel
def _walk(graph: Bytes, order: Integers, matched: Bytes, kept: Mask) -> None:
    for step in range(len(order)):
        row = order[step]
        if not matched[row >> 3] >> (row & 7) & 1:
            kept[step] = True
            for byte in range(len(matched)):
                matched[byte] |= graph[row, byte]
