"""The soft score: a probe's real values against stored negative templates.

With z a standardised feature of the probe, the same person's is taken to be Normal(ρz, 1 − ρ²). If
that law has mass p in the negative's bin, the position costs −log(1 − 0.999 p). The score is what
a random template would cost, less what this one does.

Costs are rounded to five bits and held as bit planes, so a sum is a few population counts. It is
a whole number, and so the same in any batch.
"""

from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtr

from engine.arrays import Array, Bytes, Floats, Integers
from engine.jit import kernel
from engine.pairwise.packing import PackedTemplates, Words, pack, plane_count, plane_words
from engine.pairwise.popcount import _ones
from engine.pairwise.scorers import square_tile
from engine.templates.encoder import Encoder
from engine.workers import blocks

_CERTAINTY = 0.999  # keeps a single position from vetoing a match
_COST_BITS = 5
_GROUP = 4  # bins that the kernel takes at once: those that two bit planes tell apart
_LEVELS = 64  # values of z at which costs are tabulated
_REACH = 4.0  # levels cover z from −4 to 4
_FULL_COST_AT = 2.5  # the z at which a typical feature reaches the highest five-bit cost
_CACHED_BLOCKS = 4


class _CostTable:
    """`costs[position, level, bin]`, in whole multiples of `step`. Bins are padded to groups."""

    def __init__(self, encoder: Encoder) -> None:
        self._edges = encoder.binning.standardised(encoder.binning.edges).T.astype(np.float64)
        self._correlation = encoder.correlation
        extreme = self._exact(slice(None), np.array([-_FULL_COST_AT, _FULL_COST_AT]))
        highest = 2**_COST_BITS - 1
        self.step = float(np.median(extreme.max(axis=(1, 2)))) / highest
        padded = -(-encoder.bins // _GROUP) * _GROUP
        self.costs = np.zeros((encoder.length, _LEVELS, padded), np.uint8)
        levels = (np.arange(_LEVELS) + 0.5) * (2 * _REACH / _LEVELS) - _REACH
        for part in blocks(encoder.length, 256):
            rounded = np.rint(self._exact(part, levels) / self.step)
            self.costs[part, :, : encoder.bins] = np.minimum(rounded, highest)

    def _exact(self, positions: slice, values: Array) -> Array:
        distances = self._edges[positions, None, :] - self._correlation * values[:, None]
        below = ndtr(distances / np.sqrt(1 - self._correlation**2))
        costs: Array = -np.log1p(-_CERTAINTY * np.diff(below, prepend=0.0, append=1.0))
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
        negatives = self._negatives[references]
        costs = np.empty((len(negatives), len(weights)), np.float32)
        _all_costs(negatives, weights, costs)
        return self._probes.scores(expected, costs)

    def pairs(self, references: Integers, probes: Integers) -> Floats:
        scores = np.empty(len(probes), np.float32)
        order = np.argsort(probes, kind="stable")
        for part in blocks(len(order), self.tile_shape[1]):
            chosen = order[part]
            rows, places = np.unique(probes[chosen], return_inverse=True)
            weights, expected = self._probes.weigh(rows)
            costs = np.empty(len(chosen), np.float32)
            _paired_costs(self._negatives[references[chosen]], weights, places, costs)
            scores[chosen] = self._probes.scores(expected[places], costs)
        return scores


class _Probes:
    def __init__(self, encoder: Encoder, table: _CostTable, embeddings: Floats) -> None:
        self._encoder, self._table, self._embeddings = encoder, table, embeddings
        self.padded_bins = table.costs.shape[2]

    def weigh(self, rows: Integers) -> tuple[Words, Floats]:
        """Costs as [probe, bin, bit, word], and each probe's cost for a random template."""
        encoder, length = self._encoder, self._encoder.length
        shape = (len(rows), self.padded_bins, _COST_BITS, plane_words(length))
        weights, totals = np.empty(shape, np.uint64), np.zeros(len(rows), np.int64)
        for part in blocks(len(rows), max(1, encoder.block_rows // self.padded_bins)):
            values = encoder.binning.standardised(encoder.features(self._embeddings[rows[part]]))
            levels = np.clip((values + _REACH) * (_LEVELS / 2 / _REACH), 0, _LEVELS - 1)
            costs = np.empty((len(values), self.padded_bins, length), np.uint8)
            _look_up(levels.astype(np.uint8), self._table.costs, costs, totals[part])
            packed = pack(costs.reshape(-1, length), 2**_COST_BITS)
            weights[part] = packed.words.reshape(-1, *shape[1:])
        return weights, (totals / encoder.bins).astype(np.float32)

    def scores(self, expected: Floats, costs: Floats) -> Floats:
        """Overwrites `costs`."""
        np.subtract(expected, costs, out=costs)
        costs *= np.float32(self._table.step)
        return costs


@kernel
def _look_up(levels: Bytes, table: Bytes, costs: Bytes, totals: Array) -> None:
    for probe in range(levels.shape[0]):
        total = 0
        for bin_ in range(table.shape[2]):
            for position in range(levels.shape[1]):
                cost = table[position, levels[probe, position], bin_]
                costs[probe, bin_, position] = cost
                total += cost
        totals[probe] = total


@kernel
def _cost(negatives: Words, reference: int, weights: Words, probe: int) -> int:
    """The sum over positions of the probe's cost for the reference's bin."""
    planes, width = negatives.shape[1:]
    none, every = np.uint64(0), ~np.uint64(0)
    third, fourth = min(2, planes - 1), min(3, planes - 1)
    has_third, has_fourth = every if planes > 2 else none, every if planes > 3 else none
    total = np.uint64(0)
    for group in range(weights.shape[1] // _GROUP):
        first = _GROUP * group
        third_bit, fourth_bit = every if group & 1 else none, every if group & 2 else none
        for word in range(width):
            low, high = negatives[reference, 0, word], negatives[reference, 1, word]
            outside = (negatives[reference, third, word] ^ third_bit) & has_third
            outside |= (negatives[reference, fourth, word] ^ fourth_bit) & has_fourth
            for bit in range(_COST_BITS):
                lower = ~low & weights[probe, first, bit, word]
                lower |= low & weights[probe, first + 1, bit, word]
                upper = ~low & weights[probe, first + 2, bit, word]
                upper |= low & weights[probe, first + 3, bit, word]
                total += _ones(((~high & lower) | (high & upper)) & ~outside) << np.uint64(bit)
    return int(total)


@kernel
def _all_costs(negatives: Words, weights: Words, costs: Floats) -> None:
    # A strip of references stays in cache while every probe passes over it.
    for start in range(0, len(negatives), 128):
        for probe in range(len(weights)):
            for reference in range(start, min(start + 128, len(negatives))):
                costs[reference, probe] = _cost(negatives, reference, weights, probe)


@kernel
def _paired_costs(negatives: Words, weights: Words, probes: Array, costs: Floats) -> None:
    for pair in range(len(negatives)):
        costs[pair] = _cost(negatives, pair, weights, probes[pair])
