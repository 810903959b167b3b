"""Whether two systems really differ: their difference, with an interval that pairs their people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from engine.metrics.intervals import paired_interval
from engine.metrics.rates import Interval
from engine.verification.systems import System, SystemRate

Pairing = Literal["same people", "other pairs", "other people", "no people"]
"""With "other pairs", the people are the same but their comparisons are not."""
# Failures to acquire cost a system a few people. Sets that share fewer are different tests.
_SHARED_PEOPLE = 0.9


@dataclass(frozen=True)
class RateDifference:
    """The first system's figure minus the second's. Only a paired one has an interval."""

    rate: SystemRate  # the first system's
    value: float
    interval: Interval | None

    @property
    def is_real(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]

    @property
    def favours_first(self) -> bool:
        return (self.value > 0) == self.rate.higher_is_better


@dataclass(frozen=True, eq=False)
class SystemDifference:
    """How two systems differ in each figure that both have, by its key."""

    first: System
    second: System
    pairing: Pairing
    rates: dict[str, RateDifference]

    @property
    def is_paired(self) -> bool:
        return self.pairing in ("same people", "other pairs")


def differences(systems: Sequence[System]) -> list[SystemDifference]:
    """Each method across the runs, or in a single run each two methods.

    Runs that share no method are compared in every combination. Beside named runs, a system
    without a run is one that they have in common, and is compared with none.
    """
    methods = {one.run: {two.method for two in systems if two.run == one.run} for one in systems}
    return [
        difference(first, second)
        for first, second in combinations(systems, 2)
        if len(methods) == 1
        or first.method == second.method
        or (first.run and second.run and methods[first.run].isdisjoint(methods[second.run]))
    ]


def difference(first: System, second: System) -> SystemDifference:
    """Compare two systems, paired if they were tested on the same people."""
    pairing = _pairing(first, second)
    found = {one.rate.key: one for one in _rate_differences(first, second, pairing)}
    return SystemDifference(first, second, pairing, found)


def _pairing(first: System, second: System) -> Pairing:
    if not (len(first.people) and len(second.people)):
        return "no people"
    shared = len(np.intersect1d(first.people, second.people))
    if shared < _SHARED_PEOPLE * max(len(first.people), len(second.people)):
        return "other people"
    same = shared == len(first.people) and first.trials == second.trials
    return "same people" if same else "other pairs"


def _rate_differences(first: System, second: System, pairing: Pairing) -> Iterator[RateDifference]:
    theirs = {rate.key: rate for rate in second.rates}
    people = np.concatenate([first.people, second.people])
    person = np.unique(people, return_inverse=True)[1]
    for ours in first.rates:
        other = theirs.get(ours.key)
        if other is None or ours.value is None or other.value is None:
            continue
        value, interval = ours.value - other.value, None
        paired = pairing in ("same people", "other pairs")
        if paired and ours.changes is not None and other.changes is not None:
            changes = np.bincount(person, np.concatenate([ours.changes, -other.changes]))
            step = 1 / max(1, min(first.curve.genuine, second.curve.genuine))
            interval = paired_interval(value, changes.astype(np.float64), step)
        yield RateDifference(ours, value, interval)
