"""The soft score: a probe's real values against stored negative templates.

With z a standardised feature of the probe, the same person's is taken to be Normal(ρz, 1 − ρ²). If
that law has mass p in the negative's bin, the position costs −log(1 − 0.999 p). The score is what
a stranger's template would cost, less what this one does. Where ties make a bin as common as q
among strangers, its cost is counted from −log(1 − 0.999 q).

Costs are rounded to six bits and held as bit planes, so a sum is a few population counts. It is
a whole number, and so the same in any batch.
"""

from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtr

from engine.core.arrays import Array, Bytes, Floats, Integers
from engine.core.jit import kernel
from engine.core.workers import blocks
from engine.methods.encoder import Encoder
from engine.methods.settings import MAX_BINS
from engine.pairwise.packing import PackedTemplates, Words, pack, plane_count, plane_words
from engine.pairwise.popcount import count_ones
from engine.pairwise.scorers import square_tile

_CERTAINTY = 0.999  # keeps a single position from vetoing a match
_COST_BITS = 6
_GROUP = 4  # bins that the kernel takes at once
_LEVELS = 64  # values of z at which costs are tabulated
_REACH = 4.0  # levels cover z from −4 to 4
_FULL_COST_AT = 3.25  # the z at which a typical feature reaches the highest cost
_MAX_PLANES = plane_count(MAX_BINS)
_STRIP = 256
_NONE, _EVERY = np.uint64(0), ~np.uint64(0)
_CACHED_BLOCKS = 4


class _CostTable:
    """`costs[position, level, bin]`, in whole multiples of `step`. Bins are padded to groups.

    `usual[position, level]` is k times what a stranger's negative costs there on average.
    """

    def __init__(self, encoder: Encoder) -> None:
        self._edges = encoder.binning.standardised(encoder.binning.edges).T.astype(np.float64)
        self._correlation = encoder.correlation
        shares = encoder.binning.shares
        self._shares = None if shares is None else shares.T[:, None].astype(np.float64)
        extreme = self._exact(slice(None), np.array([-_FULL_COST_AT, _FULL_COST_AT]))
        highest = 2**_COST_BITS - 1
        self.step = float(np.median(extreme.max(axis=(1, 2)))) / highest
        padded = -(-encoder.bins // _GROUP) * _GROUP
        self.costs = np.zeros((encoder.length, _LEVELS, padded), np.uint8)
        levels = (np.arange(_LEVELS) + 0.5) * (2 * _REACH / _LEVELS) - _REACH
        for part in blocks(encoder.length, 256):
            rounded = np.rint(self._exact(part, levels) / self.step)
            self.costs[part, :, : encoder.bins] = np.minimum(rounded, highest)
        bins = encoder.bins
        weights = 1 if self._shares is None else (1 - self._shares) * bins / (bins - 1)
        self.usual = np.rint((self.costs[..., :bins] * weights).sum(axis=2)).astype(np.uint16)

    def _exact(self, positions: slice, values: Array) -> Array:
        distances = self._edges[positions, None, :] - self._correlation * values[:, None]
        below = ndtr(distances / np.sqrt(1 - self._correlation**2))
        costs: Array = -np.log1p(-_CERTAINTY * np.diff(below, prepend=0.0, append=1.0))
        if self._shares is not None:
            costs += np.log1p(-_CERTAINTY * self._shares[positions])
        # Only differences between a position's bins count, so the cheapest may as well be free.
        costs -= costs.min(axis=2, keepdims=True)
        return costs


# An open gallery makes a scorer for every probe, and must not tabulate each time.
_tables: WeakKeyDictionary[Encoder, _CostTable] = WeakKeyDictionary()


class SoftScorer:
    """Negative references against raw probe embeddings. Unrelated faces score about 0."""

    steps = None
    bounds = None

    def __init__(
        self, encoder: Encoder, negatives: PackedTemplates, probe_embeddings: Floats
    ) -> None:
        if (negatives.length, negatives.bins) != (encoder.length, encoder.bins):
            raise ValueError("the negative templates come from another encoder")
        if encoder not in _tables:
            _tables[encoder] = _CostTable(encoder)
        self._probes = probes = _Probes(encoder, _tables[encoder], probe_embeddings)
        self._step = np.float32(_tables[encoder].step)
        width = plane_words(encoder.length)
        self._negatives = negatives.words.reshape(len(negatives), plane_count(encoder.bins), width)
        self.shape = len(negatives), len(probe_embeddings)
        # Weighing a probe takes as long as a thousand comparisons, so tiles are tall, and the
        # weights of the last few blocks are kept for the tiles that follow.
        side, _ = square_tile(width * probes.padded_bins, 1 << 28)
        self.tile_shape = 4 * side, side // 4
        self._weigh_block = lru_cache(_CACHED_BLOCKS)(
            lambda start, stop: probes.weigh(np.arange(len(probe_embeddings))[start:stop])
        )

    def tile(self, references: slice, probes: slice) -> Floats:
        weights, expected = self._weigh_block(probes.start, probes.stop)
        return self._score(self._negatives[references], weights, expected)

    def pairs(self, references: Integers, probes: Integers) -> Floats:
        scores = np.empty(len(probes), np.float32)
        order = np.argsort(probes, kind="stable")
        rows, starts = np.unique(probes[order], return_index=True)
        pairs_of = np.split(order, starts[1:])
        for part in blocks(len(rows), self.tile_shape[1]):
            weights, expected = self._probes.weigh(rows[part])
            for place, chosen in enumerate(pairs_of[part]):
                one, negatives = slice(place, place + 1), self._negatives[references[chosen]]
                scores[chosen] = self._score(negatives, weights[one], expected[one])[:, 0]
        return scores

    def _score(self, negatives: Words, weights: Words, expected: Floats) -> Floats:
        scores = np.empty((len(negatives), len(weights)), np.float32)
        # Spare columns, since rows a power of two apart would evict each other from the cache.
        columns = min(_STRIP, len(negatives)) + 8
        strip = np.zeros((negatives.shape[2], _MAX_PLANES, columns), np.uint64)
        _sum_costs(negatives, weights, strip, np.zeros(columns, np.uint64), scores)
        np.subtract(expected, scores, out=scores)
        scores *= self._step
        return scores


class _Probes:
    def __init__(self, encoder: Encoder, table: _CostTable, embeddings: Floats) -> None:
        self._encoder, self._table, self._embeddings = encoder, table, embeddings
        self.padded_bins = table.costs.shape[2]

    def weigh(self, rows: Integers) -> tuple[Words, Floats]:
        """Costs as [probe, bin, bit, word], and each probe's cost for a stranger's template."""
        encoder, table, length = self._encoder, self._table, self._encoder.length
        shape = (len(rows), self.padded_bins, _COST_BITS, plane_words(length))
        weights, totals = np.empty(shape, np.uint64), np.zeros(len(rows), np.int64)
        for part in blocks(len(rows), max(1, encoder.block_rows // self.padded_bins)):
            values = encoder.standardised(self._embeddings[rows[part]])
            levels = np.clip((values + _REACH) * (_LEVELS / 2 / _REACH), 0, _LEVELS - 1)
            costs = np.empty((len(values), self.padded_bins, length), np.uint8)
            _look_up(levels.astype(np.uint8), table.costs, table.usual, costs, totals[part])
            packed = pack(costs.reshape(-1, length), 2**_COST_BITS)
            weights[part] = packed.words.reshape(-1, *shape[1:])
        return weights, (totals / encoder.bins).astype(np.float32)


@kernel
def _look_up(levels: Bytes, table: Bytes, usual: Array, costs: Bytes, totals: Array) -> None:
    for probe in range(levels.shape[0]):
        total = 0
        for position in range(levels.shape[1]):
            total += usual[position, levels[probe, position]]
        for group in range(table.shape[2] // _GROUP):
            for position in range(levels.shape[1]):
                for member in range(_GROUP):
                    cost = table[position, levels[probe, position], _GROUP * group + member]
                    costs[probe, _GROUP * group + member, position] = cost
        totals[probe] = total


@kernel
def _cost_planes(weights: Words, probe: int, bin_: int, word: int) -> tuple[np.uint64, ...]:
    """One word of each bit of a bin's costs, as a tuple, which stays in registers."""
    return (
        weights[probe, bin_, 0, word],
        weights[probe, bin_, 1, word],
        weights[probe, bin_, 2, word],
        weights[probe, bin_, 3, word],
        weights[probe, bin_, 4, word],
        weights[probe, bin_, 5, word],
    )


@kernel
def _sum_costs(
    negatives: Words, weights: Words, strip: Words, totals: Words, costs: Floats
) -> None:
    """Each probe's costs for each reference's bins, summed over positions.

    References are taken a strip at a time, side by side, so that the innermost loop uses vectors.
    """
    for start in range(0, len(negatives), _STRIP):
        count = _fill_strip(negatives, start, strip)
        for probe in range(len(weights)):
            for group in range(weights.shape[1] // _GROUP):
                third, fourth = _EVERY if group & 1 else _NONE, _EVERY if group & 2 else _NONE
                for word in range(len(strip)):
                    a = _cost_planes(weights, probe, _GROUP * group, word)
                    b = _cost_planes(weights, probe, _GROUP * group + 1, word)
                    c = _cost_planes(weights, probe, _GROUP * group + 2, word)
                    d = _cost_planes(weights, probe, _GROUP * group + 3, word)
                    for at in range(count):
                        low, high = strip[word, 0, at], strip[word, 1, at]
                        inside = ~(strip[word, 2, at] ^ third | strip[word, 3, at] ^ fourth)
                        in_a, in_b = inside & ~high & ~low, inside & ~high & low
                        in_c, in_d = inside & high & ~low, inside & high & low
                        total = totals[at]
                        for bit in range(_COST_BITS):
                            chosen = in_a & a[bit] | in_b & b[bit] | in_c & c[bit] | in_d & d[bit]
                            total += count_ones(chosen) << np.uint64(bit)
                        totals[at] = total
            for at in range(count):
                costs[start + at, probe] = totals[at]
                totals[at] = 0


@kernel
def _fill_strip(negatives: Words, start: int, strip: Words) -> int:
    """Copy references from `start` on into `strip[word, plane, reference]`; return how many."""
    left = len(negatives) - start
    count = left if left < _STRIP else _STRIP
    for at in range(count):
        for plane in range(negatives.shape[1]):
            for word in range(negatives.shape[2]):
                strip[word, plane, at] = negatives[start + at, plane, word]
    return count
