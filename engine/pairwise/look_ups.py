"""The kernel that sums a small cost for each position of a template, by byte shuffles.

A *code* of four bits holds a reference's bin at one position, or at two if there are at most four
bins. A probe has a table of 16 costs for each code, in which one instruction looks up
32 references, or 64 with AVX-512.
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
from engine.pairwise.vector_code import VectorCode, aligned_zeros

MAX_COST = 63
"""Four costs add up within a byte."""
# A block of so many references and probes keeps its sums in registers; with AVX-512, a longer one.
_LANES, MAX_LANES, _PROBES = 32, 128, 4
# A chunk of codes has sums that fit 16 bits, and its tables and strip stay in the cache.
_CHUNK, _STRIP = 256, 1024
_TABLE = ir.VectorType(ir.IntType(8), 16)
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
    strip = min(_STRIP, height + -height % MAX_LANES)
    # Spare columns, since rows a power of two apart would evict each other from the cache.
    sums = np.zeros((width + -width % _PROBES, height + -height % MAX_LANES + 16), np.int32)
    turned = np.empty((4, _CHUNK // 32, strip + 8), np.uint64)
    parts, codes = (aligned_zeros((rows, strip + 64), np.uint8) for rows in (4, _CHUNK))
    tables = aligned_zeros((_PROBES + 1, 4 * _CHUNK), np.uint32)  # and a row to work in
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
                    chunk = levels[probe + place, start : start + count * held]
                    _gather(chunk, costs[start:], tables[-1 if held == 2 else place])
                    if held == 2:
                        _pair_up(tables[-1], tables[place])
                block = 0
                while block < len(strip):
                    block = _sum_block(codes, block, tables, count, sums, probe, first + block)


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
def _gather(levels: Bytes, costs: Array, found: Array) -> None:
    """Write each position's costs at its level, four to a number. Padding costs nothing."""
    if costs.shape[2] == 1:
        for at in range(len(levels)):
            found[at] = costs[at, levels[at], 0]
    else:
        for at in range(len(levels)):
            for part in range(4):
                found[4 * at + part] = costs[at, levels[at], part]
    found[len(levels) * costs.shape[2] : _CHUNK * min(4, 2 * costs.shape[2])] = 0


@kernel
def _pair_up(costs: Array, tables: Array) -> None:
    """Write the 16 sums of a cost of one position and a cost of the next."""
    for code in range(_CHUNK):
        own, following = costs[2 * code], costs[2 * code + 1]
        for part in range(4):
            tables[4 * code + part] = own + (following >> 8 * part & 0xFF) * 0x01010101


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
    """Add one chunk's costs of a block to `sums[probe, reference]`, and return the next block."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = VectorCode(context, builder)
        codes, block, tables, count, sums, probe, reference = map(
            code.value, signature.args, values
        )
        lanes = MAX_LANES if code.has_avx512 else _LANES
        single, pairs, wide = (
            ir.VectorType(ir.IntType(bits), size)
            for bits, size in ((8, lanes), (16, lanes // 2), (32, lanes))
        )
        index, eight = count.type, pairs(8)
        # Bytes are added in pairs, as 16-bit numbers. The upper ones are also added by themselves.
        totals = [(code.new_total(pairs), code.new_total(pairs)) for _ in range(_PROBES)]
        with cgutils.for_range_slice(builder, index(0), count, index(2)) as (first, _):
            steps = first, code.plus(first, 1)
            read = [
                (code.load(single, codes, at, block), builder.shl(at, index(2))) for at in steps
            ]
            for place, (both, uppers) in enumerate(totals):
                found = [
                    _shuffle(code, builder, code.load(_TABLE, tables, index(place), at), some)
                    for some, at in read
                ]
                added = builder.bitcast(builder.add(*found), pairs)
                code.add(both, added)
                code.add(uppers, builder.lshr(added, eight))
        interleaved = wide([lane // 2 + lane % 2 * pairs.count for lane in range(lanes)])
        for place, (both, uppers) in enumerate(totals):
            upper, row = builder.load(uppers), code.plus(probe, place)
            lower = builder.sub(builder.load(both), builder.shl(upper, eight))
            gained = builder.zext(builder.shuffle_vector(lower, upper, interleaved), wide)
            before = code.load(wide, sums, row, reference)
            code.store(builder.add(before, gained), sums, row, reference)
        return code.plus(block, lanes)

    return types.int64(codes, block, tables, count, sums, probe, reference), emit


def _shuffle(code: VectorCode, builder: Any, table: Any, codes: Any) -> Any:
    """The entry of a 16-byte table for each of the codes."""
    lane, lanes = ir.IntType(32), codes.type.count
    if code.has_avx2:
        again = ir.VectorType(lane, lanes)([at % 16 for at in range(lanes)])
        tables = builder.shuffle_vector(table, table, again)
        if code.has_avx512:
            return code.by_halves("llvm.x86.avx512.pshuf.b.512", codes.type, tables, codes)
        return code.call("llvm.x86.avx2.pshuf.b", tables, codes)
    found = codes  # LLVM has no portable shuffle by variables, so it is spelt out
    for at in range(lanes):
        entry = builder.extract_element(table, builder.extract_element(codes, lane(at)))
        found = builder.insert_element(found, entry, lane(at))
    return found


_sum_block = intrinsic(_emit_block)
