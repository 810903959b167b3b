"""The soft score: a probe's real values against stored negative templates.

With z a standardised feature of the probe, the same person's is taken to be Normal(ρz, 1 − ρ²). If
that law has mass p in the negative's bin, the position costs −log(1 − 0.999 p). The score is what
a stranger's template would cost, less what this one does. Where ties make a bin as common as q
among strangers, its cost is counted from −log(1 − 0.999 q).

Costs are rounded to six bits, so their sum is a whole number, and the same in any batch.
"""

from functools import lru_cache, partial
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtr

from engine.core.arrays import Array, Bytes, Floats, Integers
from engine.core.jit import kernel
from engine.core.workers import blocks
from engine.methods.encoder import Encoder
from engine.pairwise.look_ups import MAX_COST, MAX_LANES, padded_bins, summed_costs
from engine.pairwise.packing import PackedTemplates, unpack
from engine.pairwise.scorers import square_tile

_CERTAINTY = 0.999  # keeps a single position from vetoing a match
_LEVELS = 64  # values of z at which costs are tabulated
_REACH = 4.0  # levels cover z from −4 to 4
_FULL_COST_AT = 3.25  # the z at which a typical feature reaches the highest cost
_CACHED_BLOCKS = 8
_FEW_REFERENCES = 6  # of one probe, are looked up sooner one by one than by shuffles


class _CostTable:
    """`costs[position, level, bin]`, in whole multiples of `step`.

    `usual[position, level]` is k times what a stranger's negative costs there on average.
    """

    def __init__(self, encoder: Encoder) -> None:
        self._edges = encoder.binning.standardised(encoder.binning.edges).T.astype(np.float64)
        self._correlation = encoder.correlation
        shares = encoder.binning.shares
        self._shares = None if shares is None else shares.T[:, None].astype(np.float64)
        extreme = self._exact(slice(None), np.array([-_FULL_COST_AT, _FULL_COST_AT]))
        self.step = float(np.median(extreme.max(axis=(1, 2)))) / MAX_COST
        self.costs = np.zeros((encoder.length, _LEVELS, padded_bins(encoder.bins)), np.uint8)
        levels = (np.arange(_LEVELS) + 0.5) * (2 * _REACH / _LEVELS) - _REACH
        for part in blocks(encoder.length, 256):
            rounded = np.rint(self._exact(part, levels) / self.step)
            self.costs[part, :, : encoder.bins] = np.minimum(rounded, MAX_COST)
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
        self._table, self._negatives = _tables[encoder], negatives
        self._level = level = partial(_levels, encoder, self._table, probe_embeddings)
        self.shape = len(negatives), len(probe_embeddings)
        # Encoding a probe takes as long as a thousand comparisons, so tiles are tall, and the
        # levels of the last few blocks are kept for the tiles that follow.
        side, _ = square_tile(encoder.length * self._table.costs.shape[2], 1 << 34)
        side += -side % MAX_LANES
        self.tile_shape = 4 * side, side // 4
        self._level_block = lru_cache(_CACHED_BLOCKS)(
            lambda start, stop: level(np.arange(len(probe_embeddings))[start:stop])
        )

    def tile(self, references: slice, probes: slice) -> Floats:
        levels, expected = self._level_block(probes.start, probes.stop)
        sums = summed_costs(self._negatives.subset(references), levels, self._table.costs)
        return self._score(sums, expected)

    def pairs(self, references: Integers, probes: Integers) -> Floats:
        scores = np.empty(len(probes), np.float32)
        order = np.argsort(probes, kind="stable")
        rows, starts = np.unique(probes[order], return_index=True)
        starts = np.append(starts, len(order))
        for part in blocks(len(rows), self.tile_shape[1]):
            levels, expected = self._level(rows[part])
            bounds = starts[part.start : part.stop + 1]
            chosen, counts = order[bounds[0] : bounds[-1]], np.diff(bounds)
            sums = self._paired_costs(self._negatives.subset(references[chosen]), levels, counts)
            scores[chosen] = self._score(sums, expected.repeat(counts))
        return scores

    def _paired_costs(self, negatives: PackedTemplates, levels: Bytes, counts: Integers) -> Array:
        """The cost of each negative for its probe. Each probe in turn has `counts` of them."""
        sums, stops = np.empty(len(negatives), np.int32), np.cumsum(counts)
        for probe in np.flatnonzero(counts > _FEW_REFERENCES):
            own = slice(stops[probe] - counts[probe], stops[probe])
            sums[own] = summed_costs(
                negatives.subset(own), levels[None, probe], self._table.costs
            ).T
        probes = np.arange(len(counts)).repeat(counts)
        few = np.flatnonzero(counts[probes] <= _FEW_REFERENCES)
        _add_up(self._table.costs, levels, probes, unpack(negatives.subset(few)), few, sums)
        return sums

    def _score(self, sums: Array, expected: Floats) -> Floats:
        scores = np.ascontiguousarray(sums, np.float32)
        np.subtract(expected, scores, out=scores)
        scores *= np.float32(self._table.step)
        return scores


def _levels(
    encoder: Encoder, table: _CostTable, embeddings: Floats, rows: Integers
) -> tuple[Bytes, Floats]:
    """The probes' levels as [probe, position], and each one's cost for a stranger's template."""
    levels, totals = np.empty((len(rows), encoder.length), np.uint8), np.empty(len(rows), np.int64)
    for part in blocks(len(rows), max(1, encoder.block_rows // 8)):
        _look_up(
            encoder.standardised(embeddings[rows[part]]), table.usual, levels[part], totals[part]
        )
    return levels, (totals / encoder.bins).astype(np.float32)


@kernel
def _look_up(values: Floats, usual: Array, levels: Bytes, totals: Array) -> None:
    reach, scale = np.float32(_REACH), np.float32(_LEVELS / 2 / _REACH)
    for probe in range(len(values)):
        for position in range(values.shape[1]):
            level = (values[probe, position] + reach) * scale
            levels[probe, position] = np.int32(
                min(max(level, np.float32(0)), np.float32(_LEVELS - 1))
            )
        total = 0
        for position in range(values.shape[1]):
            total += usual[position, levels[probe, position]]
        totals[probe] = total


@kernel
def _add_up(
    costs: Bytes, levels: Bytes, probes: Integers, bins: Bytes, pairs: Integers, sums: Array
) -> None:
    """Sum the costs of some `pairs`, each of which has a row of `bins`."""
    for row in range(len(pairs)):
        probe, total = probes[pairs[row]], 0
        for position in range(bins.shape[1]):
            total += costs[position, levels[probe, position], bins[row, position]]
        sums[pairs[row]] = total
