"""The one loop over all pairs: tile by tile on the shared pool, never holding all the scores."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from engine.core.arrays import Array, Doubles, Integers
from engine.core.progress import SILENT, Progress
from engine.core.workers import WORKERS, blocks, run_each
from engine.pairwise.scorers import Grid, Scorer, as_scores

Value = TypeVar("Value")

_MAX_STRETCH = 8
_MAX_BATCHED = 4
_MIN_TASKS_EACH = 32


@dataclass(frozen=True, eq=False)
class Area:
    """The pairs of some references, which are `rows`, and some probes, which are `columns`.

    On the `diagonal`, `rows` equals `columns`, and only the entries with i < j count.
    """

    rows: slice
    columns: slice
    diagonal: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.columns.stop - self.columns.start


@dataclass(frozen=True, eq=False)
class Tile(Area):
    """Some scores: `scores[i, j]` is of reference `rows.start + i` and probe `columns.start + j`.

    The scores are in the scorer's units, and whoever receives the tile may overwrite them.
    """

    scores: Array


def sweep(
    scorer: Scorer, reduce: Callable[[Tile], Value], progress: Progress, upper: bool = False
) -> Iterator[Value]:
    """Yield `reduce(tile)` for every tile, in a fixed order. `reduce` runs on the pool.

    With `upper`, references and probes are the same rows and each pair i < j is met once.
    Every sweep of one scorer cuts the same tiles, and so meets the very same values.
    """

    def score(area: Area) -> Value:
        scores = scorer.tile(area.rows, area.columns)
        return reduce(Tile(area.rows, area.columns, area.diagonal, scores))

    return cover(scorer, score, progress, upper)


def cover(
    grid: Grid, reduce: Callable[[Area], Value], progress: Progress, upper: bool = False
) -> Iterator[Value]:
    """A `sweep` that leaves the scoring to `reduce`."""
    count, locate = _upper_tiles(grid) if upper else _all_tiles(grid)

    def visit(number: int) -> Value:
        progress.check()
        rows, columns = locate(number)
        return reduce(Area(rows, columns, upper and rows == columns))

    # Handing a task over costs a twentieth of a quick tile, so long sweeps hand over several.
    size = min(_MAX_BATCHED, 1 + count // (_MIN_TASKS_EACH * WORKERS))

    def visit_batch(first: int) -> list[Value]:
        return [visit(number) for number in range(first, min(first + size, count))]

    for values in run_each(visit_batch, range(0, count, size), progress):
        yield from values


def visit_all(
    scorer: Scorer, visit: Callable[[Tile], None], progress: Progress, upper: bool = False
) -> None:
    """A `sweep` for callers who keep their own totals."""
    for _ in sweep(scorer, visit, progress, upper):
        pass


def score_matrix(scorer: Scorer, progress: Progress = SILENT) -> Doubles:
    """Every score, with a row per reference. For small inputs only."""
    scores = np.empty(scorer.shape)
    for tile in sweep(scorer, lambda tile: tile, progress):
        scores[tile.rows, tile.columns] = as_scores(scorer, tile.scores)
    return scores


def score_pairs(
    scorer: Scorer, references: Integers, probes: Integers, progress: Progress = SILENT
) -> Doubles:
    """The score of reference `references[i]` against probe `probes[i]`, for each i."""
    parts = blocks(len(references), 2 * max(scorer.tile_shape))
    values = run_each(lambda part: scorer.pairs(references[part], probes[part]), parts, progress)
    return as_scores(scorer, np.concatenate([np.empty(0), *values]))


_Tiling = tuple[int, Callable[[int], tuple[slice, slice]]]
"""How many tiles there are and where each lies. A list of them would grow with the pairs."""


def _all_tiles(grid: Grid) -> _Tiling:
    (references, probes), (height, width) = grid.shape, grid.tile_shape
    row_blocks = blocks(references, height * _stretch(width, probes))
    column_blocks = blocks(probes, width * _stretch(height, references))

    def locate(number: int) -> tuple[slice, slice]:
        row, column = divmod(number, len(column_blocks))
        return row_blocks[row], column_blocks[column]

    return len(row_blocks) * len(column_blocks), locate


def _stretch(side: int, available: int) -> int:
    """How much a tile that is cut short on one side grows on the other, to stay worth a task."""
    return min(_MAX_STRETCH, max(1, side // max(1, available)))


def _upper_tiles(grid: Grid) -> _Tiling:
    sides = blocks(grid.shape[0], math.isqrt(math.prod(grid.tile_shape)))

    def locate(number: int) -> tuple[slice, slice]:
        # The diagonal comes first, then each block with its next, and so on round the ring.
        distance, first = divmod(number, len(sides))
        row, column = sorted((first, (first + distance) % len(sides)))
        return sides[row], sides[column]

    return len(sides) * (len(sides) + 1) // 2, locate
