"""The figures and the histogram of one set of comparisons.

To choose a threshold on some scores and measure at it on others, use `ErrorCurve` directly.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.core.arrays import Array, Doubles, Integers
from engine.metrics.curve import ErrorCurve, OperatingPoint

_MIN_BINS, _MAX_BINS = 40, 160
_MAX_LEVELS = 100_000
MAX_DRAWN = 1e30  # beyond lie only stand-ins for "no match", such as the lowest float
FMR_TARGETS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
MIN_GENUINE = 30
_POINTS_PER_SCALE = 300
Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class ScoreHistogram:
    """Counts in bins of equal width. A bin includes its lower edge."""

    edges: Doubles
    genuine: Array
    impostor: Array


def score_histogram(curve: ErrorCurve, steps: float | None = None) -> ScoreHistogram:
    """Bin a curve's scores for display. Stepped scores get as many steps in every bin."""
    scores = curve.thresholds[:-1] if len(curve.thresholds) > 1 else curve.thresholds
    drawn = np.searchsorted(scores, [-MAX_DRAWN, MAX_DRAWN])
    scores = scores[drawn[0] : drawn[1]] if drawn[0] < drawn[1] else np.zeros(1)
    step = 1 / steps if steps else _common_step(scores)
    low, high = float(scores[0]), float(scores[-1])
    pairs = min(curve.genuine, curve.impostor) or max(curve.genuine, curve.impostor)
    most = min(_MAX_BINS, max(_MIN_BINS, 3 * math.isqrt(pairs)))
    edges = _stepped_edges(low, high, step, most) if step else _binary_edges(low, high, most)
    places = np.searchsorted(curve.thresholds[:-1], edges)
    places[[0, -1]] = 0, len(curve.thresholds) - 1  # the outer bins take what lies beyond
    below = curve.subset(places)
    return ScoreHistogram(edges, np.diff(below.false_non_matches), -np.diff(below.false_matches))


def _common_step(scores: Doubles) -> float | None:
    """The spacing of scores that lie on a grid, such as whole numbers."""
    if not 1 < len(scores) <= _MAX_LEVELS:
        return None
    span = scores[-1] - scores[0]
    gap = np.diff(scores).min()
    if span > _MAX_LEVELS * gap:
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


@dataclass(frozen=True, eq=False)
class Intervals:
    """95 % intervals for the EER, and for the FNMR at each target FMR that has one.

    Attributes:
        changes: How each of these figures moves when each person is left out, by target FMR and
            under None for the EER. Two systems' changes give the interval of their difference.
        pairs: Each person's numbers of impostor and of genuine pairs, shape (2, people).
    """

    eer: Interval | None = None
    fnmr: Mapping[float, Interval] = field(default_factory=dict)
    changes: Mapping[float | None, Doubles] = field(default_factory=dict)
    pairs: Array = field(default_factory=lambda: np.zeros((2, 0)))


@dataclass(frozen=True, eq=False)
class ErrorRates:
    """The figures of one set of comparisons. None stands for one that they cannot support."""

    equal_error: OperatingPoint | None
    at_fmr: Mapping[float, OperatingPoint | None]  # by target FMR
    auc: float | None
    d_prime: float | None
    curve: ErrorCurve  # thinned for display; each of its points is exact
    histogram: ScoreHistogram
    intervals: Intervals = Intervals()

    @property
    def genuine(self) -> int:
        return self.curve.genuine

    @property
    def impostor(self) -> int:
        return self.curve.impostor

    @property
    def eer(self) -> float | None:
        return self.equal_error.mean_error if self.equal_error else None

    @property
    def points(self) -> dict[float | None, OperatingPoint | None]:
        """By target FMR, after the equal error point under None."""
        return dict([(None, self.equal_error), *self.at_fmr.items()])

    @property
    def rough(self) -> bool:
        """There are too few genuine pairs for any rate to be quoted."""
        return self.genuine < MIN_GENUINE


def rates_from_curve(
    curve: ErrorCurve,
    targets: Sequence[float] = FMR_TARGETS,
    steps: int | None = None,
    centres: Doubles | None = None,
) -> ErrorRates:
    """A curve's figures, with the FNMR at each target FMR.

    Where a threshold stands for a bin of scores, `centres` gives the middle of each bin.
    """

    def measured(threshold: float | None) -> OperatingPoint | None:
        return None if threshold is None else curve.at(threshold)

    equal_error = measured(curve.equal_error_threshold())
    at_fmr = {target: measured(curve.threshold_for_fmr(target)) for target in targets}
    chosen = [point.threshold for point in (equal_error, *at_fmr.values()) if point]
    scores = curve.thresholds[:-1] if centres is None else centres
    return ErrorRates(
        equal_error,
        at_fmr,
        auc=_area_under_roc(curve) if equal_error else None,
        d_prime=_d_prime(curve, scores) if equal_error else None,
        curve=thinned(curve, chosen),
        histogram=score_histogram(curve, steps),
    )


def thinned(curve: ErrorCurve, keep: Sequence[float] = ()) -> ErrorCurve:
    """Enough points to look the same on linear and logarithmic axes, and those in `keep`."""
    count = len(curve.thresholds)
    if count <= 5 * _POINTS_PER_SCALE:
        return curve
    low, high = curve.thresholds[[0, -1]].clip(-MAX_DRAWN, MAX_DRAWN)
    even = np.linspace(low, high, _POINTS_PER_SCALE)
    places: list[Integers] = [np.searchsorted(curve.thresholds, [*even, *keep])]
    places.append(_spread(curve.false_non_matches))
    places.append(count - 1 - _spread(curve.false_matches[::-1]))
    return curve.subset(np.unique(np.concatenate(places)))


def _spread(errors: Integers) -> Integers:
    """Places on both sides of steps in a rising count, closer together where it is small."""
    levels = np.geomspace(1, max(1, errors[-1]), _POINTS_PER_SCALE).round().astype(np.int64)
    after = np.searchsorted(errors, levels)
    return np.concatenate([after - 1, after]).clip(0, len(errors) - 1)


def _area_under_roc(curve: ErrorCurve) -> float:
    """The chance that a genuine score beats an impostor score; a tie counts as half."""
    return float(1 + np.trapezoid(curve.fnmr, curve.fmr))


def _d_prime(curve: ErrorCurve, scores: Doubles) -> float | None:
    scores = scores / (np.abs(scores).max() or 1.0)  # d′ has no unit, and squares can overflow
    means, variances = [], []
    for weights in (np.diff(curve.fnmr), -np.diff(curve.fmr)):
        means.append(float(weights @ scores))
        variances.append(float(weights @ (scores - means[-1]) ** 2))
    spread = math.sqrt(sum(variances) / 2)
    return abs(means[0] - means[1]) / spread if spread else None
