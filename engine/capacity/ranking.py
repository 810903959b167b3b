"""Effective people, and the order of sets or groups by them. The bound never ranks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from engine.capacity.diversity import Vendi
from engine.capacity.estimates import Estimate
from engine.capacity.lookalikes import Rate, RealLookalikes, SetLookalikes
from engine.capacity.results import MeasuredSet, Population
from engine.capacity.settings import CapacitySettings

LIKE_REAL = 2  # times the real rate, which a set must be shown to stay within


@dataclass(frozen=True, eq=False)
class Diversity:
    """The figures to decide by, for a set or group at one threshold.

    `real` is the rate among different real people. Without it, effective people come out too low
    by the matcher's false matches.
    """

    threshold: float
    lookalikes: SetLookalikes
    real: Rate | None
    real_faces: RealLookalikes | None  # None if `real` was typed
    vendi: Vendi

    @property
    def rate(self) -> Rate:
        return self.lookalikes.rates[self.threshold]

    @property
    def excess(self) -> Rate:
        """The share of pairs that match beyond what different real people do."""
        return self.rate if self.real is None else self.rate.minus(self.real)

    @property
    def effective_people(self) -> float:
        """How many equally likely people would match as often; NaN if no excess is shown."""
        shown = self.rate.low > (self.real.value if self.real else 0)
        return 1 / self.excess.value if shown else math.nan

    @property
    def people_interval(self) -> tuple[float, float]:
        """The limits of effective people. One that the sample does not set is infinite."""
        low, high = (1 / x if x > 0 else math.inf for x in (self.excess.high, self.excess.low))
        return low, high

    @property
    def is_like_real(self) -> bool:
        """Whether the sample shows no excess, and is large enough to rule out a great one."""
        return (
            self.real is not None
            and math.isnan(self.effective_people)
            and self.rate.high <= LIKE_REAL * self.real.value
        )

    @property
    def times_real(self) -> float:
        """The look-alike rate as a multiple of real people's; NaN if theirs is unknown or 0."""
        return self.rate.value / self.real.value if self.real and self.real.value else math.nan

    def differs_from(self, other: Diversity) -> bool:
        """Whether the 95 % interval of their difference leaves out zero."""
        # The error of a real rate that both share cancels.
        shared = self.real == other.real
        gap = self.rate.minus(other.rate) if shared else self.excess.minus(other.excess)
        return gap.low > 0 or gap.high < 0


def diversity(
    measured: MeasuredSet, population: Population, estimate: Estimate, settings: CapacitySettings
) -> Diversity | None:
    """The figures of a set or group; None if they are yet to come, or it has no pair to count."""
    threshold = measured.counted_for(estimate.threshold)
    own, vendi = population.find(SetLookalikes), population.find(Vendi)
    if own is None or vendi is None or threshold not in own.rates:
        return None
    faces = population.find(RealLookalikes) or measured.whole.find(RealLookalikes)
    if faces is not None and threshold in faces.rates:
        return Diversity(threshold, own, faces.rates[threshold], faces, vendi)
    # A preset's FMR can be ten times off on other faces, so only one that was typed is trusted.
    fmr = estimate.matcher.fmr_at(threshold) if settings.fmrs else None
    return Diversity(threshold, own, None if fmr is None else Rate(fmr, fmr, fmr), None, vendi)


def ranks(everyone: Sequence[Diversity]) -> list[int]:
    """Each one's rank: 1, and one more for each that is shown to be more diverse."""
    return [
        1
        + sum(
            other.excess.value < one.excess.value and one.differs_from(other) for other in everyone
        )
        for one in everyone
    ]
