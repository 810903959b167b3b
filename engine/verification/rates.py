"""The figures of one set of comparisons.

To choose a threshold on some scores and measure at it on others, use `ErrorCurve` directly.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.arrays import Doubles, Integers
from engine.verification.curve import ErrorCurve, OperatingPoint
from engine.verification.histograms import LARGEST_DRAWN, ScoreHistogram, score_histogram

FMR_TARGETS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
LEAST_GENUINE = 30
_POINTS_PER_SCALE = 300

Interval = tuple[float, float]


@dataclass(frozen=True)
class Intervals:
    """95 % intervals for the EER, and for the FNMR at each target FMR that has one."""

    eer: Interval | None = None
    fnmr: Mapping[float, Interval] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ErrorRates:
    """None stands for a figure that the comparisons cannot support."""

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
        return self.genuine < LEAST_GENUINE


def rates_from_curve(
    curve: ErrorCurve,
    targets: Sequence[float] = FMR_TARGETS,
    steps: int | None = None,
    centres: Doubles | None = None,
) -> ErrorRates:
    """Where a threshold stands for a bin of scores, `centres` gives the middle of each bin."""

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
    low, high = curve.thresholds[[0, -1]].clip(-LARGEST_DRAWN, LARGEST_DRAWN)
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
