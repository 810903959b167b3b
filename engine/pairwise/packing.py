"""Templates as bit planes: the form in which they are compared and stored.

A template of L positions and k bins is one row of P × W little-endian 64-bit words, with
P = ceil(log2 k) planes of W = ceil(L / 64) words each. Plane 0 comes first and holds the lowest
bit of every bin. Bit b of the bin at position p is bit p % 64 of word b × W + p // 64. Bits past
position L − 1 are zero.

Galleries store these bytes, so the layout must never change.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Bytes, Rows
from engine.core.workers import blocks

Words: TypeAlias = NDArray[np.uint64]

WORD_BITS = 64
_BLOCK_POSITIONS = 1 << 19


def plane_count(bins: int) -> int:
    """The number of bits that tell so many bins apart."""
    return (bins - 1).bit_length()


def plane_words(length: int) -> int:
    """The number of words that hold one bit of each of so many positions."""
    return -(-length // WORD_BITS)


@dataclass(frozen=True, eq=False)
class PackedTemplates:
    """Positive or negative templates. `words` is C-contiguous, with one row per template."""

    words: Words
    length: int
    bins: int

    def __post_init__(self) -> None:
        # Kernels read these rows without bounds checks.
        row = (plane_count(self.bins) * plane_words(self.length),)
        words = self.words
        if words.shape[1:] != row or words.dtype != np.uint64 or not words.flags.c_contiguous:
            raise ValueError(f"packed templates need contiguous rows of {row[0]} uint64 words")

    def __len__(self) -> int:
        return len(self.words)

    def subset(self, rows: Rows) -> PackedTemplates:
        """The chosen templates: a view for a slice of consecutive rows, otherwise a copy."""
        return PackedTemplates(np.ascontiguousarray(self.words[rows]), self.length, self.bins)


def empty(count: int, length: int, bins: int) -> PackedTemplates:
    """Templates with every bit zero, to be filled in."""
    words = np.zeros((count, plane_count(bins) * plane_words(length)), np.uint64)
    return PackedTemplates(words, length, bins)


def pack(bins_array: Bytes, bins: int) -> PackedTemplates:
    """Pack an n × L array of bins, each below `bins`."""
    count, length = bins_array.shape
    packed = empty(count, length, bins)
    planes = _plane_bytes(packed)
    for rows in _row_blocks(packed):
        for plane in range(plane_count(bins)):
            bits = np.packbits(bins_array[rows] & (1 << plane), axis=1, bitorder="little")
            planes[rows, plane, : bits.shape[1]] = bits
    return packed


def unpack(packed: PackedTemplates) -> Bytes:
    """The n × L array of bins."""
    bins_array = np.zeros((len(packed), packed.length), np.uint8)
    planes = _plane_bytes(packed)
    for rows in _row_blocks(packed):
        for plane in range(plane_count(packed.bins)):
            bits = np.unpackbits(planes[rows, plane], 1, packed.length, bitorder="little")
            bins_array[rows] |= bits * np.uint8(1 << plane)
    return bins_array


def _plane_bytes(packed: PackedTemplates) -> Bytes:
    shape = len(packed), plane_count(packed.bins), 8 * plane_words(packed.length)
    return packed.words.view(np.uint8).reshape(shape)


def _row_blocks(packed: PackedTemplates) -> list[slice]:
    return blocks(len(packed), max(1, _BLOCK_POSITIONS // packed.length))
