"""The figures of pairs that are few enough to be held with their scores."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Doubles, Integers, Mask, Rows
from engine.core.progress import Progress
from engine.metrics.curve import ErrorCurve
from engine.metrics.intervals import PersonCounts, figure_thresholds, with_intervals
from engine.metrics.rates import ErrorRates


@dataclass(frozen=True, eq=False)
class ScoredPairs:
    """Pairs of rows, each with its truth and its score. All arrays have one entry per pair."""

    references: Integers
    probes: Integers
    genuine: Mask
    scores: Doubles

    def subset(self, chosen: Rows | Mask) -> ScoredPairs:
        return ScoredPairs(
            self.references[chosen], self.probes[chosen], self.genuine[chosen], self.scores[chosen]
        )

    def curve(self) -> ErrorCurve:
        return ErrorCurve.from_scores(self.scores[self.genuine], self.scores[~self.genuine])

    def worst(self, genuine: bool, count: int) -> Integers:
        """The places of the lowest genuine or highest impostor scores; of equal ones, the first."""
        places = np.flatnonzero(self.genuine == genuine)
        merit = self.scores[places] if genuine else -self.scores[places]
        if len(places) > count:
            among = merit <= np.partition(merit, count - 1)[count - 1]
            places, merit = places[among], merit[among]
        return places[np.argsort(merit, kind="stable")[:count]]

    def add_intervals(
        self, rates: ErrorRates, curve: ErrorCurve, codes: Integers, progress: Progress
    ) -> ErrorRates:
        """The rates with their 95 % intervals.

        `rates` and `curve` are those of these pairs, and `codes` say who each row shows.
        """
        figures = figure_thresholds(curve, [*rates.at_fmr])
        counts = self.person_counts(codes, [*figures.values()], progress)
        return with_intervals(rates, counts, [*figures], curve)

    def person_counts(
        self, codes: Integers, thresholds: Sequence[float], progress: Progress
    ) -> PersonCounts:
        counts = np.zeros((1 + len(thresholds), 2 * len(codes)), np.int64)
        for rows in (self.references, self.probes):
            cells = rows + len(codes) * self.genuine
            for line, threshold in zip(counts, [-np.inf, *thresholds], strict=True):
                progress.check()
                line += np.bincount(cells[self.scores >= threshold], minlength=len(line))
        return PersonCounts.of_rows(counts.reshape(len(counts), 2, -1).swapaxes(0, 1), codes)


@dataclass(frozen=True)
class Accuracy:
    """The accuracy of a pair list over its folds."""

    by_fold: tuple[float, ...]
    thresholds: tuple[float, ...]

    @property
    def mean(self) -> float:
        return float(np.mean(self.by_fold))

    @property
    def standard_error(self) -> float:
        return float(np.std(self.by_fold, ddof=1)) / math.sqrt(len(self.by_fold))


def fold_accuracy(scores: Doubles, genuine: Mask, folds: Integers) -> Accuracy | None:
    """Each fold's accuracy at the threshold that the others choose. None for a single fold."""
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
