"""Where each enlarged feature is cut into bins: at its fitted quantiles, or at those of theory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from engine.arrays import Bytes, Doubles, Floats
from engine.jit import kernel
from engine.progress import Progress
from engine.workers import blocks, run_all

_BLOCK_FEATURES = 128


@dataclass(frozen=True, eq=False)
class Binning:
    """A value's bin is the number of its feature's edges at or below it.

    Standardising keeps the order of values, so edges stay in the features' own units; `mean` and
    `spread` serve the soft score alone.
    """

    edges: Floats  # (k − 1) × L, rising down each column
    mean: Floats
    spread: Floats
    collapsed: int = 0  # features whose ties leave a bin with no width

    def assign(self, features: Floats) -> Bytes:
        bins = np.zeros(features.shape, np.uint8)
        _count_edges(features, self.edges, bins)
        return bins

    def standardised(self, features: Floats) -> Floats:
        return (features - self.mean) / self.spread


def normal_binning(length: int, bins: int, spread: float) -> Binning:
    """The same edges for every feature, from a centred normal law. They depend on nobody."""
    quantiles = [NormalDist(0, spread).inv_cdf(step / bins) for step in range(1, bins)]
    edges = np.repeat(np.array(quantiles, np.float32)[:, None], length, axis=1)
    return Binning(edges, np.zeros(length, np.float32), np.full(length, spread, np.float32))


def fit_binning(
    features: Callable[[slice], Floats], length: int, bins: int, progress: Progress
) -> Binning:
    """`features(positions)` makes a new positions × samples array; few are held at once."""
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
    values.sort(axis=1)
    last = values.shape[1] - 1
    below, remainder = np.divmod(np.arange(bins + 1) * last, bins)
    low = values[:, below].astype(np.float64)
    quantiles = low + (values[:, np.minimum(below + 1, last)] - low) * (remainder / bins)
    # Evenly spaced order statistics give the moments well enough, at a fraction of the cost.
    stride = 1 + last // 2048
    spaced = values[:, stride // 2 :: stride].astype(np.float64)
    spread = spaced.std(axis=1).astype(np.float32)
    return Binning(
        _rounded_up(quantiles[:, 1:-1].T),
        spaced.mean(axis=1).astype(np.float32),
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
