"""The screen's kernels, which multiply rows of 8-bit codes three or four times as fast as float32.

With VNNI, one instruction multiplies 64 unsigned bytes by signed ones and adds them up in fours.
With AVX2, one multiplies 32 and adds neighbours, and one more adds the results up in 16 bits. Those
sums may wrap on the way. They end right because a row is cut into *chunks*, each so short that its
product with any other fits 16 bits. A *step* is two features of each of two chunks.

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
from engine.pairwise.vector_code import VectorCode, aligned_zeros

MAX_CODE = 90
"""Shifted to be unsigned, two codes times two others still fit 16 bits: 2 × 180 × 90."""
_MAX_LENGTH = 181  # of a chunk's codes, where they are summed in 16 bits: √2¹⁵
_MAX_CHUNK = 128  # shorter ones allow finer codes, and longer ones are quicker
_STRIP_BYTES = 1 << 18  # of columns, which stay in the cache while all rows pass
# A block of rows by a panel of columns keeps all its sums in registers; with VNNI, by four panels.
_BLOCK, _PANEL, _VNNI_PANELS = 4, 16, 4
_UNROLLED = 4  # steps
_PRODUCTS, _SUMS = (ir.VectorType(ir.IntType(bits), 32 * _PANEL // bits) for bits in (32, 16))
_FLOATS = ir.VectorType(ir.FloatType(), _PANEL)
_SCALE, _OFFSET, _FLOOR = range(3)


class Rounded(NamedTuple):
    """One side of a product, padded to whole panels. Each entry of `codes` holds a step."""

    size: int
    codes: Array
    scales: Floats
    offsets: Floats


def round_rows(rows: Floats) -> tuple[Array, Floats, Floats]:
    """Codes of rows × chunks × features, each row's scale, and the square of what it lost."""
    count, features = rows.shape
    chunks = 2 * -(-features // (2 * _MAX_CHUNK))
    width = -(-features // chunks)
    codes = np.zeros((count, chunks, width + -width % (2 * _UNROLLED)), np.int8)
    scales, errors = np.empty((2, count), np.float32)
    _round_rows(rows, codes, scales, errors)
    return codes, scales, errors


def as_rows(codes: Array, scales: Floats, offsets: Floats) -> Rounded:
    """The left side, whose codes are unsigned."""
    shifted = np.add(_padded(codes), MAX_CODE, dtype=np.uint8, casting="unsafe")
    steps = _steps(shifted.view(np.int16)).reshape(len(shifted), -1)
    return Rounded(len(codes), steps, _padded(scales), _padded(offsets))


def as_columns(codes: Array, scales: Floats, offsets: Floats) -> Rounded:
    """The right side, with codes of panels × pairs of chunks × steps × columns.

    A first step holds the chunks' sums, which undo the shift of the left side.
    """
    sums = codes.sum(axis=2, dtype=np.int16, keepdims=True)
    steps = _steps(_padded(np.concatenate([sums, codes.view(np.int16)], axis=2)))
    panels = aligned_zeros((len(steps) // _PANEL, *steps.shape[1:], _PANEL), np.uint32)
    panels[:] = steps.reshape(-1, _PANEL, *steps.shape[1:]).transpose(0, 2, 3, 1)
    return Rounded(len(codes), panels, _padded(scales), _padded(offsets))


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
    found, partners = places[:, : _list_marks(marks[: rows.size], columns.size, places)]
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
    marks = np.empty((len(rows.codes), len(columns.codes)), np.uint16)
    strip = _VNNI_PANELS * max(1, _STRIP_BYTES // columns.codes[:_VNNI_PANELS].nbytes)
    _multiply_all(rows.codes, left, columns.codes, right, strip, marks, found)
    return marks.view(np.uint64)


def _terms(side: Rounded, floors: Floats | float) -> Floats:
    terms = np.array([side.scales, side.offsets, np.full_like(side.scales, np.inf)])
    terms[_FLOOR, : side.size] = floors
    return terms


def _steps(pairs: Array) -> Array:
    """Rows × chunks × pairs of codes, with every two chunks side by side in 32 bits."""
    return np.stack([pairs[:, ::2], pairs[:, 1::2]], axis=3).view(np.uint32)[..., 0]


def _padded(rows: Array) -> Array:
    spare = np.zeros((-len(rows) % (_VNNI_PANELS * _PANEL), *rows.shape[1:]), rows.dtype)
    return np.concatenate([rows, spare])


@summing_kernel
def _round_rows(rows: Floats, codes: Array, scales: Floats, errors: Floats) -> None:
    """Round each row as finely as `MAX_CODE` and `_MAX_LENGTH` allow."""
    _, chunks, width = codes.shape
    # Rounding may lengthen a chunk.
    room = np.float32(np.inf if _has_vnni() else _MAX_LENGTH - np.sqrt(width) / 2)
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
    rows: Array, left: Floats, panels: Array, right: Floats, strip: int, marks: Array, found: Floats
) -> None:
    for first in range(0, len(panels), strip):
        for row in range(0, len(rows), _BLOCK):
            panel = first
            while panel < min(first + strip, len(panels)):
                panel = _multiply_block(rows, left, row, panels, right, panel, marks, found)


@kernel
def _list_marks(marks: Array, width: int, places: Integers) -> int:
    """Write the row and column of each mark within `width`, and return how many there are."""
    listed = 0
    for row in range(marks.shape[0]):
        for word in range(marks.shape[1]):
            bits = np.int64(marks[row, word])
            while bits:
                places[0, listed], places[1, listed] = row, 64 * word + trailing_zeros(bits)
                listed += places[1, listed] < width
                bits &= bits - 1
    return listed


def _emit_has_vnni(_typing: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        return context.get_constant(types.boolean, VectorCode(context, builder).has_vnni)

    return types.boolean(), emit


def _emit_block(
    _typing: Any,
    rows: Any,
    left: Any,
    row: Any,
    panels: Any,
    right: Any,
    panel: Any,
    marks: Any,
    found: Any,
) -> Any:
    """Multiply the block of rows from `row` on with a panel or more, and return the next panel."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = VectorCode(context, builder)
        rows, left, row, panels, right, panel, marks, found = map(
            code.value, signature.args, values
        )
        index, results = row.type, []
        block = [code.plus(row, place) for place in range(_BLOCK)]
        taken = [code.plus(panel, ahead) for ahead in range(_VNNI_PANELS if code.has_vnni else 1)]
        for at, number, products in _products(code, builder, rows, block, panels, taken):
            column = builder.mul(number, index(_PANEL))
            scales, offsets, floors = (
                (code.repeat(_FLOATS, left, term, at), code.load(_FLOATS, right, term, column))
                for term in map(index, (_SCALE, _OFFSET, _FLOOR))
            )
            scaled = builder.fmul(builder.sitofp(products, _FLOATS), scales[0])
            ceiling = code.call("llvm.fmuladd.v16f32", scaled, scales[1], builder.fadd(*offsets))
            floor = builder.select(builder.fcmp_ordered("<", *floors), *floors)
            bits = builder.bitcast(builder.fcmp_ordered(">=", ceiling, floor), ir.IntType(_PANEL))
            code.store(bits, marks, at, number)
            results.append((ceiling, found, at, column))
        with builder.if_then(builder.icmp_signed(">", found.nitems, index(0)), likely=False):
            for result in results:
                code.store(*result)
        return code.plus(panel, len(taken))

    return types.int64(rows, left, row, panels, right, panel, marks, found), emit


def _products(
    code: VectorCode, builder: Any, rows: Any, block: list[Any], panels: Any, taken: list[Any]
) -> list[tuple[Any, Any, Any]]:
    """Each row of the block, each panel taken, and the vector of their products."""
    _, chunks, lines, _ = cgutils.unpack_tuple(builder, panels.shape)
    index, steps = lines.type, code.plus(lines, -1)
    totals = [(row, panel, code.new_total(_PRODUCTS)) for row in block for panel in taken]
    kind = _PRODUCTS if code.has_vnni else _SUMS

    def columns(panel: Any, chunk: Any, line: Any) -> Any:
        at = builder.add(builder.mul(builder.add(builder.mul(panel, chunks), chunk), lines), line)
        return code.load(_PRODUCTS, panels, index(0), builder.mul(at, index(_PANEL)))

    with cgutils.for_range(builder, chunks) as chunk:
        sums = []
        for _, panel, _ in totals:
            start = builder.bitcast(columns(panel, chunk.index, index(0)), _SUMS)
            start = _widened(builder, start) if code.has_vnni else start
            sums.append(cgutils.alloca_once_value(builder, builder.mul(start, kind(-MAX_CODE))))
        with cgutils.for_range_slice(builder, index(0), steps, index(_UNROLLED)) as (first, _):
            for step in (code.plus(first, ahead) for ahead in range(_UNROLLED)):
                at = builder.add(builder.mul(chunk.index, steps), step)
                for (row, panel, _), total in zip(totals, sums, strict=True):
                    left = code.repeat(_PRODUCTS, rows, row, at)
                    right = columns(panel, chunk.index, code.plus(step, 1))
                    builder.store(_added(code, builder, builder.load(total), left, right), total)
        for (_, _, total), part in zip(totals, map(builder.load, sums), strict=True):
            code.add(total, part if code.has_vnni else _widened(builder, part))
    return [(row, panel, builder.load(total)) for row, panel, total in totals]


def _added(code: VectorCode, builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """`sums` plus the products of bytes, of which each lane takes those that lie in it."""
    if code.has_vnni:
        return code.call("llvm.x86.avx512.vpdpbusd.512", sums, unsigned, signed)
    if code.has_avx2:
        return builder.add(
            sums, code.by_halves("llvm.x86.avx2.pmadd.ub.sw", _SUMS, unsigned, signed)
        )
    left, right, eight = builder.bitcast(unsigned, _SUMS), builder.bitcast(signed, _SUMS), _SUMS(8)

    def uppers(left: Any, right: Any) -> Any:
        return builder.mul(builder.lshr(left, eight), builder.ashr(right, eight))

    lowers = uppers(builder.shl(left, eight), builder.shl(right, eight))
    return builder.add(sums, builder.add(uppers(left, right), lowers))


def _widened(builder: Any, sums: Any) -> Any:
    """Each two neighbouring 16-bit sums, added in 32 bits."""
    both, sixteen = builder.bitcast(sums, _PRODUCTS), _PRODUCTS(16)
    return builder.add(
        builder.ashr(both, sixteen), builder.ashr(builder.shl(both, sixteen), sixteen)
    )


_has_vnni = intrinsic(_emit_has_vnni)
_multiply_block = intrinsic(_emit_block)
