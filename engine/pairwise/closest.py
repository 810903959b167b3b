"""The exact highest cosine of each row: the search behind extremes and the distinct count."""

import threading

import numpy as np

from engine.arrays import Array, Doubles, Floats, Integers
from engine.datasets.unit_rows import UnitRows
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.screening import CeilingScorer
from engine.pairwise.tiles import Tile, visit_all
from engine.progress import Progress

# Below these sizes, loading the 8-bit product and rounding the rows cost more than they save.
_FEWEST_PRODUCTS = 1 << 33
_FEWEST_ROWS = 512
# Up to this share of pairs, rescoring costs less than the screen saves, even without VNNI.
_MOST_RESCORED = 0.02
_TRIAL_QUERIES, _TRIAL_REFERENCES = 128, 1024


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
    if products >= _FEWEST_PRODUCTS and min(len(queries), len(references)) >= _FEWEST_ROWS:
        # Shuffled, every tile resembles the trial, even if the rows came sorted by cluster.
        order, partner_order = _shuffled(len(queries)), _shuffled(len(references))
        scorer = CeilingScorer(queries.subset(order), references.subset(partner_order))
        if _rescored_share(scorer, floor) <= _MOST_RESCORED:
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
