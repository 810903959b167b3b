"""Scores as 32-bit keys in the same order, and the kernels that count a tile of them.

A key's upper 20 bits name its bin, and the lower 12 its place in the bin. Counting bins and then
the places in a few of them finds any rank exactly, in memory that no data can make grow.

In every array of counts, the first index is 0 for impostor pairs and 1 for genuine ones.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from engine.core.arrays import Array, Doubles, Integers
from engine.core.jit import kernel

PLACE_BITS = 12
PLACES = 1 << PLACE_BITS
BINS = 1 << (32 - PLACE_BITS)
IGNORED = -(1 << 31)
"""The key of what is no pair. It falls in bin 0, which no finite score does."""
_MAGNITUDE = (1 << 31) - 1
HIGHEST = (1 << 31) - 1


def to_keys(values: Array, steps: int | None) -> Array:
    """Overwrite a scorer's values with their keys. Stepped scores get a bin for each step."""
    if steps:
        values <<= PLACE_BITS
        return values
    keys = values.view(np.int32)
    _order_floats(keys.reshape(-1))
    return keys


def key_scores(keys: Integers, steps: int | None) -> Doubles:
    """The score that each key stands for."""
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
    """The bin of each key."""
    return (keys >> PLACE_BITS) + BINS // 2


def first_keys(bins: Integers) -> Integers:
    """The lowest key of each bin."""
    return (bins - BINS // 2) << PLACE_BITS


@kernel
def _order_floats(bits: Array) -> None:
    """From sign and magnitude to two's complement, in which −0.0 and 0.0 are one."""
    for index in range(len(bits)):
        sign = bits[index] >> 31  # a condition would become a masked store, which is slow
        bits[index] = ((bits[index] & _MAGNITUDE) ^ sign) - sign


@kernel
def count_bins(
    keys: Array,
    row_codes: Array,
    column_codes: Array,
    counts: Array,
    floor: int,
    places: Array,
    tail: Array,
) -> int:
    """Add to the flat 2 × BINS `counts`, and list the pairs from cell `floor` on, above 0.

    Returns how many `places` and keys of the `tail` it listed.
    Finding a row's cells, and marking the high ones, are loops of their own that use vectors.
    """
    width, listed = keys.shape[1], np.uint64(0)
    cells = np.zeros((-(-width // 64), 64), np.uint32)
    flat = cells.reshape(-1)
    for row in range(keys.shape[0]):
        code = row_codes[row]
        for column in range(width):
            side = BINS if column_codes[column] == code else 0
            flat[column] = (keys[row, column] >> PLACE_BITS) + BINS // 2 + side
        start = 0
        while start < width and not flat[start]:  # a run of one bin is slow to count
            start += 1
        for cell in flat[start:width]:
            counts[cell] += 1
        for word in range(len(cells)):
            high = np.int64(0)
            for bit in range(cells.shape[1]):
                high |= np.int64(cells[word, bit] >= np.uint32(floor)) << bit
            while high:
                column = 64 * word + trailing_zeros(high)
                places[listed], tail[listed] = row * width + column, keys[row, np.uint64(column)]
                listed += np.uint64(1)
                high &= high - 1
    return int(listed)


@kernel
def ignore_lower_triangle(keys: Array) -> None:
    """And the diagonal."""
    for row in range(len(keys)):
        keys[row, : row + 1] = IGNORED


@kernel
def scatter(values: Array, places: Array, out: Array) -> None:
    for index in range(len(places)):
        out[places[index]] = values[index]


@kernel
def count_places(
    keys: Array, places: Array, row_codes: Array, column_codes: Array, slots: Array, counts: Array
) -> None:
    """Count the flat tile's keys at `places` in 2 × slots × PLACES, if their bin has a slot.

    Slots are numbered from 1.
    """
    width = len(column_codes)
    for place in places:
        key = keys[place]
        slot = slots[np.uint32((key >> PLACE_BITS) + BINS // 2)]
        if slot:
            side = 1 if column_codes[place % width] == row_codes[place // width] else 0
            counts[side, slot - 1, key & (PLACES - 1)] += 1


@kernel
def count_accepted(
    keys: Array,
    row_codes: Array,
    column_codes: Array,
    cuts: Array,
    by_row: Array,
    by_column: Array,
) -> None:
    """For each cut, count the keys at or above it in each row and each column.

    A count holds impostor pairs in its lower 16 bits and genuine ones above, so a tile's sides
    must be shorter than 2¹⁶.
    """
    for row in range(keys.shape[0]):
        code = row_codes[row]
        for number in range(len(cuts)):
            cut, total = cuts[number], np.int32(0)
            for column in range(keys.shape[1]):
                unit = np.int32(1 << 16) if column_codes[column] == code else np.int32(1)
                accepted = unit if keys[row, column] >= cut else np.int32(0)
                total = np.int32(total + accepted)
                by_column[number, column] += accepted
            by_row[number, row] = total


@kernel
def find_worst(keys: Array, row_codes: Array, column_codes: Array, worst: Array) -> None:
    """Each row's highest impostor key and lowest genuine key; IGNORED and HIGHEST for none."""
    for row in range(keys.shape[0]):
        code = row_codes[row]
        highest, lowest = np.int32(IGNORED), np.int32(HIGHEST)
        for column in range(keys.shape[1]):
            key, same = keys[row, column], column_codes[column] == code
            highest = max(highest, np.int32(IGNORED) if same else key)
            lowest = min(lowest, key if same & (key != IGNORED) else np.int32(HIGHEST))
        worst[0, row], worst[1, row] = highest, lowest


@kernel
def count_group_cells(
    keys: Array,
    codes: tuple[Array, Array],
    groups: tuple[Array, Array],
    cells: tuple[Array, Array],
    counts: Array,
) -> None:
    """Count pairs by group and by how many cuts they reach, in 2 × (groups + 1) × (cuts + 1).

    `codes` and `groups` are those of the rows and the columns. `cells` holds the rising cuts,
    ending in HIGHEST, and how many of them each bin's first key reaches. Pairs across two groups
    come after all groups.
    """
    (cuts, reached), across = cells, counts.shape[1] - 1
    for row in range(keys.shape[0]):
        code, own = codes[0][row], groups[0][row]
        for column in range(keys.shape[1]):
            key, other = keys[row, column], groups[1][column]
            cell = reached[np.uint32((key >> PLACE_BITS) + BINS // 2)]
            while key >= cuts[cell]:
                cell += 1
            if own >= 0 and other >= 0:
                counts[int(codes[1][column] == code), own if own == other else across, cell] += 1
