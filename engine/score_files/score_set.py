"""The comparisons that a file held."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.arrays import Doubles, Integers, Mask
from engine.verification.curve import ErrorCurve


@dataclass(frozen=True, eq=False)
class ScoreSet:
    """Scores as written. One that is not finite is a failure to acquire."""

    layout: str  # completes "Read as …"
    genuine: Doubles
    impostor: Doubles
    notes: tuple[str, ...] = ()
    impostor_counts: Integers | None = None  # how often each occurred, if not once

    @classmethod
    def split(cls, layout: str, scores: Doubles, mated: Mask, notes: tuple[str, ...]) -> ScoreSet:
        return cls(layout, scores[mated], scores[~mated], notes)

    def failures(self) -> tuple[int, int]:
        """Among the genuine and among the impostor comparisons."""
        return int((~np.isfinite(self.genuine)).sum()), int((~np.isfinite(self.impostor)).sum())

    def curve(self, distance: bool) -> ErrorCurve:
        """Distances change sign, so that a higher score is always the better match."""
        sign = -1.0 if distance else 1.0
        genuine, impostor = (sign * one[np.isfinite(one)] for one in (self.genuine, self.impostor))
        if self.impostor_counts is None:
            return ErrorCurve.from_scores(genuine, impostor)
        scores, places = np.unique(np.concatenate([genuine, impostor]), return_inverse=True)
        counts = np.zeros(len(scores), np.int64)
        counts[places[len(genuine) :]] = self.impostor_counts
        mated = np.bincount(places[: len(genuine)], minlength=len(scores))
        return ErrorCurve.from_counts(scores, mated, counts)
