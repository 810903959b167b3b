"""Genuine and impostor scores in bins for display."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Array, Doubles
from engine.verification.curve import ErrorCurve

_FEWEST_BINS, _MOST_BINS = 40, 160
_MOST_LEVELS = 100_000
LARGEST_DRAWN = 1e30  # beyond lie only stand-ins for "no match", such as the lowest float


@dataclass(frozen=True, eq=False)
class ScoreHistogram:
    """Counts in bins of equal width. A bin includes its lower edge."""

    edges: Doubles
    genuine: Array
    impostor: Array


def score_histogram(curve: ErrorCurve, steps: float | None = None) -> ScoreHistogram:
    """Scores that move in steps get the same number of steps in every bin, and so show no comb."""
    scores = curve.thresholds[:-1] if len(curve.thresholds) > 1 else curve.thresholds
    drawn = np.searchsorted(scores, [-LARGEST_DRAWN, LARGEST_DRAWN])
    scores = scores[drawn[0] : drawn[1]] if drawn[0] < drawn[1] else np.zeros(1)
    step = 1 / steps if steps else _common_step(scores)
    low, high = float(scores[0]), float(scores[-1])
    pairs = min(curve.genuine, curve.impostor) or max(curve.genuine, curve.impostor)
    most = min(_MOST_BINS, max(_FEWEST_BINS, 3 * math.isqrt(pairs)))
    edges = _stepped_edges(low, high, step, most) if step else _binary_edges(low, high, most)
    places = np.searchsorted(curve.thresholds[:-1], edges)
    places[[0, -1]] = 0, len(curve.thresholds) - 1  # the outer bins take what lies beyond
    below = curve.subset(places)
    return ScoreHistogram(edges, np.diff(below.false_non_matches), -np.diff(below.false_matches))


def _common_step(scores: Doubles) -> float | None:
    """The spacing of scores that lie on a grid, such as whole numbers."""
    if not 1 < len(scores) <= _MOST_LEVELS:
        return None
    span = scores[-1] - scores[0]
    gap = np.diff(scores).min()
    if span > _MOST_LEVELS * gap:
        return None
    step = float(span / round(span / gap))
    places = (scores - scores[0]) / step
    return step if np.abs(places - places.round()).max() < 0.01 else None


def _stepped_edges(low: float, high: float, step: float, most: int) -> Doubles:
    levels = round((high - low) / step) + 1
    per_bin = math.ceil(levels / most)
    return low + step * (per_bin * np.arange(math.ceil(levels / per_bin) + 1) - 0.5)


def _binary_edges(low: float, high: float, most: int) -> Doubles:
    """Multiples of a power of two, which are also edges of the bins in which pairs are counted."""
    span = max(high - low, 1e-6 * max(abs(low), abs(high)))
    span = span if span > 1e-300 else 1.0
    width = 2.0 ** math.ceil(math.log2(span / most))
    return width * np.arange(math.floor(low / width), math.floor(high / width) + 2, dtype=float)
