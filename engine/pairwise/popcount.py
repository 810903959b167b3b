"""Kernels that count the positions at which two packed templates differ."""

import numpy as np
from numba.extending import intrinsic

from engine.arrays import Array, Integers
from engine.jit import kernel
from engine.pairwise.packing import Words


@intrinsic
def _ones(context, word):
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@kernel
def _paired(
    references: Words, probes: Words, rows: Array, columns: Array, planes: int, out: Array
) -> None:
    width = references.shape[1] // planes
    for pair in range(len(rows)):
        a, b = references[rows[pair]], probes[columns[pair]]
        total = np.uint64(0)
        for word in range(width):
            differ = a[word] ^ b[word]
            for plane in range(1, planes):
                differ |= a[plane * width + word] ^ b[plane * width + word]
            total += _ones(differ)
        out[pair] = total


def paired_differences(
    references: Words, probes: Words, rows: Integers, columns: Integers, planes: int
) -> Array:
    out = np.empty(len(rows), np.int32)
    _paired(references, probes, rows, columns, planes, out)
    return out


def all_differences(references: Words, probes: Words, planes: int) -> Array:
    rows, columns = np.indices((len(references), len(probes))).reshape(2, -1)
    return paired_differences(references, probes, rows, columns, planes).reshape(
        len(references), len(probes)
    )
