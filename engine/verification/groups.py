"""Error rates of each group at one shared threshold."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Integers
from engine.core.progress import Progress
from engine.data.labels import Labels
from engine.metrics.curve import ErrorCurve, OperatingPoint, share
from engine.metrics.intervals import threshold_intervals
from engine.metrics.rates import MIN_GENUINE, Interval, thinned
from engine.verification.comparisons import Comparisons


@dataclass(frozen=True, eq=False)
class Group:
    """The pairs whose two samples both belong to the group."""

    name: str
    point: OperatingPoint
    fmr_interval: Interval | None
    fnmr_interval: Interval | None
    curve: ErrorCurve


@dataclass(frozen=True)
class Gap:
    """The groups with the lowest and the highest rate."""

    best: str
    worst: str
    low: float
    high: float

    @property
    def difference(self) -> float:
        return self.high - self.low

    @property
    def ratio(self) -> float | None:
        return self.high / self.low if self.low else None


@dataclass(frozen=True, eq=False)
class GroupRates:
    target: float | None  # the FMR that set the threshold; None for the equal error point
    groups: tuple[Group, ...]
    across: OperatingPoint  # pairs from two different groups
    ungrouped: int  # samples without the attribute

    @property
    def fmr_gap(self) -> Gap | None:
        """Among the groups with enough impostor pairs to expect three false matches."""
        points = [group.point for group in self.groups]
        pooled = share(
            sum(one.false_matches for one in points), sum(one.impostor for one in points)
        )
        expected = self.target or pooled
        enough = [one for one in self.groups if expected * one.point.impostor >= 3]
        return _gap({one.name: one.point.fmr for one in enough})

    @property
    def fnmr_gap(self) -> Gap | None:
        """Among the groups whose FNMR is not rough."""
        enough = [one for one in self.groups if one.point.genuine >= MIN_GENUINE]
        return _gap({one.name: one.point.fnmr for one in enough})


def group_rates(
    comparisons: Comparisons,
    labels: Labels,
    tested: Integers,
    overall: ErrorCurve,
    shared: tuple[float | None, float],
    progress: Progress,
) -> GroupRates:
    """`shared` is the target FMR and the threshold that it gave."""
    target, threshold = shared
    counts = comparisons.by_group(
        labels, np.union1d(overall.thresholds, threshold), threshold, progress
    )
    groups = [
        Group(name, curve.at(threshold), *threshold_intervals(people), thinned(curve))
        for name, curve, people in zip(labels.values, counts.curves, counts.people, strict=False)
        if curve.genuine or curve.impostor
    ]
    ungrouped = int(np.count_nonzero(~labels.known[tested]))
    return GroupRates(target, tuple(groups), counts.curves[-1].at(threshold), ungrouped)


def _gap(rates: dict[str, float]) -> Gap | None:
    if len(rates) < 2:
        return None
    best, *_, worst = sorted(rates, key=rates.__getitem__)
    return Gap(best, worst, rates[best], rates[worst])
