"""How well a test read the attribute, with an interval from resampling people."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from engine.core.arrays import Array, Doubles
from engine.privacy.cohort import Cohort

_RESAMPLES = 1000
_FALSE_ALARMS = 0.025


@dataclass(frozen=True)
class Reading:
    """`value` is a balanced accuracy or, for a quantity, a mean absolute error."""

    value: float
    low: float
    high: float
    advantage: float  # over guessing, and so positive for a leak of either kind
    advantage_error: float  # its standard error
    by_group: tuple[float, ...]  # the share of each group's rows that was read correctly


class Judge:
    """Scores guesses for a cohort's scoring rows. Every test meets the same resampled people."""

    def __init__(self, cohort: Cohort, random: np.random.Generator) -> None:
        self._numeric, self._truth = cohort.numeric, cohort.targets[cohort.scoring]
        _, first_row, self._person = np.unique(
            cohort.people[cohort.scoring], return_index=True, return_inverse=True
        )
        self._groups = np.zeros_like(self._person) if self._numeric else self._truth
        self._draws = _resampled(self._groups[first_row], random)
        self._rows = self._totals(np.ones(len(self._truth)))
        if self._numeric:
            self._guessing = self._measure(np.median(cohort.targets[cohort.training])).mean(axis=1)
        else:
            self._guessing = np.array([1 / cohort.attribute.group_count])

    @property
    def chance(self) -> float:
        """What guessing reaches; for a quantity, by always giving the training people's median."""
        return float(self._guessing[0])

    def read(self, guesses: Array) -> Reading:
        by_group = self._measure(guesses)
        values = by_group.mean(axis=1)
        advantages = self._guessing - values if self._numeric else values - self._guessing
        low, high = np.quantile(values[1:], [0.025, 0.975]).tolist()
        return Reading(
            float(values[0]),
            low,
            high,
            float(advantages[0]),
            float(advantages[1:].std()),
            () if self._numeric else tuple(by_group[0].tolist()),
        )

    def _measure(self, guesses: Array) -> Doubles:
        outcomes = np.abs(guesses - self._truth) if self._numeric else guesses == self._truth
        return self._totals(outcomes) / self._rows

    def _totals(self, outcomes: Array) -> Doubles:
        """A sum for each draw and group."""
        by_person = np.zeros((self._draws.shape[1], self._groups.max() + 1))
        np.add.at(by_person, (self._person, self._groups), outcomes)
        return self._draws @ by_person


def _resampled(groups: Array, random: np.random.Generator) -> Doubles:
    """How often each person is drawn, within their group. The first draw is the real one."""
    draws = np.ones((1 + _RESAMPLES, len(groups)))
    for group in np.unique(groups):
        size = np.count_nonzero(groups == group)
        draws[1:, groups == group] = random.multinomial(size, np.full(size, 1 / size), _RESAMPLES)
    return draws


def strongest(readings: Collection[Reading]) -> Reading:
    return max(readings, key=lambda reading: reading.advantage)


def beats_guessing(readings: Collection[Reading]) -> bool:
    """The best of many tests beats chance by luck alone, so the bar rises with their number."""
    bar = NormalDist().inv_cdf(1 - _FALSE_ALARMS / len(readings))
    return any(reading.advantage > bar * reading.advantage_error for reading in readings)
