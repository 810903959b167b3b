"""Writing a kernel's innermost loop in explicit vectors, which LLVM fits to the CPU's registers."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from engine.core.arrays import Array

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """An array that starts with a cache line, so that no vector's load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % _CACHE_LINE)


class VectorCode:
    """Writes LLVM instructions on vectors that lie in the rows of C-contiguous matrices."""

    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._builder = context, builder
        features = context.codegen().magic_tuple()[2].split(",")
        self.has_avx2, self.has_avx512, self.has_vnni = (
            f"+{name}" in features for name in ("avx2", "avx512bw", "avx512vnni")
        )

    def value(self, kind: Any, value: Any) -> Any:
        """An argument of the intrinsic, an array as its structure."""
        if isinstance(kind, types.Array):
            return self._context.make_array(kind)(self._context, self._builder, value)
        return value

    def plus(self, index: Any, step: int) -> Any:
        return self._builder.add(index, index.type(step))

    def new_total(self, kind: Any) -> Any:
        return cgutils.alloca_once_value(self._builder, kind(None))

    def add(self, total: Any, vector: Any) -> None:
        self._builder.store(self._builder.add(self._builder.load(total), vector), total)

    def call(self, name: str, *vectors: Any, returns: Any = None) -> Any:
        """One of LLVM's intrinsics, which by default returns a vector like its first argument."""
        kind = ir.FunctionType(
            vectors[0].type if returns is None else returns, [one.type for one in vectors]
        )
        function = cgutils.get_or_insert_function(self._builder.module, kind, name)
        return self._builder.call(function, vectors)

    def by_halves(self, name: str, returns: Any, *vectors: Any) -> Any:
        """An intrinsic on bytes, for vectors twice as long as it takes."""
        builder, lane = self._builder, ir.IntType(32)
        half, halves = ir.VectorType(returns.element, returns.count // 2), []
        size = half.count * half.element.width // 8
        wholes = [builder.bitcast(one, ir.VectorType(ir.IntType(8), 2 * size)) for one in vectors]
        for start in (0, size):
            lanes = ir.VectorType(lane, size)(list(range(start, start + size)))
            parts = [builder.shuffle_vector(whole, whole, lanes) for whole in wholes]
            halves.append(self.call(name, *parts, returns=half))
        both = ir.VectorType(lane, returns.count)(list(range(returns.count)))
        return builder.shuffle_vector(*halves, both)

    def load(self, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
        return self._builder.load(self._address(kind, matrix, row, column), align=1)

    def repeat(self, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
        """One entry in every lane."""
        entry, lane = self.load(kind.element, matrix, row, column), ir.IntType(32)
        first = self._builder.insert_element(kind(None), entry, lane(0))
        return self._builder.shuffle_vector(first, first, ir.VectorType(lane, kind.count)(None))

    def store(self, vector: Any, matrix: Any, row: Any, column: Any) -> None:
        self._builder.store(vector, self._address(vector.type, matrix, row, column), align=1)

    def _address(self, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
        builder = self._builder
        start = builder.mul(row, builder.extract_value(matrix.shape, 1))
        entry = builder.gep(matrix.data, [builder.add(start, column)])
        return builder.bitcast(entry, kind.as_pointer())
