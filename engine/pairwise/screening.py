"""Upper bounds on cosines from 8-bit products, which cost a quarter of float32 ones.

Take a query x and a reference y, and centres a and b near the means of their sets. Round
x − a = s·q + e and y − b = t·r + f, with q and r small whole numbers. Then

    x·y = s·t (q·r) + x·b + a·(y − b) + e·(y − b) + (s·q)·f,

and by Cauchy-Schwarz the last two terms are at most |e| |y − b| + (|x − a| + |e|) |f|. Each norm
is measured row by row, so the bound holds for any data. How tight it is depends on the data.

Real embeddings are thin: nearly all of x − a and y − b lies in a subspace. Only that part is then
rounded and multiplied, and the product of the two remainders' lengths bounds the rest.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Array, Bytes, Doubles, Floats, Integers, Mask
from engine.core.jit import summing_kernel
from engine.core.onnx_runtime import Session, open_session
from engine.data.unit_rows import UnitRows
from engine.pairwise.scorers import square_tile
from engine.pairwise.tiles import Tile

_UINT8, _INT8, _INT32 = 2, 3, 6
MAX_CODE = 90
"""Without VNNI, x86 adds two unsigned × signed products in 16 bits, and 2 × 180 × 90 just fits."""
_SCALE, _OFFSET, _LENGTH, _ERROR, _REMAINDER = range(5)
_CENTRE_ROWS = 256
_AXES_STEP = 16
_MAX_LEFT = 0.002  # of the variance; the remainders then loosen a bound less than rounding does
_MAX_KEPT = 0.75  # of the features, or projecting costs more than it saves
_PAIRS_PER_ENTRY = 400  # of the covariance, from which finding its axes pays


def integer_product(left: Bytes, right: NDArray[np.int8], zero: int) -> NDArray[np.int32]:
    """(left − zero) @ right. Some CPUs need every left × right product to stay below 2¹⁴."""
    inputs = {"left": left, "right": right, "zero": np.array(zero, np.uint8)}
    product: NDArray[np.int32] = _session().run(None, inputs)[0]
    return product


@cache
def _session() -> Session:
    """A model of one node, written as protocol buffers with the field numbers of onnx.proto."""
    node = _field(1, b"left") + _field(1, b"right") + _field(1, b"zero") + _field(2, b"product")
    graph = (
        _field(1, node + _field(4, b"MatMulInteger"))
        + _field(11, _tensor(b"left", _UINT8))
        + _field(11, _tensor(b"right", _INT8))
        + _field(11, _tensor(b"zero", _UINT8))
        + _field(12, _tensor(b"product", _INT32))
    )
    file_version, operator_set = _field(1, 7), _field(8, _field(2, 13))
    return open_session(file_version + operator_set + _field(7, graph))


def _tensor(name: bytes, element_type: int) -> bytes:
    return _field(1, name) + _field(2, _field(1, _field(1, element_type)))


def _field(number: int, value: int | bytes) -> bytes:
    """Every value and length here is below 128, and so takes one byte."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + value


@dataclass(frozen=True, eq=False)
class _Rounded:
    """A block of rows in 8 bits. `terms` has a column per row, from `_SCALE` to `_REMAINDER`."""

    codes: Array
    terms: Floats


class CeilingScorer:
    """Bounds cosines from above.

    Tiles hold 8-bit products, which `ceilings` and `contenders` read. `pairs` gives cosines.
    """

    steps = None
    bounds = None

    def __init__(self, queries: UnitRows, references: UnitRows) -> None:
        """The first rows supply the centres, so bounds are tightest if they are typical."""
        self._queries, self._references = queries, references
        self.shape = len(queries), len(references)
        self._axes = None
        if len(queries) * len(references) >= _PAIRS_PER_ENTRY * queries.dimension**2:
            self._axes = _subspace(queries, references)
        self.tile_shape = square_tile(queries.dimension, 1 << 32)
        self._query_centre = queries[:_CENTRE_ROWS].mean(axis=0)
        self._reference_centre = references[:_CENTRE_ROWS].mean(axis=0)
        # Covers float32 rounding in the sums of d terms above and in the few steps after them.
        self._slack = (queries.dimension + 32) * 2.0**-21
        self._left: dict[tuple[int, int], _Rounded] = {}
        self._right: dict[tuple[int, int], _Rounded] = {}

    def tile(self, queries: slice, references: slice, /) -> Array:
        left, right = self._left_block(queries), self._right_block(references)
        return integer_product(left.codes, right.codes, MAX_CODE)

    def ceilings(self, tile: Tile) -> Floats:
        """For each entry, a value that its cosine does not exceed."""
        ceilings = np.empty(tile.scores.shape, np.float32)
        _write_ceilings(tile.scores, *self._terms(tile), ceilings)
        return ceilings

    def contenders(
        self, tile: Tile, row_floors: Floats, column_floors: Floats
    ) -> tuple[Integers, Integers]:
        """Rows and columns of the entries whose ceiling reaches their row's or column's floor."""
        reached = np.empty(tile.scores.shape, np.bool_)
        _mark_reached(tile.scores, *self._terms(tile), row_floors, column_floors, reached)
        return np.divmod(np.flatnonzero(reached), len(column_floors))

    def pairs(self, queries: Integers, references: Integers, /) -> Floats:
        """Summed in float64, so a pair has the same value however and wherever it is met."""
        first, second = self._queries, self._references
        rows, partners = _source_rows(first, queries), _source_rows(second, references)
        dots = np.empty(len(rows))
        _dots(first.embeddings, rows, second.embeddings, partners, dots)
        dots /= np.multiply(first.lengths[rows], second.lengths[partners], dtype=np.float64)
        return dots.clip(-1.0, 1.0).astype(np.float32)

    def _terms(self, tile: Tile) -> tuple[Floats, Floats]:
        return self._left_block(tile.rows).terms, self._right_block(tile.columns).terms

    def _left_block(self, rows: slice) -> _Rounded:
        if (key := (rows.start, rows.stop)) not in self._left:
            block = self._round(self._queries, rows, self._query_centre, self._reference_centre)
            block.terms[_OFFSET] += self._query_centre @ self._reference_centre + self._slack
            block.terms[_LENGTH] += block.terms[_ERROR]
            shifted = np.add(block.codes, MAX_CODE, dtype=np.uint8, casting="unsafe")
            self._left[key] = _Rounded(shifted, block.terms)
        return self._left[key]

    def _right_block(self, rows: slice) -> _Rounded:
        if (key := (rows.start, rows.stop)) not in self._right:
            block = self._round(self._references, rows, self._reference_centre, self._query_centre)
            self._right[key] = _Rounded(np.ascontiguousarray(block.codes.T), block.terms)
        return self._right[key]

    def _round(self, unit: UnitRows, rows: slice, centre: Floats, other_centre: Floats) -> _Rounded:
        centred = unit[rows]
        centred -= centre
        seen = centred if self._axes is None else centred @ self._axes
        codes, terms = np.empty(seen.shape, np.int8), np.zeros((5, len(seen)), np.float32)
        _round_rows(seen, codes, terms)
        terms[_OFFSET] = centred @ other_centre
        if self._axes is not None:
            left = np.vecdot(centred, centred) - np.square(terms[_LENGTH])
            terms[_REMAINDER] = np.sqrt(np.maximum(left, 0) + self._slack)
        return _Rounded(codes, terms)


def _subspace(queries: UnitRows, references: UnitRows) -> Floats | None:
    """Orthonormal columns that span nearly all of the first rows' variance, if they are few."""
    dimension = queries.dimension
    parts = [side[: 2 * dimension] for side in (queries, references)]
    sample = np.concatenate([part - part.mean(axis=0) for part in parts])
    variances, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))
    needed = int(np.sum(np.cumsum(variances) > _MAX_LEFT * variances.sum()))
    count = max(_AXES_STEP, needed + -needed % _AXES_STEP)
    if count > _MAX_KEPT * dimension:
        return None
    # Turned at random, every feature varies alike, and none sets a coarse scale for the others.
    turn, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((count, count)))
    return np.asarray(axes[:, -count:] @ turn, np.float32)


def _source_rows(unit: UnitRows, rows: Integers) -> Integers:
    return rows if unit.chosen is None else unit.chosen[rows]


@summing_kernel
def _round_rows(rows: Floats, codes: Array, terms: Floats) -> None:
    for row in range(len(rows)):
        square = error = np.float32(0)
        largest = np.float32(1e-12).view(np.int32)
        for feature in range(rows.shape[1]):
            value = rows[row, feature]
            square += value * value
            # Positive floats sort like their bits, and only the integer maximum is vectorised.
            largest = max(largest, np.float32(abs(value)).view(np.int32))
        scale = np.int32(largest).view(np.float32) / np.float32(MAX_CODE)
        inverse = np.float32(1) / scale
        for feature in range(rows.shape[1]):
            code = np.rint(rows[row, feature] * inverse)
            codes[row, feature] = np.int32(code)
            lost = rows[row, feature] - scale * code
            error += lost * lost
        terms[_SCALE, row] = scale
        terms[_LENGTH, row], terms[_ERROR, row] = np.sqrt(square), np.sqrt(error)


@summing_kernel
def _row_terms(terms: Floats, row: int) -> tuple[float, ...]:
    return terms[0, row], terms[1, row], terms[2, row], terms[3, row], terms[4, row]


@summing_kernel
def _ceiling(product: int, left: tuple[float, ...], right: Floats, column: int) -> float:
    scale, offset, length, error, remainder = left
    estimate = np.float32(product) * scale * right[_SCALE, column] + offset + right[_OFFSET, column]
    rounding = error * right[_LENGTH, column] + length * right[_ERROR, column]
    bound: float = estimate + rounding + remainder * right[_REMAINDER, column]
    return bound


@summing_kernel
def _write_ceilings(products: Array, left: Floats, right: Floats, ceilings: Floats) -> None:
    for row in range(products.shape[0]):
        terms = _row_terms(left, row)
        for column in range(products.shape[1]):
            ceilings[row, column] = _ceiling(products[row, column], terms, right, column)


@summing_kernel
def _mark_reached(
    products: Array,
    left: Floats,
    right: Floats,
    row_floors: Floats,
    column_floors: Floats,
    reached: Mask,
) -> None:
    for row in range(products.shape[0]):
        terms = _row_terms(left, row)
        floor = row_floors[row]
        for column in range(products.shape[1]):
            ceiling = _ceiling(products[row, column], terms, right, column)
            reached[row, column] = (ceiling >= floor) | (ceiling >= column_floors[column])


@summing_kernel
def _dots(first: Floats, rows: Integers, second: Floats, partners: Integers, dots: Doubles) -> None:
    for pair in range(len(rows)):
        row, partner = rows[pair], partners[pair]
        total = 0.0
        for feature in range(first.shape[1]):
            total += np.float64(first[row, feature]) * np.float64(second[partner, feature])
        dots[pair] = total
