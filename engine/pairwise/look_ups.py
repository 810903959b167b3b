"""The kernel that sums a small cost for each position of a template, by byte shuffles.

A *code* of four bits holds a reference's bin at one position, or at two if there are at most four
bins. A probe has a table of 16 costs for each code, in which one instruction looks up
32 references.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from engine.core.arrays import Array, Bytes
from engine.core.jit import kernel
from engine.pairwise.packing import PackedTemplates, Words, plane_count, plane_words
from engine.pairwise.vector_code import VectorCode

MAX_COST = 63
"""Four costs add up within a byte."""
_LANES, _PROBES = 32, 4  # a block of so many references and probes keeps its sums in registers
# A chunk of codes has sums that fit 16 bits, and its tables and strip stay in the cache.
_CHUNK, _STRIP = 256, 1024
_CODES, _TABLE, _PAIRS, _SUMS = (
    ir.VectorType(ir.IntType(bits), lanes)
    for bits, lanes in ((8, _LANES), (8, 16), (16, _LANES // 2), (32, _LANES))
)
_EACH_BYTE = np.uint64(0x0101010101010101)


def padded_bins(bins: int) -> int:
    """How many costs a position needs room for."""
    return 4 if bins <= 4 else 16


def summed_costs(references: PackedTemplates, levels: Bytes, costs: Bytes) -> Array:
    """Σ costs[position, levels[probe, position], the reference's bin], as references × probes.

    `costs` has `padded_bins` entries for each level, none above `MAX_COST`.
    """
    height, width = len(references), len(levels)
    if not references.length == levels.shape[1] == len(costs):
        raise ValueError("templates, levels and costs must have the same positions")
    strip = min(_STRIP, height + -height % _LANES)
    sums = np.zeros((width + -width % _PROBES, height + -height % _LANES), np.int32)
    # Spare columns, since rows a power of two apart would evict each other from the cache.
    turned = np.empty((4, _CHUNK // 32, strip + 8), np.uint64)
    parts, codes = (np.zeros((rows, strip + 64), np.uint8) for rows in (4, _CHUNK))
    tables = np.zeros((_PROBES, 4 * _CHUNK), np.uint32)
    planes = references.words.reshape(height, plane_count(references.bins), plane_words(len(costs)))
    _sum_all(planes, levels, costs.view(np.uint32), turned, parts, codes, tables, sums)
    return sums[:width, :height].T


@kernel
def _sum_all(
    planes: Words,
    levels: Bytes,
    costs: Array,
    turned: Words,
    parts: Bytes,
    codes: Bytes,
    tables: Array,
    sums: Array,
) -> None:
    held = 2 if costs.shape[2] == 1 else 1  # positions in a code
    for first in range(0, len(planes), _STRIP):
        strip = planes[first : first + _STRIP]
        for start in range(0, len(costs), _CHUNK * held):
            count = min(_CHUNK, (64 * planes.shape[2] - start) // held)
            _fill_codes(strip, start, count, held, turned, parts, codes)
            for probe in range(0, len(levels), _PROBES):
                for place in range(min(_PROBES, len(levels) - probe)):
                    _fill_tables(levels[probe + place], costs, start, count, tables[place])
                for block in range(0, len(strip), _LANES):
                    _sum_block(codes, block, tables, count, sums, probe, first + block)


@kernel
def _fill_codes(
    strip: Words, start: int, count: int, held: int, turned: Words, parts: Bytes, codes: Bytes
) -> None:
    """Write `codes[code, reference]` for the positions from `start` on.

    References are put side by side, as words in `turned` and then a byte at a time in `parts`, so
    that the inner loops use vectors.
    """
    height, planes, words = len(strip), strip.shape[1], count * held // 64
    for row in range(height):
        for plane in range(planes):
            for word in range(words):
                turned[plane, word, row] = strip[row, plane, np.uint64(start // 64 + word)]
    # The upper two bits are the next position's, or else the bin's own upper two.
    bits, filled = parts.view(np.uint64), codes.view(np.uint64)
    third, fourth = (0, 1) if held == 2 else (2, 3)
    for byte in range(8 * words):
        for plane in range(planes):
            source, target, shift = turned[plane, byte // 8], parts[plane], np.uint64(byte % 8 * 8)
            for row in range(height):
                target[row] = source[row] >> shift
        for at in range(0, 8, held):
            code = filled[(8 * byte + at) // held]
            bit, upper = np.uint64(at), np.uint64(at + held - 1)
            for eight in range(-(-height // 8)):
                code[eight] = (
                    (bits[0, eight] >> bit & _EACH_BYTE)
                    | (bits[1, eight] >> bit & _EACH_BYTE) << np.uint64(1)
                    | (bits[third, eight] >> upper & _EACH_BYTE) << np.uint64(2)
                    | (bits[fourth, eight] >> upper & _EACH_BYTE) << np.uint64(3)
                )


@kernel
def _fill_tables(levels: Bytes, costs: Array, start: int, count: int, tables: Array) -> None:
    """Write a probe's table for each code, four costs to a number. Padding costs nothing."""
    length = len(levels)
    for code in range(count):
        if costs.shape[2] == 1:
            at = np.uint64(start + 2 * code)
            after = at + np.uint64(1)
            own = costs[at, levels[at], 0] if at < length else 0
            following = costs[after, levels[after], 0] if after < length else 0
            for part in range(4):
                tables[np.uint64(4 * code + part)] = (
                    own + (following >> 8 * part & 0xFF) * 0x01010101
                )
        else:
            at = np.uint64(start + code)
            for part in range(4):
                tables[np.uint64(4 * code + part)] = (
                    costs[at, levels[at], part] if at < length else 0
                )


def _emit_block(
    _typing: Any,
    codes: Any,
    block: Any,
    tables: Any,
    count: Any,
    sums: Any,
    probe: Any,
    reference: Any,
) -> Any:
    """Add one chunk's costs of a block to `sums[probe, reference]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = VectorCode(context, builder)
        codes, block, tables, count, sums, probe, reference = map(
            code.value, signature.args, values
        )
        index, eight = count.type, _PAIRS([8] * _PAIRS.count)
        # Bytes are added in pairs, as 16-bit numbers. The upper ones are also added by themselves.
        totals = [(code.new_total(_PAIRS), code.new_total(_PAIRS)) for _ in range(_PROBES)]
        with cgutils.for_range_slice(builder, index(0), count, index(2)) as (first, _):
            steps = first, code.plus(first, 1)
            read = [
                (code.load(_CODES, codes, at, block), builder.shl(at, index(2))) for at in steps
            ]
            for place, (both, uppers) in enumerate(totals):
                found = [
                    _shuffle(code, builder, code.load(_TABLE, tables, index(place), at), some)
                    for some, at in read
                ]
                added = builder.bitcast(builder.add(*found), _PAIRS)
                code.add(both, added)
                code.add(uppers, builder.lshr(added, eight))
        interleaved = _SUMS([lane // 2 + lane % 2 * _PAIRS.count for lane in range(_LANES)])
        for place, (both, uppers) in enumerate(totals):
            upper, row = builder.load(uppers), code.plus(probe, place)
            lower = builder.sub(builder.load(both), builder.shl(upper, eight))
            gained = builder.zext(builder.shuffle_vector(lower, upper, interleaved), _SUMS)
            before = code.load(_SUMS, sums, row, reference)
            code.store(builder.add(before, gained), sums, row, reference)

    return types.void(codes, block, tables, count, sums, probe, reference), emit


def _shuffle(code: VectorCode, builder: Any, table: Any, codes: Any) -> Any:
    """The entry of a 16-byte table for each of 32 codes."""
    lane = ir.IntType(32)
    if code.has_avx2:
        halves = _SUMS([at % 16 for at in range(_LANES)])
        doubled = builder.shuffle_vector(table, table, halves)
        return code.call("llvm.x86.avx2.pshuf.b", doubled, codes)
    found = codes  # LLVM has no portable shuffle by variables, so it is spelt out
    for at in range(_LANES):
        entry = builder.extract_element(table, builder.extract_element(codes, lane(at)))
        found = builder.insert_element(found, entry, lane(at))
    return found


_sum_block = intrinsic(_emit_block)
