"""Scores as 32-bit integers in the same order, so that one set of kernels counts them all.

A key's upper 20 bits name its bin, and the lower 12 its place in the bin. Counting bins and then
the places in a few of them finds any rank exactly, in memory that no data can make grow.
"""

import numpy as np

from engine.arrays import Array, Doubles, Integers
from engine.jit import kernel

PLACE_BITS = 12
PLACES = 1 << PLACE_BITS
BINS = 1 << (32 - PLACE_BITS)
IGNORED = -(1 << 31)
"""The key of what is no pair. It falls in bin 0, which no finite score does."""

_MAGNITUDE = (1 << 31) - 1


def to_keys(values: Array, steps: int | None) -> Array:
    """Overwrite a scorer's values with their keys. Stepped scores get a bin for each step."""
    if steps:
        values <<= PLACE_BITS
        return values
    keys = values.view(np.int32)
    _order_floats(keys.reshape(-1))
    return keys


def key_scores(keys: Integers, steps: int | None) -> Doubles:
    if steps:
        return (keys >> PLACE_BITS) / steps
    return np.sign(keys) * np.abs(keys).astype(np.int32).view(np.float32).astype(np.float64)


def lowest_keys_reaching(scores: Doubles, steps: int | None) -> Integers:
    """For each score, the key from which on scores are at or above it."""
    if steps:
        return np.searchsorted(np.arange(steps + 1) / steps, scores) << PLACE_BITS
    nearest = scores.astype(np.float32)
    rounded_down = nearest < scores
    return to_keys(nearest, None) + rounded_down


def bins_of(keys: Integers) -> Integers:
    return (keys >> PLACE_BITS) + BINS // 2


def first_keys(bins: Integers) -> Integers:
    return (bins - BINS // 2) << PLACE_BITS


@kernel
def _order_floats(bits: Array) -> None:
    """From sign and magnitude to two's complement, in which −0.0 and 0.0 are one."""
    for index in range(len(bits)):
        value = bits[index]
        bits[index] = -(value & _MAGNITUDE) if value < 0 else value
