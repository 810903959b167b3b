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
from engine.pairwise.screening import CeilingScorer
from engine.pairwise.tiles import Tile, visit_all

# Below these sizes, loading the 8-bit product and rounding the rows cost more than they save.
_MIN_PRODUCTS = 1 << 33
_MIN_ROWS = 512
# Up to this share of pairs, rescoring costs less than the screen saves, even without VNNI.
_MAX_RESCORED = 0.02
_TRIAL_QUERIES, _TRIAL_REFERENCES = 128, 1024
_MAX_SMALL_GROUP = 1024
_BLOCK_VALUES = 1 << 19
_MAX_WALKED = 384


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
    products = len(queries) * len(references) * queries.dimension // (1 + mirrored)
    if products >= _MIN_PRODUCTS and min(len(queries), len(references)) >= _MIN_ROWS:
        # Shuffled, every tile resembles the trial, even if the rows came sorted by cluster.
        order, partner_order = _shuffled(len(queries)), _shuffled(len(references))
        scorer = CeilingScorer(queries.subset(order), references.subset(partner_order))
        if _rescored_share(scorer, floor) <= _MAX_RESCORED:
            values, partners = _screened(scorer, mirrored, floor, progress)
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
    scorer: CeilingScorer, mirrored: bool, floor: float, progress: Progress
) -> tuple[Doubles, Integers]:
    leaders = _Leaders(scorer.shape[0], floor)

    def rescore(tile: Tile, rows: Integers, columns: Integers) -> None:
        queries, references = rows + tile.rows.start, columns + tile.columns.start
        if tile.diagonal:
            queries, references = queries[rows != columns], references[rows != columns]
        cosines = scorer.pairs(queries, references)
        leaders.offer(queries, references, cosines)
        if mirrored:
            leaders.offer(references, queries, cosines)

    def visit(tile: Tile) -> None:
        both_ways = mirrored and not tile.diagonal
        # A query without a floor would let every pair through, so its likeliest goes first.
        if not leaders.have_floors(tile.rows):
            likeliest = _without_self(scorer.ceilings(tile), tile).argmax(axis=1)
            rescore(tile, np.arange(len(likeliest)), likeliest)
        if both_ways and not leaders.have_floors(tile.columns):
            likeliest = scorer.ceilings(tile).argmax(axis=0)
            rescore(tile, likeliest, np.arange(len(likeliest)))
        unreachable = np.full(tile.scores.shape[1], np.inf, np.float32)
        column_floors = leaders.floors(tile.columns) if both_ways else unreachable
        rescore(tile, *scorer.contenders(tile, leaders.floors(tile.rows), column_floors))

    visit_all(scorer, visit, progress, upper=mirrored)
    return leaders.result()


def _rescored_share(scorer: CeilingScorer, floor: float) -> float:
    """On a trial tile, the share of pairs that the screen cannot rule out."""
    queries = slice(0, min(_TRIAL_QUERIES, scorer.shape[0]))
    references = slice(queries.stop, min(queries.stop + _TRIAL_REFERENCES, scorer.shape[1]))
    ceilings = scorer.ceilings(Tile(queries, references, scorer.tile(queries, references), False))
    if np.isfinite(floor):
        return float(np.mean(ceilings >= floor))
    best = scorer.pairs(np.arange(queries.stop), ceilings.argmax(axis=1) + references.start)
    return float(np.mean(ceilings >= best[:, None]))


def _shuffled(count: int) -> Integers:
    return np.random.default_rng(0).permutation(count)


def _without_self(values: Floats, tile: Tile) -> Floats:
    if tile.diagonal:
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
    """Walk the rows in order and keep each whose cosine to every kept row is below `threshold`.

    The first half does not depend on the second. Once it is settled, one search drops the later
    rows that match it, and those that remain are a smaller problem of the same kind.
    """
    if len(unit) <= _MAX_WALKED:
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
