"""What the capacity job measures. The figures themselves are derived from it in `estimates`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from engine.capacity.angles import Angles, Subsets
from engine.capacity.forecast import Backtest, Forecast, Growth
from engine.capacity.matchers import Matcher
from engine.capacity.series import Series
from engine.capacity.settings import CapacitySettings
from engine.core.arrays import Integers

Kind = TypeVar("Kind", bound="PartMeasurement")


class PartMeasurement:
    """Base of what a part measures, which is stored with its subject and found by its class."""

    def lags(self, matcher: Matcher) -> bool:
        """Whether it was measured at a threshold that `matcher` no longer has."""
        return False


@dataclass(frozen=True, eq=False)
class Measured:
    """Base of what parts add their measurements to: a set, a group or the whole result."""

    measurements: tuple[PartMeasurement, ...] = field(default=(), kw_only=True)

    def find(self, kind: type[Kind]) -> Kind | None:
        """The measurement of that class, or None if it was not asked for or is yet to come."""
        return next((one for one in self.measurements if isinstance(one, kind)), None)

    def adding(self, measurement: PartMeasurement) -> Self:
        """A copy that holds `measurement`, in place of any earlier one of its class."""
        others = (one for one in self.measurements if type(one) is not type(measurement))
        return replace(self, measurements=(*others, measurement))


@dataclass(frozen=True, eq=False)
class Distinct:
    """The rows that matched no row kept before them, on a walk through `samples` rows.

    That walk is in one order, without exact repeats. `growth` is over random orders, with them.
    """

    threshold: float
    rows: Integers  # of the dataset as it was given
    steps: Integers  # at which the walk met them
    samples: int
    growth: Growth
    forecast: Forecast | None = None
    backtest: Backtest | None = None

    @property
    def count(self) -> int:
        return len(self.rows)

    def among_first(self, samples: Integers | int) -> Integers:
        """The count after so many rows of the walk."""
        return np.asarray(np.searchsorted(self.steps, samples))


@dataclass(frozen=True, eq=False)
class Population(Measured):
    """A whole set, or one group of it, with the figures that stand beside its bound."""

    name: str
    samples: int  # measured
    repeats: int  # further rows, which repeat those exactly
    angles: Angles | None  # None if it is too small
    published: Angles | None = None  # of the rows that the paper's procedure would take
    equal_size: Subsets | None = None
    distinct: tuple[Distinct, ...] = ()  # one for each threshold that is read

    @property
    def given(self) -> int:
        """Its usable rows, repeats included."""
        return self.samples + self.repeats

    def distinct_at(self, threshold: float) -> Distinct | None:
        return next((one for one in self.distinct if one.threshold == threshold), None)


@dataclass(frozen=True, eq=False)
class MeasuredSet:
    """One generated set: where it comes from, its thresholds and what is known of it so far."""

    whole: Population
    generator: str  # the title without the extractor
    extractor: str | None
    dimension: int
    skipped: int
    matchers: tuple[Matcher, ...]  # analyses other than the grid use the first
    counted_at: tuple[float, ...]  # for each matcher, where it was read when pairs were counted
    unconditional_because: str | None  # why its identities could not give φ
    groups: tuple[Population, ...] = ()

    @property
    def title(self) -> str:
        return self.whole.name

    @property
    def angles(self) -> Angles:
        assert self.whole.angles is not None
        return self.whole.angles

    @property
    def distinct(self) -> Distinct | None:
        return self.whole.distinct_at(self.counted_at[0])

    def counted_for(self, threshold: float) -> float:
        """Where the counts for `threshold` were made: there, unless it has moved since."""
        return threshold if threshold in self.counted_at else self.counted_at[0]

    def adding(self, measurement: PartMeasurement) -> MeasuredSet:
        """A copy whose `whole` also holds `measurement`."""
        return replace(self, whole=self.whole.adding(measurement))


@dataclass(frozen=True, eq=False)
class CapacityResult(Measured):
    """The sets of one run. Its own measurements are those that belong to no single set."""

    settings: CapacitySettings
    sets: tuple[MeasuredSet, ...]
    real_title: str | None = None
    reference_repeats: int = 0
    real_repeats: int = 0
    series: Series | None = None

    def series_value(self, one: MeasuredSet) -> float:
        """The number in a set's name if the sets form a series, and otherwise its place."""
        place = self.sets.index(one)
        return self.series.values[place] if self.series else place

    @property
    def counts_lag(self) -> bool:
        """Whether the thresholds have moved since something was counted at them."""
        return any(_counts_lag(one, self.settings) for one in self.sets)


def read_thresholds(matchers: Sequence[Matcher], settings: CapacitySettings) -> tuple[float, ...]:
    """For each matcher, the threshold at which headlines, comparisons and counts are read."""
    return tuple(one.strictest if settings.at is None else settings.at for one in matchers)


def _counts_lag(one: MeasuredSet, settings: CapacitySettings) -> bool:
    if one.counted_at != read_thresholds(one.matchers, settings):
        return True
    return any(
        measurement.lags(one.matchers[0])
        for population in (one.whole, *one.groups)
        for measurement in population.measurements
    )
