"""How well an attribute was read: each test's figure, what luck gives, and the learning curve."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, Doubles
from engine.privacy.cohort import Cohort

_RESAMPLES = 1000
_SHUFFLES = 400
_FALSE_ALARMS = 0.025
_LEAST_GAIN = 0.04  # of the way from guessing to perfect reading
_LATE_SHARE = 0.2  # of the gain: with clearly less from its last doubling, a curve is level
SHARES = (0.125, 0.25, 0.5)
"""The parts of the attacker's people at which the learning curve is measured, besides all."""


@dataclass(frozen=True)
class AttackResult:
    """How well one test read the attribute, with a 95 % interval from resampling people."""

    value: float  # a balanced accuracy or, for a quantity, a mean absolute error
    low: float
    high: float
    advantage: float  # over guessing, and so positive for a leak of either kind
    advantage_error: float  # its standard error
    by_group: tuple[float, ...]  # the share of each group's rows that was read correctly


@dataclass(frozen=True, eq=False)
class Scored:
    """A result, with the advantages from which it can be compared with others and with luck."""

    result: AttackResult
    resampled: Doubles
    shuffled: Doubles


class AttackMetric:
    """Scores guesses for a cohort's scoring rows. Every test meets the same draws of people."""

    def __init__(self, cohort: Cohort, random: np.random.Generator) -> None:
        self._numeric, self._truth = cohort.numeric, cohort.targets[cohort.scoring]
        _, first_row, self._person = np.unique(
            cohort.people[cohort.scoring], return_index=True, return_inverse=True
        )
        self._groups = np.zeros_like(self._person) if self._numeric else self._truth
        self._draws = _resampled(self._groups[first_row], random)
        self._rows = self._totals(np.ones(len(self._truth)))
        labels = np.tile(self._truth[first_row].astype(np.float32), (_SHUFFLES, 1))
        self._shuffled = random.permuted(labels, axis=1)[:, self._person]
        self.room = cohort.facts.chance if self._numeric else 1 - cohort.facts.chance
        if self._numeric:
            median = np.median(cohort.targets[cohort.training])
            self._guessing = self._by_group(median).mean(axis=1)
            self._shuffled_guessing = np.abs(self._shuffled - median).mean(axis=1)
        else:
            self._guessing = self._shuffled_guessing = np.array([cohort.facts.chance])
            groups, count = self._shuffled.astype(np.intp), cohort.attribute.group_count
            weights = [1 / (count * np.bincount(row)[row]) for row in groups]
            self._shuffled_weights = np.array(weights, np.float32)

    def measure(self, guesses: Array) -> Scored:
        """Score a group number or a quantity for each scoring row."""
        by_group = self._by_group(guesses)
        values, narrow = by_group.mean(axis=1), guesses.astype(np.float32)
        if self._numeric:
            advantages = self._guessing - values
            shuffled = self._shuffled_guessing - np.abs(self._shuffled - narrow).mean(axis=1)
        else:
            advantages = values - self._guessing
            right = np.vecdot(self._shuffled == narrow, self._shuffled_weights)
            shuffled = right - self._shuffled_guessing
        low, high = np.quantile(values[1:], [0.025, 0.975]).tolist()
        result = AttackResult(
            float(values[0]),
            low,
            high,
            float(advantages[0]),
            float(advantages[1:].std()),
            () if self._numeric else tuple(by_group[0].tolist()),
        )
        return Scored(result, advantages[1:], shuffled)

    def _by_group(self, guesses: Array) -> Doubles:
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


def best_of(tests: Collection[Scored]) -> Scored:
    """The strongest test. Under each shuffle of the labels, too, the luckiest counts."""
    best = max(tests, key=lambda one: one.result.advantage)
    return Scored(best.result, best.resampled, np.max([one.shuffled for one in tests], axis=0))


def luck(best: Scored) -> float:
    """The advantage that the best of the tests passes for one shuffle of the labels in forty."""
    # A test that always guesses one group has no advantage, but for rounding.
    return max(0.0, float(np.quantile(best.shuffled, 1 - _FALSE_ALARMS, method="higher"))) + 1e-6


@dataclass(frozen=True)
class CurvePoint:
    """The strongest test of an attacker who has so many labelled people."""

    people: int
    strongest: AttackResult


@dataclass(frozen=True)
class LearningCurve:
    """Leakage against the attacker's number of people, which doubles from point to point."""

    points: tuple[CurvePoint, ...]
    needed_gain: float  # over the last two doublings, to count as more than noise
    late_error: float  # the standard error of the last doubling's gain

    @classmethod
    def measure(
        cls, people: Sequence[int], rerun: Callable[[float], Scored], best: Scored, room: float
    ) -> "LearningCurve":
        """`rerun` gives the result at one of `SHARES`, and `best` is that of all the people."""
        found = [*map(rerun, SHARES), best]
        # Both points are scored on the same people, so the difference is resampled as one.
        error, late_error = (float(np.std(best.resampled - one.resampled)) for one in found[-3:-1])
        points = (CurvePoint(count, one.result) for count, one in zip(people, found, strict=True))
        return cls(tuple(points), max(2 * error, _LEAST_GAIN * room), late_error)

    @property
    def rises(self) -> bool:
        quarter, half, whole = (point.strongest.advantage for point in self.points[-3:])
        gain = whole - quarter
        return gain > self.needed_gain and whole - half + self.late_error > _LATE_SHARE * gain


@dataclass(frozen=True)
class Reading:
    """What the tests read of one attribute. They have names such as "informed_linear"."""

    attacks: Mapping[str, AttackResult]
    strongest: AttackResult
    luck: float  # as an advantage
    curve: LearningCurve | None = None  # once every test is in

    @classmethod
    def of(cls, tests: Mapping[str, Scored], curve: LearningCurve | None = None) -> "Reading":
        best = best_of(tests.values())
        # Sorted, so that of two equal tests the same one is named in every run.
        attacks = {name: tests[name].result for name in sorted(tests)}
        return cls(attacks, best.result, luck(best), curve)

    @property
    def strongest_test(self) -> str:
        return max(self.attacks, key=lambda test: self.attacks[test].advantage)

    @property
    def leaks(self) -> bool:
        return self.strongest.advantage > self.luck

    @property
    def still_rising(self) -> bool:
        """Whether an attacker with more labelled people would read more."""
        return self.leaks and self.curve is not None and self.curve.rises
