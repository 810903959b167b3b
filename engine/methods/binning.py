"""Where each enlarged feature is cut into bins: at its fitted quantiles, or at those of theory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from engine.core.arrays import Array, Bytes, Doubles, Floats
from engine.core.jit import kernel
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all

_BLOCK_FEATURES = 256
_BUCKETS = 2048
_OUT_OF_REACH = 8  # spreads below the lowest value


@dataclass(frozen=True, eq=False)
class Binning:
    """The edges that cut features into bins. A value's bin counts the edges at or below it.

    Standardising keeps the order of values, so edges stay in the features' own units; `mean` and
    `spread` serve the soft score alone.
    """

    edges: Floats  # (k − 1) × L, rising down each column
    mean: Floats
    spread: Floats
    collapsed: int = 0  # features whose ties leave a bin with no width
    shares: Floats | None = None  # k × L: how common each bin is, where ties make them unequal

    def assign(self, features: Floats) -> Bytes:
        bins = np.zeros(features.shape, np.uint8)
        _count_edges(features, self.edges, bins)
        return bins

    def standardised(self, features: Floats) -> Floats:
        return (features - self.mean) / self.spread


def normal_binning(mean: Floats, spread: float, bins: int) -> Binning:
    """The edges of a normal law around each feature's `mean`, with one spread for all."""
    quantiles = [NormalDist(0, spread).inv_cdf(step / bins) for step in range(1, bins)]
    edges = np.array(quantiles, np.float32)[:, None] + mean
    return Binning(edges, mean, np.full(len(mean), spread, np.float32))


def between_ties(binning: Binning, features: Floats) -> Binning:
    """Move each edge that lies on a tied value into the gap below it. No row changes its bin.

    The soft score takes a value on an edge to fit both sides, so ±1 would tell it nothing.
    """
    edges = binning.edges.copy()
    for edge in edges:
        tied = np.flatnonzero(np.count_nonzero(features == edge, axis=0) > 1)
        values, on = features[:, tied], edge[tied]
        nothing_below = on - 2 * _OUT_OF_REACH * binning.spread[tied]
        below = values.max(axis=0, where=values < on, initial=-np.inf)
        middle = (on.astype(np.float64) + np.where(below > -np.inf, below, nothing_below)) / 2
        edge[tied] = _rounded_up(middle)
    if np.array_equal(edges, binning.edges):
        return binning
    bins = binning.assign(features)
    shares = [np.mean(bins == one, axis=0) for one in range(len(edges) + 1)]
    return replace(binning, edges=edges, shares=np.array(shares, np.float32))


def fit_binning(
    features: Callable[[slice], Floats], length: int, bins: int, progress: Progress
) -> Binning:
    """Cut each of `length` features into `bins` at its quantiles.

    `features(positions)` makes a new positions × samples array; few are held at once.
    """
    parts = run_all(
        lambda positions: _fit_block(features(positions), bins),
        blocks(length, _BLOCK_FEATURES),
        progress,
    )
    return Binning(
        np.concatenate([part.edges for part in parts], axis=1),
        np.concatenate([part.mean for part in parts]),
        np.concatenate([part.spread for part in parts]),
        sum(part.collapsed for part in parts),
    )


def _fit_block(values: Floats, bins: int) -> Binning:
    """Bin a block of features, overwriting `values`. Only those near a quantile are sorted."""
    last = values.shape[1] - 1
    below, remainder = np.divmod(np.arange(bins + 1) * last, bins)
    wanted = np.stack([below, np.minimum(below + 1, last)])
    ranks, places = np.unique(wanted, return_inverse=True)
    kept_ranks, moments = np.empty((len(values), len(ranks)), np.int64), np.empty((2, len(values)))
    limits = np.array([values.min(axis=1), values.max(axis=1)], np.float64)
    scratch = np.empty(values.shape[1], np.uint16), np.empty(_BUCKETS + 1, np.int32)
    most = _keep_near(values, limits, ranks, kept_ranks, moments, *scratch)
    kept = np.sort(values[:, :most], axis=1)
    ranked = np.take_along_axis(kept, kept_ranks, axis=1).astype(np.float64)
    low, high = ranked[:, places[0]], ranked[:, places[1]]
    quantiles = low + (high - low) * (remainder / bins)
    mean, spread = moments[0].astype(np.float32), np.sqrt(moments[1].clip(0)).astype(np.float32)
    return Binning(
        _rounded_up(quantiles[:, 1:-1].T),
        mean,
        np.where(spread > 0, spread, np.float32(1)),
        int(np.count_nonzero((np.diff(quantiles) == 0).any(axis=1))),
    )


def _rounded_up(edges: Doubles) -> Floats:
    """The float32 edges that sort float32 values exactly as `edges` do."""
    nearest = np.ascontiguousarray(edges, np.float32)
    return np.where(nearest < edges, np.nextafter(nearest, np.float32(np.inf)), nearest)


@kernel
def _count_edges(features: Floats, edges: Floats, bins: Bytes) -> None:
    for row in range(features.shape[0]):
        for edge in range(edges.shape[0]):
            for position in range(features.shape[1]):
                bins[row, position] += features[row, position] >= edges[edge, position]


@kernel
def _keep_near(
    values: Floats,
    limits: Doubles,
    ranks: Array,
    kept_ranks: Array,
    moments: Doubles,
    buckets: Array,
    counts: Array,
) -> int:
    """Move each row's values in the histogram buckets of the rising `ranks` to its front.

    Also finds what those ranks are among the kept values, and the row's mean and variance.
    Returns the most that any row kept; rows that kept fewer are padded with infinity.
    """
    samples, most = values.shape[1], 0
    for row in range(len(values)):
        lowest, span = limits[0, row], limits[1, row] - limits[0, row]
        scale = _BUCKETS / span if span > 0 else 0.0
        for sample in range(samples):
            buckets[sample] = np.int32((values[row, sample] - lowest) * scale)
        counts[:] = 0
        total = squares = 0.0
        for sample in range(samples):
            counts[buckets[sample]] += 1
            total += values[row, sample] - lowest
            squares += (values[row, sample] - lowest) ** 2
        moments[0, row] = lowest + total / samples
        moments[1, row] = squares / samples - (total / samples) ** 2
        _clear_unwanted(counts, ranks, kept_ranks[row])
        kept = 0
        for sample in range(samples):
            if counts[buckets[sample]]:
                values[row, kept] = values[row, sample]
                kept += 1
        values[row, kept:] = np.inf
        most = kept if kept > most else most
    return most


@kernel
def _clear_unwanted(counts: Array, ranks: Array, kept_ranks: Array) -> None:
    seen = dropped = found = 0
    for bucket in range(len(counts)):
        seen += counts[bucket]
        if found == len(ranks) or ranks[found] >= seen:
            dropped += counts[bucket]
            counts[bucket] = 0
        while found < len(ranks) and ranks[found] < seen:
            kept_ranks[found] = ranks[found] - dropped
            found += 1
