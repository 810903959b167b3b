"""Pairs that are few enough to be held with their scores, and the figures that they give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Doubles, Integers, Mask, Rows
from engine.progress import Progress
from engine.verification.curve import ErrorCurve
from engine.verification.intervals import PersonCounts, figure_thresholds, with_intervals
from engine.verification.rates import ErrorRates


@dataclass(frozen=True, eq=False)
class ScoredPairs:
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
        """`rates` and `curve` are those of these pairs, and `codes` say who each row shows."""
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
