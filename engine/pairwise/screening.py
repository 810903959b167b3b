"""Upper bounds on cosines from 8-bit products, which rule out most pairs of a search.

Take a query x and a reference y, and centres a and b near the means of their sets. Round
x − a = s·q + e and y − b = t·r + f, with q and r small whole numbers. Then

    x·y = s·t (q·r) + x·b + a·(y − b) + e·(y − b) + (x − a)·f − e·f.

Since u·v ≤ (λ |u|² + |v|² / λ) / 2 for any λ > 0, the last three terms are at most a *lift* that
belongs to x plus one that belongs to y. Each is measured, so the bound holds for any data. How
tight it is depends on the data.

Real embeddings are thin: nearly all of x − a and y − b lies in a subspace. Only that part is then
rounded and multiplied, and half of the remainder's squared length joins the lift.
"""

import numpy as np

from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.core.jit import summing_kernel
from engine.data.unit_rows import UnitRows
from engine.pairwise.byte_products import (
    Rounded,
    as_columns,
    as_rows,
    ceilings,
    reaching,
    round_rows,
)
from engine.pairwise.subspace import principal_axes, spread_rows
from engine.pairwise.tiles import Area

_FINENESS = 70  # λ, which is best at about a row's length over its rounding error
_CENTRE_ROWS = 256
_MIN_SIDE, _MAX_SIDE = 512, 2048
# Below these sizes, rounding the rows costs more than it saves.
_MIN_PRODUCTS = 1 << 32
_MIN_ROWS = 512
_PAIRS_PER_ENTRY = 400  # of the covariance, from which finding its axes pays
_TRIAL_QUERIES, _MIN_TRIAL_REFERENCES, _MAX_TRIAL_REFERENCES = 64, 1024, 16384
_AXES_STEP = 16
# What a feature costs, as a multiple of its cost in the screen.
_FLOAT_COST, _RESCORING_COST = 3, 100
_USUAL_ROUNDING = 0.03  # how far it lifts the ceiling of two rows of length 1


class Screen:
    """Bounds cosines from above, tile by tile. With `axes`, it multiplies only along those."""

    def __init__(self, queries: UnitRows, references: UnitRows, axes: Floats | None = None) -> None:
        self._queries, self._references, self._axes = queries, references, axes
        self.shape = len(queries), len(references)
        side = min(_MAX_SIDE, max(_MIN_SIDE, max(self.shape) // 1024 * 64))
        self.tile_shape = side, side
        self.features = queries.dimension if axes is None else axes.shape[1]
        self._query_centre, self._reference_centre = _centre(queries), _centre(references)
        # Covers float32 rounding in the sums of d terms above and in the few steps after them.
        self._slack = (queries.dimension + 32) * 2.0**-21
        self._left: dict[int, Rounded] = {}
        self._right: dict[int, Rounded] = {}

    def ceilings(self, area: Area) -> Floats:
        """For each pair of the area, a value that its cosine does not exceed."""
        return ceilings(self._rows(area.rows), self._columns(area.columns))

    def contenders(
        self, area: Area, row_floors: Floats | float, column_floors: Floats | float = np.inf
    ) -> tuple[Integers, Integers]:
        """Rows and columns of the pairs whose ceiling reaches their row's or column's floor."""
        return reaching(
            self._rows(area.rows), row_floors, self._columns(area.columns), column_floors
        )

    def cosines(self, queries: Integers, references: Integers) -> Floats:
        """Summed in float64, so a pair has the same value however and wherever it is met."""
        first, second = self._queries, self._references
        rows, partners = _source_rows(first, queries), _source_rows(second, references)
        dots = np.empty(len(rows))
        _dots(first.embeddings, rows, second.embeddings, partners, dots)
        dots /= np.multiply(first.lengths[rows], second.lengths[partners], dtype=np.float64)
        return dots.clip(-1.0, 1.0).astype(np.float32)

    def _rows(self, rows: slice) -> Rounded:
        if rows.start not in self._left:
            centres = self._query_centre, self._reference_centre
            codes, scales, offsets = self._round(self._queries[rows], *centres)
            offsets += np.dot(*centres) + self._slack
            self._left[rows.start] = as_rows(codes, scales, offsets)
        return self._left[rows.start]

    def _columns(self, rows: slice) -> Rounded:
        if rows.start not in self._right:
            centres = self._reference_centre, self._query_centre
            self._right[rows.start] = as_columns(*self._round(self._references[rows], *centres))
        return self._right[rows.start]

    def _round(self, rows: Floats, centre: Floats, other: Floats) -> tuple[Array, Floats, Floats]:
        """Codes, scales, and each row's own part of a ceiling. Overwrites `rows`."""
        rows -= centre
        seen = rows if self._axes is None else rows @ self._axes
        codes, scales, errors = round_rows(seen)
        squares = np.vecdot(seen, seen)
        remainders = np.vecdot(rows, rows) - squares
        lifts = ((_FINENESS + 1) * errors + squares / _FINENESS + remainders) / 2
        return codes, scales, rows @ other + lifts


def screen_for(
    queries: UnitRows, references: UnitRows, mirrored: bool, floor: float | None
) -> Screen | None:
    """The screen that a trial shows to be quickest, or None if plain float32 is quicker.

    The search is for the cosines from `floor` on or, without one, for each query's highest.
    """
    dimension, pairs = queries.dimension, len(queries) * len(references)
    if (
        pairs * dimension < _MIN_PRODUCTS * (1 + mirrored)
        or min(map(len, (queries, references))) < _MIN_ROWS
    ):
        return None
    # Floors rise during a search. On average they stand about where an eighth of it leaves them.
    size = np.clip(len(references) // 8, _MIN_TRIAL_REFERENCES, _MAX_TRIAL_REFERENCES)
    tried = spread_rows(len(queries), _TRIAL_QUERIES)
    met = spread_rows(len(references), _MIN_TRIAL_REFERENCES if floor is not None else size)
    met = np.setdiff1d(met, tried) if mirrored else met
    cosines = queries[tried] @ references[met].T
    floors = cosines.max(axis=1) if floor is None else np.full(len(tried), floor, np.float32)
    axes = None
    if pairs >= _PAIRS_PER_ENTRY * dimension**2:
        axes = _cheapest_axes(queries, references, floors[:, None] - cosines)
    some = met[spread_rows(len(met), _MIN_TRIAL_REFERENCES)]
    trial = Screen(queries.subset(tried), references.subset(some), axes)
    reached, _ = trial.contenders(Area(slice(0, len(tried)), slice(0, len(some)), False), floors)
    cost = trial.features + _RESCORING_COST * dimension * len(reached) / (len(tried) * len(some))
    return Screen(queries, references, axes) if cost < _FLOAT_COST * dimension else None


def _cheapest_axes(queries: UnitRows, references: UnitRows, shortfalls: Floats) -> Floats | None:
    """Orthonormal columns, or None for the features as they are.

    Fewer axes multiply sooner but lift the ceilings, so that more pairs have to be rescored.
    `shortfalls` say how far some pairs' cosines stay below their floors.
    """
    dimension = queries.dimension
    sides = [side[spread_rows(len(side), 3 * dimension)] for side in (queries, references)]
    sides = [side - side.mean(axis=0) for side in sides]
    axes = principal_axes(np.concatenate([side[np.arange(len(side)) % 8 > 0] for side in sides]))
    # Every eighth row was held out, since axes always suit the rows that gave them.
    tails = [np.square(side[::8] @ axes).mean(axis=0)[::-1].cumsum()[::-1] for side in sides]
    remainders = np.append((tails[0] + tails[1]) / 2, 0)
    counts = np.append(np.arange(_AXES_STEP, dimension, _AXES_STEP), dimension)
    lifts = _USUAL_ROUNDING * remainders[0] + remainders[counts]
    shares = np.sort(shortfalls, axis=None).searchsorted(lifts.astype(np.float32)) / shortfalls.size
    projecting = _FLOAT_COST * dimension * (1 / len(queries) + 1 / len(references))
    costs = counts * (1 + projecting * (counts < dimension)) + _RESCORING_COST * dimension * shares
    if (count := counts[costs.argmin()]) == dimension:
        return None
    # Turned at random, every feature varies alike, and none sets a coarse scale for the others.
    turn, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((count, count)))
    return np.asarray(axes[:, :count] @ turn, np.float32)


def _centre(unit: UnitRows) -> Floats:
    centre: Floats = unit[spread_rows(len(unit), _CENTRE_ROWS)].mean(axis=0)
    return centre


def _source_rows(unit: UnitRows, rows: Integers) -> Integers:
    return rows if unit.chosen is None else unit.chosen[rows]


@summing_kernel
def _dots(first: Floats, rows: Integers, second: Floats, partners: Integers, dots: Doubles) -> None:
    for pair in range(len(rows)):
        row, partner = rows[pair], partners[pair]
        total = 0.0
        for feature in range(first.shape[1]):
            total += np.float64(first[row, feature]) * np.float64(second[partner, feature])
        dots[pair] = total
