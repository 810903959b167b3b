"""Exact searches by cosine: each row's least and most similar partner, and distinct rows."""

import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.core.progress import SILENT, Progress
from engine.core.workers import blocks, run_each
from engine.data.unit_rows import UnitRows
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.screening import Screen, screen_for
from engine.pairwise.tiles import Area, Tile, cover, visit_all

_MAX_SMALL_GROUP = 1024
_BLOCK_VALUES = 1 << 19
_MAX_WALKED = 384
_DROPPED_SHARE = 0.3  # of the later rows, which a block is sized to drop
_NEARLY_ALL = 0.98


def highest_cosines(
    queries: UnitRows,
    references: UnitRows,
    progress: Progress,
    mirrored: bool = False,
    floor: float = -np.inf,
) -> tuple[Doubles, Integers]:
    """Each query's highest cosine and its reference, or NaN and −1 if none reaches `floor`.

    `mirrored` says that pair (i, j) has the cosine of (j, i) and that (i, i) does not count.
    Of equally close references, every run picks the same.
    """
    # Shuffled, floors rise early, even if the rows came sorted by cluster.
    order, partner_order = _shuffled(len(queries)), _shuffled(len(references))
    mixed = queries.subset(order), references.subset(partner_order)
    if screen := screen_for(*mixed, mirrored, floor if np.isfinite(floor) else None):
        values, partners = _screened(screen, mirrored, floor, progress)
        places = np.argsort(order)
        return values[places], np.where(partners < 0, -1, partner_order[partners])[places]
    return _unscreened(CosineScorer(queries, references), mirrored, floor, progress)


class _Leaders:
    """The best reference so far for each query. The order of offers does not matter.

    NumPy orders complex numbers by real part and then imaginary part, so the maximum of
    cosine − i × reference settles ties too.
    """

    def __init__(self, count: int, floor: float) -> None:
        self._best = np.full(count, complex(floor, -np.inf))
        self._lock = threading.Lock()

    def floors(self, queries: slice) -> Floats:
        """What a cosine must reach to matter. Rounding keeps the order, so none is lost."""
        return self._best.real[queries].astype(np.float32)

    def have_floors(self, queries: slice) -> bool:
        return bool(np.isfinite(self._best.real[queries]).all())

    def could_gain(self, queries: slice, cosines: Floats, first_reference: int) -> Integers:
        return np.flatnonzero(cosines - 1j * np.float64(first_reference) > self._best[queries])

    def offer(self, queries: Integers, references: Integers, cosines: Floats) -> None:
        offers = cosines - 1j * references
        with self._lock:
            np.maximum.at(self._best, queries, offers)

    def result(self) -> tuple[Doubles, Integers]:
        found = np.isfinite(self._best)
        partners = np.where(found, -self._best.imag, -1).astype(np.int64)
        return np.where(found, self._best.real, np.nan), partners


def _unscreened(
    scorer: CosineScorer, mirrored: bool, floor: float, progress: Progress
) -> tuple[Doubles, Integers]:
    leaders = _Leaders(scorer.shape[0], floor)

    def search(cosines: Floats, rows: Array, queries: slice, references: slice) -> None:
        columns = cosines.argmax(axis=1)
        best = cosines[np.arange(len(rows)), columns]
        leaders.offer(rows + queries.start, columns + references.start, best)

    def visit(tile: Tile) -> None:
        cosines = _without_self(tile.scores, tile)
        search(cosines, np.arange(len(cosines)), tile.rows, tile.columns)
        if mirrored and not tile.diagonal:
            # Finding a column's maximum is quick; finding where it lies is not.
            gaining = leaders.could_gain(tile.columns, cosines.max(axis=0), tile.rows.start)
            search(cosines.T[gaining], gaining, tile.columns, tile.rows)

    visit_all(scorer, visit, progress, upper=mirrored)
    return leaders.result()


def _screened(
    screen: Screen, mirrored: bool, floor: float, progress: Progress
) -> tuple[Doubles, Integers]:
    leaders = _Leaders(screen.shape[0], floor)

    def rescore(area: Area, rows: Integers, columns: Integers) -> None:
        queries, references = rows + area.rows.start, columns + area.columns.start
        if area.diagonal:
            queries, references = queries[rows != columns], references[rows != columns]
        cosines = screen.cosines(queries, references)
        leaders.offer(queries, references, cosines)
        if mirrored:
            leaders.offer(references, queries, cosines)

    def visit(area: Area) -> None:
        both_ways = mirrored and not area.diagonal
        # A query without a floor would let every pair through, so its likeliest goes first.
        if not leaders.have_floors(area.rows):
            likeliest = _without_self(screen.ceilings(area), area).argmax(axis=1)
            rescore(area, np.arange(len(likeliest)), likeliest)
        if both_ways and not leaders.have_floors(area.columns):
            likeliest = screen.ceilings(area).argmax(axis=0)
            rescore(area, likeliest, np.arange(len(likeliest)))
        column_floors = leaders.floors(area.columns) if both_ways else np.inf
        rescore(area, *screen.contenders(area, leaders.floors(area.rows), column_floors))

    for _ in cover(screen, visit, progress, upper=mirrored):
        pass
    return leaders.result()


def _shuffled(count: int) -> Integers:
    return np.random.default_rng(0).permutation(count)


def _without_self(values: Floats, area: Area) -> Floats:
    if area.diagonal:
        np.fill_diagonal(values, -np.inf)
    return values


def lowest_cosines(unit: UnitRows, progress: Progress = SILENT) -> tuple[Doubles, Integers]:
    """Each row's lowest cosine to another row, and that row. A lone row gets NaN and −1."""
    cosines, partners = highest_cosines(_antipodes(unit), unit, progress, mirrored=True)
    return -cosines, partners


def lowest_cosines_to(queries: UnitRows, references: UnitRows, progress: Progress) -> Doubles:
    """Each query's lowest cosine to a reference."""
    return -highest_cosines(_antipodes(queries), references, progress)[0]


def _antipodes(unit: UnitRows) -> UnitRows:
    """The row farthest from a point is the one nearest to its antipode."""
    return replace(unit, lengths=-unit.lengths)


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
    small = np.flatnonzero((sizes > 1) & (sizes <= _MAX_SMALL_GROUP))
    large = np.flatnonzero(sizes > _MAX_SMALL_GROUP)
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


def distinct_rows(unit: UnitRows, threshold: float, progress: Progress = SILENT) -> Integers:
    """Walk the rows in order and keep each whose cosine to every kept row is below `threshold`."""
    return _distinct(unit, threshold, _MAX_WALKED, progress)


def _distinct(unit: UnitRows, threshold: float, block: int, progress: Progress) -> Integers:
    """Settle the first `block` of rows, which do not depend on the others.

    One search then drops the later rows that match them, and leaves a smaller problem.
    """
    if len(unit) <= _MAX_WALKED:
        progress.report(0.0)
        return _walk(unit, threshold)
    early, late = np.split(np.arange(len(unit)), [min(block, len(unit) // 2)])
    weights = len(early) ** 2, 2 * len(early) * len(late), len(late) ** 2
    early_share, search_share, late_share = progress.split(*weights)
    kept = _distinct(unit.subset(early), threshold, block, early_share)
    _, matches = highest_cosines(
        unit.subset(late), unit.subset(kept), search_share, floor=threshold
    )
    # Small blocks spare the rows that they drop all later searches. Large ones are searched faster.
    block = int(len(early) * max(2, _DROPPED_SHARE * len(late) / (1 + np.sum(matches >= 0))))
    late, lonely = late[matches < 0], late[:0]
    if block >= len(late) > _MAX_WALKED and len(kept) > _NEARLY_ALL * len(early):
        # Few rows match at all, so one search of all their pairs leaves little to settle.
        search_share, late_share = late_share.split(9, 1)
        rest = unit.subset(late)
        _, matches = highest_cosines(rest, rest, search_share, mirrored=True, floor=threshold)
        late, lonely = late[matches >= 0], late[matches < 0]
    late = late[_distinct(unit.subset(late), threshold, block, late_share)]
    return np.sort(np.concatenate([kept, lonely, late]))


def _walk(unit: UnitRows, threshold: float) -> Integers:
    rows = slice(0, len(unit))
    matches = np.triu(CosineScorer(unit, unit).tile(rows, rows) >= np.float64(threshold), 1)
    dropped = np.zeros(len(unit), np.bool_)
    for row in np.flatnonzero(matches.any(axis=1)):
        if not dropped[row]:
            dropped |= matches[row]
    return np.flatnonzero(~dropped)
