"""Errors against threshold. A score at or above the threshold is accepted."""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from engine.core.arrays import Array, Doubles, Integers


def share(count: float, total: float) -> float:
    """A rate, which is NaN when there was nothing to count."""
    return count / total if total else math.nan


@dataclass(frozen=True)
class OperatingPoint:
    """The errors made at one threshold, and the comparisons in which they were made."""

    threshold: float
    false_matches: int
    impostor: int
    false_non_matches: int
    genuine: int

    @property
    def fmr(self) -> float:
        return share(self.false_matches, self.impostor)

    @property
    def fnmr(self) -> float:
        return share(self.false_non_matches, self.genuine)

    @property
    def mean_error(self) -> float:
        return (self.fmr + self.fnmr) / 2


@dataclass(frozen=True, eq=False)
class ErrorCurve:
    """Exact error counts at rising thresholds. The first accepts everything, the last nothing."""

    thresholds: Doubles
    false_matches: Integers
    false_non_matches: Integers

    @classmethod
    def from_scores(cls, genuine: Array, impostor: Array) -> ErrorCurve:
        """The curve of finite scores, shapes (n,) and (m,). Ties are never split."""
        genuine, impostor = (np.sort(np.asarray(side, np.float64)) for side in (genuine, impostor))
        thresholds = _closed(np.unique(np.concatenate([genuine, impostor])))
        false_matches = len(impostor) - np.searchsorted(impostor, thresholds)
        return cls(thresholds, false_matches, np.searchsorted(genuine, thresholds))

    @classmethod
    def from_counts(cls, scores: Doubles, genuine: Integers, impostor: Integers) -> ErrorCurve:
        """From rising scores and how often each occurred."""
        seen = genuine + impostor > 0
        rejected = np.cumulative_sum(impostor[seen], include_initial=True)
        false_non_matches = np.cumulative_sum(genuine[seen], include_initial=True)
        return cls(_closed(scores[seen]), rejected[-1] - rejected, false_non_matches)

    @property
    def genuine(self) -> int:
        return int(self.false_non_matches[-1])

    @property
    def impostor(self) -> int:
        return int(self.false_matches[0])

    @property
    def fmr(self) -> Doubles:
        return self.false_matches / (self.impostor or math.nan)

    @property
    def fnmr(self) -> Doubles:
        return self.false_non_matches / (self.genuine or math.nan)

    def at(self, threshold: float) -> OperatingPoint:
        """The errors at a threshold. A thinned curve is exact only at its own thresholds."""
        index = min(int(np.searchsorted(self.thresholds, threshold)), len(self.thresholds) - 1)
        errors = int(self.false_matches[index]), int(self.false_non_matches[index])
        return OperatingPoint(threshold, errors[0], self.impostor, errors[1], self.genuine)

    def equal_error_threshold(self) -> float | None:
        """Where |FMR − FNMR| is least; the higher of two such. None without both kinds of pair."""
        if not (self.genuine and self.impostor):
            return None
        crossing = self.crossing()
        return float(self.thresholds[min(crossing, crossing - 1, key=lambda i: abs(self._gap(i)))])

    def threshold_for_fmr(self, target: float) -> float | None:
        """The lowest threshold whose FMR does not exceed `target`. None with too few impostors."""
        if self.impostor < impostors_needed(target):
            return None
        return float(self.thresholds[self.first_within(target)])

    def crossing(self) -> int:
        """The place of the first threshold at which FNMR has caught up with FMR."""
        return bisect_left(range(len(self.thresholds)), 0, key=self._gap)

    def first_within(self, target: float) -> int:
        """The place of the first threshold whose FMR does not exceed `target`."""
        allowed = math.floor(_as_written(target) * self.impostor)
        return int(np.argmax(self.false_matches <= allowed))

    def subset(self, places: Integers) -> ErrorCurve:
        return ErrorCurve(
            self.thresholds[places], self.false_matches[places], self.false_non_matches[places]
        )

    def _gap(self, index: int) -> int:
        """FNMR − FMR times both totals, in Python's integers, which neither round nor overflow."""
        false_non_matches, false_matches = self.false_non_matches[index], self.false_matches[index]
        return int(false_non_matches) * self.impostor - int(false_matches) * self.genuine


def impostors_needed(target: float) -> int:
    """How many comparisons can show that an FMR is as low as `target`: the rule of three."""
    return math.ceil(3 / _as_written(target))


def _as_written(rate: float) -> Fraction:
    """The rate as its decimals read. As floats, 0.29 × 100 is just under 29."""
    return Fraction(str(rate))


def _closed(scores: Doubles) -> Doubles:
    """Add a threshold that accepts nothing."""
    return np.append(scores, math.nextafter(scores[-1], math.inf) if len(scores) else 0.0)
