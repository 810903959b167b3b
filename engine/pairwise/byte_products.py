"""The screen's kernels, which multiply rows of 8-bit codes at three times the speed of float32.

One instruction multiplies 32 unsigned bytes by signed ones and adds neighbours, and one more adds
the results up in 16 bits. Sums may wrap on the way. They end right because a row is cut into
*chunks*, each so short that its product with any other fits 16 bits.

A pair's *ceiling* is its product times both rows' scales, plus both their offsets.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from engine.core.arrays import Array, Floats, Integers
from engine.core.jit import kernel, summing_kernel
from engine.pairwise.vector_code import VectorCode

MAX_CODE = 90
"""Shifted to be unsigned, two codes times two others still fit 16 bits: 2 × 180 × 90."""
MAX_LENGTH = 181
"""Of a chunk's codes: √2¹⁵."""
_MAX_CHUNK = 112  # shorter ones allow finer codes, and longer ones are quicker
_STRIP_BYTES = 1 << 18  # of columns, which stay in the cache while all rows pass
# A block of rows by a panel of columns keeps all its sums in registers.
_BLOCK, _VECTORS, _LANES = 4, 2, 16
_PANEL = _VECTORS * _LANES
_UNROLLED = 4  # steps, of two features each
_BYTES, _SUMS, _TWINS, _PRODUCTS = (
    ir.VectorType(ir.IntType(bits), lanes)
    for bits, lanes in ((8, 2 * _LANES), (16, _LANES), (32, _LANES // 2), (32, _LANES))
)
_FLOATS = ir.VectorType(ir.FloatType(), _LANES)
_SCALE, _OFFSET, _FLOOR = range(3)


class Rounded(NamedTuple):
    """One side of a product, padded to whole panels. Each entry of `codes` holds two."""

    size: int
    codes: Array
    scales: Floats
    offsets: Floats


def round_rows(rows: Floats) -> tuple[Array, Floats, Floats]:
    """Codes of rows × chunks × features, each row's scale, and the square of what it lost."""
    count, features = rows.shape
    chunks = -(-features // _MAX_CHUNK)
    width = -(-features // chunks)
    codes = np.zeros((count, chunks, width + -width % (2 * _UNROLLED)), np.int8)
    scales, errors = np.empty((2, count), np.float32)
    _round_rows(rows, codes, scales, errors)
    return codes, scales, errors


def as_rows(codes: Array, scales: Floats, offsets: Floats) -> Rounded:
    """The left side, whose codes are unsigned."""
    shifted = np.add(_padded(codes), MAX_CODE, dtype=np.uint8, casting="unsafe")
    paired = shifted.reshape(len(shifted), -1).view(np.uint16)
    return Rounded(len(codes), paired, _padded(scales), _padded(offsets))


def as_columns(codes: Array, scales: Floats, offsets: Floats) -> Rounded:
    """The right side, with codes of panels × chunks × steps × columns.

    A chunk's first step is where its sums start, which undoes the shift of the left side.
    """
    starts = codes.sum(axis=2, dtype=np.int16, keepdims=True) * np.int16(-MAX_CODE)
    steps = _padded(np.concatenate([starts, codes.view(np.int16)], axis=2))
    panels = steps.reshape(-1, _PANEL, *steps.shape[1:]).transpose(0, 2, 3, 1)
    return Rounded(len(codes), np.ascontiguousarray(panels), _padded(scales), _padded(offsets))


def ceilings(rows: Rounded, columns: Rounded) -> Floats:
    """The ceiling of every pair."""
    found = np.empty((len(rows.scales), len(columns.scales)), np.float32)
    _multiply(rows, np.inf, columns, np.inf, found)
    return found[: rows.size, : columns.size]


def reaching(
    rows: Rounded, row_floors: Floats | float, columns: Rounded, column_floors: Floats | float
) -> tuple[Integers, Integers]:
    """Rows and columns of the pairs whose ceiling reaches their row's or column's floor."""
    marks = _multiply(rows, row_floors, columns, column_floors, np.empty((0, 0), np.float32))
    places = np.empty((2, np.bitwise_count(marks).sum()), np.int64)
    _list_marks(marks, places)
    found, partners = places[:, (places[0] < rows.size) & (places[1] < columns.size)]
    return found, partners


def _multiply(
    rows: Rounded,
    row_floors: Floats | float,
    columns: Rounded,
    column_floors: Floats | float,
    found: Floats,
) -> Array:
    """A bit for each pair that reaches a floor. The ceilings go to `found`, unless it is empty."""
    left, right = _terms(rows, row_floors), _terms(columns, column_floors)
    marks = np.empty((len(rows.codes), _VECTORS * len(columns.codes)), np.uint16)
    twins = np.empty((_BLOCK, rows.codes.shape[1]), np.uint32)
    strip = max(1, _STRIP_BYTES // columns.codes[0].nbytes)
    _multiply_all(rows.codes, left, columns.codes, right, strip, twins, marks, found)
    return marks.view(np.uint32)


def _terms(side: Rounded, floors: Floats | float) -> Floats:
    terms = np.array([side.scales, side.offsets, np.full_like(side.scales, np.inf)])
    terms[_FLOOR, : side.size] = floors
    return terms


def _padded(rows: Array) -> Array:
    spare = np.zeros((-len(rows) % _PANEL, *rows.shape[1:]), rows.dtype)
    return np.concatenate([rows, spare])


@summing_kernel
def _round_rows(rows: Floats, codes: Array, scales: Floats, errors: Floats) -> None:
    """Round each row as finely as `MAX_CODE` and `MAX_LENGTH` allow."""
    _, chunks, width = codes.shape
    room = np.float32(MAX_LENGTH - np.sqrt(width) / 2)  # rounding may lengthen a chunk
    for row in range(len(rows)):
        scale, error = np.float32(1e-14), np.float32(0)
        for chunk in range(chunks):
            values = rows[row, chunk * width : (chunk + 1) * width]
            square, largest = np.float32(0), np.int32(0)
            for feature in range(len(values)):
                square += values[feature] * values[feature]
                # Positive floats sort like their bits, and only the integer maximum is vectorised.
                largest = max(largest, np.float32(abs(values[feature])).view(np.int32))
            peak = np.int32(largest).view(np.float32)
            scale = max(scale, peak / np.float32(MAX_CODE), np.sqrt(square) / room)
        inverse = np.float32(1) / scale
        for chunk in range(chunks):
            values = rows[row, chunk * width : (chunk + 1) * width]
            for feature in range(len(values)):
                code = np.rint(values[feature] * inverse)
                codes[row, chunk, feature] = np.int32(code)
                lost = values[feature] - scale * code
                error += lost * lost
        scales[row], errors[row] = scale, error


@kernel
def _multiply_all(
    rows: Array,
    left: Floats,
    panels: Array,
    right: Floats,
    strip: int,
    twins: Array,
    marks: Array,
    found: Floats,
) -> None:
    for first in range(0, len(panels), strip):
        for row in range(0, len(rows), _BLOCK):
            for place in range(_BLOCK):
                for step in range(rows.shape[1]):
                    # Filling a vector from memory is free only with 32 bits.
                    twins[place, step] = rows[row + place, step] * np.uint32(0x10001)
            for panel in range(first, min(first + strip, len(panels))):
                _multiply_block(twins, left, row, panels, right, panel, marks, found)


@kernel
def _list_marks(marks: Array, places: Integers) -> None:
    listed = 0
    for row in range(marks.shape[0]):
        for panel in range(marks.shape[1]):
            bits = np.int64(marks[row, panel])
            while bits:
                places[0, listed], places[1, listed] = row, panel * _PANEL + trailing_zeros(bits)
                listed += 1
                bits &= bits - 1


def _emit_block(
    _typing: Any,
    twins: Any,
    left: Any,
    row: Any,
    panels: Any,
    right: Any,
    panel: Any,
    marks: Any,
    found: Any,
) -> Any:
    """Multiply the block of rows from `row` on with one panel, in explicit vectors."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = VectorCode(context, builder)
        twins, left, row, panels, right, panel, marks, found = map(
            code.value, signature.args, values
        )
        index, results = row.type, []
        for (place, vector), products in _products(code, builder, twins, panels, panel).items():
            at = code.plus(row, place)
            column = code.plus(builder.mul(panel, index(_PANEL)), vector * _LANES)
            scales, offsets, floors = (
                (code.repeat(_FLOATS, left, term, at), code.load(_FLOATS, right, term, column))
                for term in map(index, (_SCALE, _OFFSET, _FLOOR))
            )
            scaled = builder.fmul(builder.sitofp(products, _FLOATS), scales[0])
            ceiling = code.call("llvm.fmuladd.v16f32", scaled, scales[1], builder.fadd(*offsets))
            floor = builder.select(builder.fcmp_ordered("<", *floors), *floors)
            bits = builder.bitcast(builder.fcmp_ordered(">=", ceiling, floor), _SUMS.element)
            code.store(bits, marks, at, code.plus(builder.mul(panel, index(_VECTORS)), vector))
            results.append((ceiling, found, at, column))
        with builder.if_then(builder.icmp_signed(">", found.nitems, index(0)), likely=False):
            for result in results:
                code.store(*result)

    return types.void(twins, left, row, panels, right, panel, marks, found), emit


def _products(
    code: VectorCode, builder: Any, twins: Any, panels: Any, panel: Any
) -> dict[tuple[int, int], Any]:
    """A vector of products for each row of a block and each vector of a panel."""
    _, chunks, steps, _ = cgutils.unpack_tuple(builder, panels.shape)
    index, pairs = panel.type, code.plus(steps, -1)
    places = [(row, vector) for row in range(_BLOCK) for vector in range(_VECTORS)]
    totals = {place: code.new_total(_PRODUCTS) for place in places}

    def columns(kind: Any, chunk: Any, step: Any) -> list[Any]:
        line = builder.add(builder.mul(builder.add(builder.mul(panel, chunks), chunk), steps), step)
        first = builder.mul(line, index(_PANEL))
        return [
            code.load(kind, panels, index(0), code.plus(first, vector * _LANES))
            for vector in range(_VECTORS)
        ]

    with cgutils.for_range(builder, chunks) as chunk:
        starts = columns(_SUMS, chunk.index, index(0))
        sums = {place: cgutils.alloca_once_value(builder, starts[place[1]]) for place in places}
        with cgutils.for_range_slice(builder, index(0), pairs, index(_UNROLLED)) as (first, _):
            for step in (code.plus(first, ahead) for ahead in range(_UNROLLED)):
                right = columns(_BYTES, chunk.index, code.plus(step, 1))
                at = builder.add(builder.mul(chunk.index, pairs), step)
                for (row, vector), total in sums.items():
                    left = builder.bitcast(code.repeat(_TWINS, twins, index(row), at), _BYTES)
                    code.add(total, _neighbours(code, builder, left, right[vector]))
        for place, total in totals.items():
            code.add(total, builder.sext(builder.load(sums[place]), _PRODUCTS))
    return {place: builder.load(total) for place, total in totals.items()}


def _neighbours(code: VectorCode, builder: Any, unsigned: Any, signed: Any) -> Any:
    """The sum of the products of each two neighbouring bytes."""
    if code.has_avx2:
        return code.call("llvm.x86.avx2.pmadd.ub.sw", unsigned, signed, returns=_SUMS)
    left, right = builder.bitcast(unsigned, _SUMS), builder.bitcast(signed, _SUMS)
    eight = _SUMS([8] * _LANES)

    def uppers(left: Any, right: Any) -> Any:
        return builder.mul(builder.lshr(left, eight), builder.ashr(right, eight))

    lowers = uppers(builder.shl(left, eight), builder.shl(right, eight))
    return builder.add(uppers(left, right), lowers)


_multiply_block = intrinsic(_emit_block)
