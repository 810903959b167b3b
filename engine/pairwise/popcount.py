"""Kernels that count the positions at which two packed templates differ.

Two bins differ where any of their planes do, so the count is the number of ones in the OR of the
planes' XORs. Kernels take the planes' offsets within a row as a tuple, whose length is part of
its type: each number of planes gets its own fully unrolled code.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from engine.core.arrays import Array
from engine.core.jit import kernel
from engine.pairwise.packing import PackedTemplates, Words, plane_words
from engine.pairwise.vector_code import VectorCode, aligned_zeros

# A block of 4 references by 2 vectors of 8 probes keeps all its counts in registers.
_BLOCK_ROWS, _VECTORS, _LANES = 4, 2, 8
_PANEL = _VECTORS * _LANES
_FEW_PROBES = 3
_WORDS, _COUNTS = (ir.VectorType(ir.IntType(bits), _LANES) for bits in (64, 32))


def all_differences(references: PackedTemplates, probes: PackedTemplates) -> Array:
    """The count for every reference and every probe, as int32."""
    height, width = len(references), len(probes)
    if 0 < width <= _FEW_PROBES:
        columns = [
            paired_differences(references, probes.subset(slice(j, j + 1))) for j in range(width)
        ]
        return np.stack(columns, axis=1)
    counts = np.empty((height + -height % _BLOCK_ROWS, width + -width % _PANEL), np.int32)
    panel = aligned_zeros((probes.words.shape[1], _PANEL), np.uint64)
    _count_all(references.words, probes.words, _plane_offsets(probes), panel, counts)
    return np.ascontiguousarray(counts[:height, :width])


def paired_differences(references: PackedTemplates, probes: PackedTemplates) -> Array:
    """The count for each reference and the probe in the same row, or the only probe."""
    if len(probes) not in (1, len(references)):
        raise ValueError("each reference needs one probe")
    counts = np.empty(len(references), np.int32)
    _count_paired(references.words, probes.words, _plane_offsets(probes), counts)
    return counts


def _plane_offsets(packed: PackedTemplates) -> tuple[int, ...]:
    return tuple(range(0, packed.words.shape[1], plane_words(packed.length)))


@kernel
def _count_paired(
    references: Words, probes: Words, offsets: tuple[int, ...], counts: Array
) -> None:
    for row in range(len(references)):
        probe = row if len(probes) > 1 else 0
        total = np.uint64(0)
        for word in range(references.shape[1] // len(offsets)):
            differing = np.uint64(0)
            for offset in offsets:
                at = np.uint64(offset + word)  # a signed index would keep the loop scalar
                differing |= references[row, at] ^ probes[probe, at]
            total += count_ones(differing)
        counts[row] = total


@kernel
def _count_all(
    references: Words, probes: Words, offsets: tuple[int, ...], panel: Words, counts: Array
) -> None:
    """Count all differences. A panel holds a few probes side by side, one for each vector lane."""
    for column in range(0, len(probes), _PANEL):
        for probe in range(column, min(column + _PANEL, len(probes))):
            for word in range(len(panel)):
                panel[word, probe - column] = probes[probe, word]
        for row in range(0, len(references), _BLOCK_ROWS):
            _count_block(references, row, panel, offsets, counts, column)


def _emit_ones(_typing: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, values: builder.ctpop(values[0])


def _emit_block(
    _typing: Any, references: Any, row: Any, panel: Any, offsets: Any, counts: Any, column: Any
) -> Any:
    """Count one block, in explicit vectors."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = VectorCode(context, builder)
        references, row, panel, offsets, counts, column = map(code.value, signature.args, values)
        height, row_words = cgutils.unpack_tuple(builder, references.shape)
        planes = cgutils.unpack_tuple(builder, offsets)
        rows = [code.plus(row, step) for step in range(_BLOCK_ROWS)]
        # Rows past the end read the first row of the block; their counts land in the padding.
        sources = [builder.select(builder.icmp_signed("<", at, height), at, row) for at in rows]
        totals = [[code.new_total(_WORDS) for _ in range(_VECTORS)] for _ in rows]

        with cgutils.for_range(builder, builder.sdiv(row_words, row.type(len(planes)))) as loop:
            words = [builder.add(offset, loop.index) for offset in planes]
            probes = [
                [code.load(_WORDS, panel, word, row.type(vector * _LANES)) for word in words]
                for vector in range(_VECTORS)
            ]
            for source, row_totals in zip(sources, totals, strict=True):
                reference = [code.repeat(_WORDS, references, source, word) for word in words]
                for probe, total in zip(probes, row_totals, strict=True):
                    differing = reduce(builder.or_, map(builder.xor, reference, probe))
                    code.add(total, code.call(f"llvm.ctpop.v{_LANES}i64", differing))

        for at, row_totals in zip(rows, totals, strict=True):
            for vector, total in enumerate(row_totals):
                count = builder.trunc(builder.load(total), _COUNTS)
                code.store(count, counts, at, code.plus(column, vector * _LANES))

    return types.void(references, row, panel, offsets, counts, column), emit


count_ones = intrinsic(_emit_ones)
_count_block = intrinsic(_emit_block)
