"""95 % intervals that resample people, since pairs that share a person are not independent.

A jackknife leaves out each person in turn, with all their pairs. The variance that it finds says
how many independent trials the pairs are worth, and Wilson's interval is taken for that many.
Errors gather in a few people, so the variance is itself uncertain: Student's t allows for that.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from engine.core.arrays import Array, Doubles, Integers
from engine.data.labels import UNKNOWN
from engine.metrics.curve import ErrorCurve
from engine.metrics.rates import MIN_GENUINE, ErrorRates, Interval, Intervals

_MIN_PEOPLE = 10
_Z = 1.959964


@dataclass(frozen=True, eq=False)
class PersonCounts:
    """Counts with a column per person: their pairs, then those accepted at each threshold."""

    impostor: Array  # a pair counts for both of its people
    genuine: Array

    @classmethod
    def of_rows(cls, counts: Array, codes: Integers) -> PersonCounts:
        """From counts by side, threshold and row, in which a pair counts for both of its rows."""
        known = codes != UNKNOWN
        impostor, genuine = (
            np.array([np.bincount(codes[known], line[known]) for line in side]) for side in counts
        )
        return cls(impostor, genuine / 2)


@dataclass(frozen=True, eq=False)
class _Rate:
    value: float
    changes: Doubles  # when each person is left out
    twice_counted: float  # variance that the changes overstate
    pairs: float
    people: float  # equally weighted people who would carry as much information

    @property
    def variance(self) -> float:
        squares = float(self.changes @ self.changes)
        return max(squares - self.twice_counted, squares / 2)

    @property
    def freedom(self) -> float:
        """The degrees of freedom: in effect, how many people the variance comes from."""
        return _freedom(self.changes**2)


def _freedom(squares: Doubles) -> float:
    return max(2.0, float(squares.sum() ** 2 / (squares @ squares)))


def figure_thresholds(curve: ErrorCurve, targets: Sequence[float]) -> dict[float | None, float]:
    """Where to count each person's errors: by target FMR, and under None for the EER."""
    chosen: dict[float | None, float | None] = {None: curve.equal_error_threshold()}
    chosen |= {target: curve.threshold_for_fmr(target) for target in targets}
    return {target: threshold for target, threshold in chosen.items() if threshold is not None}


def with_intervals(
    rates: ErrorRates, counts: PersonCounts, figures: Sequence[float | None], curve: ErrorCurve
) -> ErrorRates:
    """The rates with their 95 % intervals.

    `counts` were taken at the thresholds of `figure_thresholds`, whose keys are `figures`.
    """
    found: dict[float | None, Interval] = {}
    changes: dict[float | None, Doubles] = {}
    for place, target in enumerate(figures, 1):
        fmr, fnmr = _false_matches(counts, place), _false_non_matches(counts, place)
        point = rates.points[target]
        if fmr and fnmr and point:
            value = point.mean_error if target is None else point.fnmr
            rate = _at_moving_threshold(fmr, fnmr, curve, target is None)
            found[target], changes[target] = _wilson(value, rate), rate.changes
    by_target = {target: found[target] for target in found if target is not None}
    # Without an error an interval says little, but a looser target cannot do worse than a stricter.
    for stricter, looser in pairwise(sorted(by_target)):
        if by_target[looser][0] == 0:
            by_target[looser] = 0.0, min(by_target[looser][1], by_target[stricter][1])
    pairs = np.array([counts.impostor[0], counts.genuine[0]])
    return replace(rates, intervals=Intervals(found.get(None), by_target, changes, pairs))


def paired_interval(difference: float, changes: Doubles, step: float) -> Interval:
    """The 95 % interval of the difference between two systems' figures on the same people.

    Args:
        difference: The first system's figure minus the second's.
        changes: How that difference moves when each person is left out of both.
        step: How far one error moves a figure. One more person is imagined on whom the systems
            disagree by so much, since seeing no disagreement does not prove that there is none.
    """
    squares = np.append(changes, step) ** 2
    half = float(stdtrit(_freedom(squares), 0.975)) * math.sqrt(squares.sum())
    return max(-1.0, difference - half), min(1.0, difference + half)


def share_changes(counted: Doubles, trials: Doubles) -> Doubles | None:
    """How a share moves when each person's `trials` are left out. None if they are too few."""
    rate = _jackknife(counted, trials, people_per_pair=1)
    return rate.changes if rate else None


def threshold_intervals(counts: PersonCounts) -> tuple[Interval | None, Interval | None]:
    """Intervals of FMR and FNMR at a fixed threshold, the first that `counts` were taken at."""
    fmr, fnmr = _false_matches(counts, 1), _false_non_matches(counts, 1)
    return _wilson(fmr.value, fmr) if fmr else None, _wilson(fnmr.value, fnmr) if fnmr else None


def _false_matches(counts: PersonCounts, place: int) -> _Rate | None:
    return _jackknife(counts.impostor[place], counts.impostor[0], people_per_pair=2)


def _false_non_matches(counts: PersonCounts, place: int) -> _Rate | None:
    return _jackknife(counts.genuine[0] - counts.genuine[place], counts.genuine[0], 1)


def _jackknife(errors: Doubles, pairs: Doubles, people_per_pair: int) -> _Rate | None:
    all_errors, all_pairs = errors.sum() / people_per_pair, pairs.sum() / people_per_pair
    too_few = np.count_nonzero(pairs) < _MIN_PEOPLE or all_pairs < MIN_GENUINE
    if too_few or pairs.max() >= all_pairs:
        return None
    value = all_errors / all_pairs
    changes = (all_errors - errors) / (all_pairs - pairs) - value
    # The chance in a pair's own outcome shows up once for each of its people.
    twice_counted = (people_per_pair - 1) * value * (1 - value) / all_pairs
    # Without any error to learn from, a person's genuine pairs are taken to fail together.
    people = all_pairs**2 / (pairs @ pairs) if people_per_pair == 1 else all_pairs
    return _Rate(value, changes, twice_counted, all_pairs, people)


def _at_moving_threshold(fmr: _Rate, fnmr: _Rate, curve: ErrorCurve, equal_error: bool) -> _Rate:
    """Without a person the FMR changes, so the threshold moves, and the FNMR with it."""
    slope = _slope(curve, fmr)
    scale = 1 / (1 + slope) if equal_error else 1
    return _Rate(
        (fmr.value + fnmr.value) / 2 if equal_error else fnmr.value,
        scale * (fnmr.changes + slope * fmr.changes),
        (scale * slope) ** 2 * fmr.twice_counted,
        fnmr.pairs + (fmr.pairs if equal_error else 0),
        fnmr.people,
    )


def _slope(curve: ErrorCurve, fmr: _Rate) -> float:
    """The FNMR gained for the FMR lost, over the stretch in which the true FMR may lie."""
    if not fmr.value:
        return 0.0
    reach = float(np.clip(_Z * math.sqrt(fmr.variance) / fmr.value, 0.2, 1.5))
    ends = fmr.value * np.exp([-reach, reach])
    strict, lenient = np.interp(ends, curve.fmr[::-1], curve.fnmr[::-1])
    return float(strict - lenient) / (2 * reach * fmr.value)


def _wilson(value: float, rate: _Rate) -> Interval:
    spread = rate.value * (1 - rate.value)
    margin = _Z**2 / rate.people
    if spread and rate.variance:
        trials = min(rate.pairs, spread / rate.variance)
        margin = float(stdtrit(rate.freedom, 0.975)) ** 2 / trials
    half = math.sqrt(margin * (value * (1 - value) + margin / 4))
    low, high = ((value + margin / 2 + side * half) / (1 + margin) for side in (-1, 1))
    return (0.0 if value == 0 else float(low)), min(1.0, float(high))
