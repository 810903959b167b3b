"""Which rows of one set match each other at a cosine threshold, and how often."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.core.arrays import Array, Bytes, Floats, Integers, Mask
from engine.core.jit import kernel
from engine.core.progress import SILENT, Progress
from engine.data.unit_rows import UnitRows
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.screening import Screen, screen_for
from engine.pairwise.tiles import Area, Tile, cover, sweep, visit_all

_Counted = tuple[slice, slice, Array, Array]
"""An area's rows and columns, and the matches of each at each threshold."""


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
    floors = [_floor(threshold) for threshold in thresholds]

    def count_all(tile: Tile) -> _Counted:
        if people is not None:
            np.copyto(tile.scores, -np.inf, where=people[tile.rows, None] == people[tile.columns])
        by_row, by_column = (np.empty((len(counts), side), np.uint16) for side in tile.shape)
        for place, floor in enumerate(floors):
            matches = _matches(tile, floor).view(np.uint8)
            matches.sum(axis=1, dtype=np.uint16, out=by_row[place])
            matches.sum(axis=0, dtype=np.uint16, out=by_column[place])
        return tile.rows, tile.columns, by_row, by_column

    def count_screened(screen: Screen, area: Area) -> _Counted:
        rows, columns, cosines = _contenders(screen, area, min(floors))
        if people is not None:
            cosines[people[area.rows][rows] == people[area.columns][columns]] = -np.inf
        by_row, by_column = (
            np.array([np.bincount(places[cosines >= floor], minlength=side) for floor in floors])
            for places, side in zip((rows, columns), area.shape, strict=True)
        )
        return area.rows, area.columns, by_row, by_column

    if screen := screen_for(unit, unit, True, min(thresholds)):
        counted = cover(screen, partial(count_screened, screen), progress, upper=True)
    else:
        counted = sweep(CosineScorer(unit, unit), count_all, progress, upper=True)
    for rows, columns, by_row, by_column in counted:
        counts[:, rows] += by_row
        counts[:, columns] += by_column
    return counts


def match_graph(unit: UnitRows, threshold: float, progress: Progress = SILENT) -> Bytes:
    """A bit for each pair of different rows that match: bit j % 8 of `graph[i, j // 8]`.

    It takes n² / 8 bytes, so it is for some tens of thousands of rows at most.
    """
    graph, floor = np.zeros((len(unit), -(-len(unit) // 8)), np.uint8), _floor(threshold)

    def write(rows: slice, columns: slice, matches: Mask) -> None:
        # Tiles start at multiples of 64, so no two share a byte.
        packed = np.packbits(matches, axis=1, bitorder="little")
        graph[rows, columns.start // 8 :][:, : packed.shape[1]] |= packed

    def link_all(tile: Tile) -> None:
        matches = _matches(tile, floor)
        write(tile.rows, tile.columns, matches)
        write(tile.columns, tile.rows, np.ascontiguousarray(matches.T))

    def link_screened(screen: Screen, area: Area) -> None:
        rows, columns, cosines = _contenders(screen, area, floor)
        ends = np.array([rows + area.rows.start, columns + area.columns.start])[:, cosines >= floor]
        for row, column in (ends, ends[::-1]):
            np.bitwise_or.at(graph, (row, column >> 3), (1 << (column & 7)).astype(np.uint8))

    if screen := screen_for(unit, unit, True, threshold):
        list(cover(screen, partial(link_screened, screen), progress, upper=True))
    else:
        visit_all(CosineScorer(unit, unit), link_all, progress, upper=True)
    return graph


def distinct_steps(graph: Bytes, order: Integers) -> Integers:
    """Walk the rows of a `match_graph` in `order`: the steps that match no row kept before."""
    kept = np.zeros(len(order), np.bool_)
    _walk(graph, order, np.zeros(graph.shape[1], np.uint8), kept)
    return np.flatnonzero(kept)


def _floor(threshold: float) -> float:
    """The lowest float32 that is not below the threshold. Comparing in float32 is quicker."""
    rounded = np.float32(threshold)
    return float(rounded if float(rounded) >= threshold else np.nextafter(rounded, np.inf))


def _matches(tile: Tile, floor: float) -> Mask:
    """The pairs of the tile that count and reach the floor."""
    matches: Mask = tile.scores >= floor
    return np.triu(matches, 1) if tile.diagonal else matches


def _contenders(screen: Screen, area: Area, floor: float) -> tuple[Integers, Integers, Floats]:
    """The rows, columns and cosines of the area's pairs that count and may reach the floor."""
    rows, columns = screen.contenders(area, floor)
    if area.diagonal:
        rows, columns = rows[rows < columns], columns[rows < columns]
    return rows, columns, screen.cosines(rows + area.rows.start, columns + area.columns.start)


@kernel
def _walk(graph: Bytes, order: Integers, matched: Bytes, kept: Mask) -> None:
    for step in range(len(order)):
        row = order[step]
        if not matched[row >> 3] >> (row & 7) & 1:
            kept[step] = True
            for byte in range(len(matched)):
                matched[byte] |= graph[row, byte]
