"""Exact products of matrices of 16-bit whole numbers.

BLAS has no such product. Sums must stay below 2³¹. They come as float32, which holds those below
2²⁴ exactly, and rounds others alike on every processor.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from engine.core.arrays import Array, Floats
from engine.core.jit import kernel

# A block of 6 rows by 16 columns keeps all its sums in registers, with AVX2 too.
_ROWS, _COLUMNS = 6, 16
_INT = ir.IntType(32)
_LANES = ir.VectorType(_INT, _COLUMNS)


class ShortMatrix:
    """Rows of whole numbers, laid out once for many products."""

    def __init__(self, rows: Array) -> None:
        self._count = len(rows)
        pairs = _paired(rows, _COLUMNS)
        panels = pairs.reshape(len(pairs) // _COLUMNS, _COLUMNS, pairs.shape[1])
        self._panels = np.ascontiguousarray(panels.transpose(0, 2, 1))

    def products(self, rows: Array) -> Floats:
        """The dot product of each of `rows` (down) with each of this matrix's (across)."""
        pairs = _paired(rows, _ROWS)
        if pairs.shape[1] != self._panels.shape[1]:
            raise ValueError("rows of different lengths have no dot product")
        sums = np.empty((len(pairs), len(self._panels) * _COLUMNS), np.float32)
        _multiply(pairs, self._panels, sums)
        return np.ascontiguousarray(sums[: len(rows), : self._count])


def _paired(rows: Array, multiple: int) -> Array:
    """Two neighbouring values in each int32, padded with zeros to a `multiple` of rows."""
    count, width = rows.shape
    padded = np.zeros((count + -count % multiple, width + width % 2), np.int16)
    padded[:count, :width] = rows
    return padded.view(np.int32)


@kernel
def _multiply(pairs: Array, panels: Array, sums: Floats) -> None:
    for panel in range(len(panels)):
        for row in range(0, len(pairs), _ROWS):
            _multiply_block(pairs, row, panels, panel, sums)


def _emit_block(_typing: Any, pairs: Any, row: Any, panels: Any, panel: Any, sums: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first_row, number = values[1], values[3]
        left, right, out = (
            context.make_array(signature.args[at])(context, builder, values[at]) for at in (0, 2, 4)
        )

        def address(array: Any, kind: Any, *indices: Any) -> Any:
            offset = indices[0]
            sizes = cgutils.unpack_tuple(builder, array.shape)
            for size, index in zip(sizes[1:], indices[1:], strict=True):
                offset = builder.add(builder.mul(offset, size), index)
            return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())

        rows = [builder.add(first_row, number.type(step)) for step in range(_ROWS)]
        totals = [cgutils.alloca_once_value(builder, _LANES(None)) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(left.shape, 1)) as loop:
            across = builder.load(
                address(right, _LANES, number, loop.index, number.type(0)), align=1
            )
            for at, total in zip(rows, totals, strict=True):
                pair = builder.load(address(left, _INT, at, loop.index), align=1)
                lane = builder.insert_element(_LANES(None), pair, _INT(0))
                down = builder.shuffle_vector(lane, lane, _LANES(None))
                builder.store(
                    builder.add(builder.load(total), _pair_sums(builder, down, across)), total
                )
        column, floats = (
            builder.mul(number, number.type(_COLUMNS)),
            ir.VectorType(ir.FloatType(), _COLUMNS),
        )
        for at, total in zip(rows, totals, strict=True):
            result = builder.sitofp(builder.load(total), floats)
            builder.store(result, address(out, floats, at, column), align=1)

    return types.void(pairs, row, panels, panel, sums), emit


def _pair_sums(builder: Any, first: Any, second: Any) -> Any:
    """Each lane's two products, added. LLVM knows this form as one instruction where there is."""
    shorts, wide = (ir.VectorType(ir.IntType(bits), 2 * _COLUMNS) for bits in (16, 32))
    products = builder.mul(
        *(builder.sext(builder.bitcast(one, shorts), wide) for one in (first, second))
    )
    halves = (_LANES(list(range(start, 2 * _COLUMNS, 2))) for start in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, half) for half in halves))


_multiply_block = intrinsic(_emit_block)
