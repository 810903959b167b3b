"""What the capacity job measures. The figures themselves are derived from it in `estimates`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.capacity.angles import Angles
from engine.capacity.leakage import Chance, Leakage
from engine.capacity.matchers import Matcher
from engine.capacity.outliers import Outlier
from engine.capacity.people import Separation
from engine.capacity.settings import CapacitySettings
from engine.capacity.subsets import Subsets
from engine.core.arrays import Integers


@dataclass(frozen=True, eq=False)
class Distinct:
    """The rows kept on a walk through `samples` rows."""

    threshold: float
    rows: Integers  # of the dataset as it was given
    steps: Integers  # at which the walk met them
    samples: int

    @property
    def count(self) -> int:
        return len(self.rows)

    def among_first(self, samples: Integers | int) -> Integers:
        return np.asarray(np.searchsorted(self.steps, samples))


@dataclass(frozen=True, eq=False)
class Population:
    """A whole set, or one group of it."""

    name: str
    samples: int  # measured
    repeats: int  # further rows, which repeat those exactly
    angles: Angles | None  # None if it is too small
    published: Angles | None = None  # of the rows that the paper's procedure would take
    equal_size: Subsets | None = None
    distinct: tuple[Distinct, ...] = ()  # one for each strictest threshold

    @property
    def given(self) -> int:
        """Its usable rows, repeats included."""
        return self.samples + self.repeats

    def distinct_for(self, matcher: Matcher) -> Distinct | None:
        """The count at its strictest threshold or, if that has moved since, one at another."""
        fitting = (one for one in self.distinct if one.threshold == matcher.strictest)
        return next(fitting, self.distinct[0] if self.distinct else None)


@dataclass(frozen=True, eq=False)
class MeasuredSet:
    whole: Population
    generator: str  # the title without the extractor
    extractor: str | None
    dimension: int
    skipped: int
    matchers: tuple[Matcher, ...]  # analyses other than the grid use the first
    unconditional_because: str | None  # why its identities could not give φ
    grouped: bool  # whether it has groups, though they may not be measured yet
    outliers: tuple[Outlier, ...] = ()
    groups: tuple[Population, ...] = ()
    separation: Separation | None = None
    real_distinct: Distinct | None = None
    sample_curve: tuple[Subsets, ...] = ()
    leakage: Leakage | None = None

    @property
    def title(self) -> str:
        return self.whole.name

    @property
    def angles(self) -> Angles:
        assert self.whole.angles is not None
        return self.whole.angles

    @property
    def distinct(self) -> Distinct | None:
        return self.whole.distinct_for(self.matchers[0])


@dataclass(frozen=True, eq=False)
class CapacityResult:
    settings: CapacitySettings
    sets: tuple[MeasuredSet, ...]
    real_title: str | None = None
    chance: Chance | None = None
    reference_repeats: int = 0
    real_repeats: int = 0

    @property
    def counts_lag(self) -> bool:
        """Whether the thresholds have moved since the distinct faces were counted."""
        return any(
            (distinct := one.whole.distinct_for(matcher)) is not None
            and (distinct.threshold != matcher.strictest or self._others_lag(one))
            for one in self.sets
            for matcher in one.matchers
        )

    @staticmethod
    def _others_lag(one: MeasuredSet) -> bool:
        """The real set and the identities are counted at the first matcher's threshold only."""
        counts = (one.real_distinct, one.separation)
        return any(count and count.threshold != one.matchers[0].strictest for count in counts)
