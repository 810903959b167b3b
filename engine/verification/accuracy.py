"""The accuracy of a pair list, each fold at a threshold chosen on the others."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Doubles, Integers, Mask
from engine.verification.curve import ErrorCurve


@dataclass(frozen=True)
class Accuracy:
    by_fold: tuple[float, ...]
    thresholds: tuple[float, ...]

    @property
    def mean(self) -> float:
        return float(np.mean(self.by_fold))

    @property
    def standard_error(self) -> float:
        return float(np.std(self.by_fold, ddof=1)) / math.sqrt(len(self.by_fold))


def fold_accuracy(scores: Doubles, genuine: Mask, folds: Integers) -> Accuracy | None:
    """None for a single fold, which has no others to choose its threshold on."""
    masks = [folds == fold for fold in np.unique(folds)]
    if len(masks) < 2:
        return None
    thresholds = [_best_threshold(scores[~own], genuine[~own]) for own in masks]
    accuracies = [
        float(np.mean((scores[own] >= threshold) == genuine[own]))
        for own, threshold in zip(masks, thresholds, strict=True)
    ]
    return Accuracy(tuple(accuracies), tuple(thresholds))


def _best_threshold(scores: Doubles, genuine: Mask) -> float:
    """Midway between the two scores where errors are fewest; the lowest of several such."""
    curve = ErrorCurve.from_scores(scores[genuine], scores[~genuine])
    best = int(np.argmin(curve.false_matches + curve.false_non_matches))
    if best in (0, len(curve.thresholds) - 1):
        return float(curve.thresholds[best])
    return float(curve.thresholds[best - 1 : best + 1].mean())
