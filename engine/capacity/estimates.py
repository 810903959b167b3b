"""Capacities from measured or typed angles. All of it is quick enough to follow a slider."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from engine.capacity import geometry
from engine.capacity.angles import Angles, Identities
from engine.capacity.geometry import half_angle, log10_as_published
from engine.capacity.lookalikes import Lookalikes, RealLookalikes, SetLookalikes
from engine.capacity.matchers import Matcher, preset_matchers
from engine.capacity.results import CapacityResult, MeasuredSet, Population
from engine.capacity.settings import LIVE_SETTINGS, CalculatorSettings, CapacitySettings
from engine.capacity.thresholds import require_one_source, stated_matchers
from engine.core.arrays import Doubles
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset


@dataclass(frozen=True)
class CapacityPoint:
    """One operating point. A figure is NaN where it is unknown or was not asked for.

    `fmr` is what the threshold is meant to give, and `measured_fmr` what it gives on the real or
    labelled faces named by `measured_on`.
    """

    threshold: float
    fmr: float | None
    log10_capacity: float
    log10_ceiling: float
    log10_as_published: float
    measured_fmr: float | None = None
    measured_on: str | None = None


@dataclass(frozen=True)
class Estimate:
    """Two caps and a matcher. An angle is NaN if the data cannot give it."""

    name: str
    dimension: int
    inter_angle: float
    intra_angle: float
    matcher: Matcher
    published_angles: tuple[float, float] | None = None  # θ and φ
    at: float | None = None
    equal_size_angles: tuple[float, ...] = ()  # the lowest, median and highest θ of subsets
    obstacle: str | None = None  # why an angle is unknown
    strangers: Lookalikes | None = None  # pairs of different people, to check the FMRs on

    @property
    def threshold(self) -> float:
        """The threshold at which headlines and comparisons are read."""
        return self.matcher.strictest if self.at is None else self.at

    def log10_capacity(
        self,
        *,
        inter: ArrayLike | None = None,
        intra: ArrayLike | None = None,
        threshold: ArrayLike | None = None,
    ) -> Doubles:
        """The capacity's logarithm, with θ, φ or the threshold exchanged. Arguments broadcast."""
        return geometry.log10_capacity(
            self.dimension,
            self.inter_angle if inter is None else inter,
            self.intra_angle if intra is None else intra,
            self.threshold if threshold is None else threshold,
        )

    @cached_property
    def points(self) -> tuple[CapacityPoint, ...]:
        """The matcher's operating points, strictest first."""
        thresholds, angles = self.matcher.thresholds, self.published_angles
        published = log10_as_published(self.dimension, *angles, thresholds) if angles else math.nan
        return self._points(thresholds, published)

    @cached_property
    def reading(self) -> CapacityPoint:
        """The point at `threshold`."""
        return self.point_at(self.threshold)

    def point_at(self, threshold: float) -> CapacityPoint:
        listed = (point for point in self.points if point.threshold == threshold)
        return next(listed, None) or self._points([threshold], math.nan)[0]

    def _points(
        self, thresholds: Sequence[float], published: ArrayLike
    ) -> tuple[CapacityPoint, ...]:
        capacities = self.log10_capacity(threshold=thresholds)
        ceilings = geometry.log10_ceiling(self.dimension, self.intra_angle, thresholds)
        figures = np.column_stack(np.broadcast_arrays(capacities, ceilings, published))
        # With φ = 0 and a cosine of 1, a person takes no room and there is no bound.
        figures[np.isinf(figures)] = math.nan
        return tuple(
            self._checked(CapacityPoint(threshold, self.matcher.fmr_at(threshold), *own))
            for threshold, own in zip(thresholds, figures.tolist(), strict=True)
        )

    def _checked(self, point: CapacityPoint) -> CapacityPoint:
        if self.strangers is None or point.threshold not in self.strangers.rates:
            return point
        rate = self.strangers.rates[point.threshold]
        return replace(point, measured_fmr=rate.value, measured_on=self.strangers.title)


def estimate(
    measured: MeasuredSet,
    settings: CapacitySettings,
    group: Population | None = None,
    matcher: Matcher | None = None,
) -> Estimate:
    """The estimate of a set or of one `group` of it, under `matcher` or else the set's first."""
    population, matcher = group or measured.whole, matcher or measured.matchers[0]
    published = (
        _cap_angles(population.published, matcher, settings) if population.published else None
    )
    inter, intra = _cap_angles(population.angles, matcher, settings)
    subsets = population.equal_size
    return Estimate(
        population.name,
        measured.dimension,
        inter,
        intra,
        matcher,
        published,
        settings.at,
        tuple(subsets.inter_angles(settings.quantile).tolist()) if subsets else (),
        _obstacle(inter, intra, settings),
        _strangers(measured),
    )


def _strangers(measured: MeasuredSet) -> Lookalikes | None:
    """The real faces at hand or else, if it has identities, the set's own."""
    own = measured.whole.find(SetLookalikes)
    return measured.whole.find(RealLookalikes) or (own if measured.angles.identities else None)


def revised(
    result: CapacityResult, data: Sequence[Dataset], settings: CapacitySettings
) -> CapacityResult | None:
    """The result of the same inputs under other settings, or None if those need a new run.

    Its counts lag if a threshold has moved. `job.recount` brings them up to date.
    """
    if _fixed(settings) != _fixed(result.settings):
        return None
    sets = result.sets
    if _is_stated(settings):
        found = stated_matchers(data, settings)
        sets = tuple(replace(one, matchers=own) for one, own in zip(sets, found, strict=True))
    if _is_stated(settings) != _is_stated(result.settings):
        return None  # a reference set also gives the real rate of look-alikes
    return replace(result, settings=settings, sets=sets)


def _is_stated(settings: CapacitySettings) -> bool:
    return bool(settings.preset or settings.thresholds)


def _obstacle(inter: float, intra: float, settings: CapacitySettings) -> str | None:
    if math.isnan(inter):
        return f"too small: fewer than {settings.smallest_group:,} photos"
    return "too small: no person with two photos" if math.isnan(intra) else None


def _fixed(settings: CapacitySettings) -> Mapping[str, object]:
    return {name: value for name, value in settings.values().items() if name not in LIVE_SETTINGS}


def _cap_angles(
    angles: Angles | None, matcher: Matcher, settings: CapacitySettings
) -> tuple[float, float]:
    if angles is None:
        return math.nan, math.nan
    inter = angles.minima.inter_angle(settings.quantile)
    return inter, intra_angle(angles.identities, matcher, settings)


def intra_angle(people: Identities | None, matcher: Matcher, settings: CapacitySettings) -> float:
    """φ: as it was set, or else from the identities, or else from the strictest threshold."""
    if settings.intra_angle is not None:
        return settings.intra_angle
    return float(half_angle(matcher.strictest)) if people is None else people.intra_angle


def calculate(*, settings: CalculatorSettings, progress: Progress = SILENT) -> Estimate:
    """Estimate a capacity from the typed angles and thresholds of `settings`, without data."""
    inter, intra = settings.inter_angle, settings.intra_angle
    if inter is None:
        raise InputError("Give the inter-class angle θ (--inter-angle).", "inter_angle")
    matcher = _matcher(settings)
    if intra is None:
        intra = float(half_angle(matcher.strictest))
    if intra == 0 and matcher.strictest == 1:
        raise InputError(
            "With φ = 0 and δ = 0 a person takes no room, so there is no bound. Raise one of them.",
            "intra_angle",
        )
    published = (inter, intra) if settings.as_published else None
    return Estimate("Capacity", settings.dimension, inter, intra, matcher, published)


def _matcher(settings: CalculatorSettings) -> Matcher:
    require_one_source(
        preset=settings.preset, thresholds=settings.thresholds, deltas=settings.deltas
    )
    if settings.preset:
        return preset_matchers(settings.preset, "this calculation", settings.dimension)[0]
    return Matcher.typed(settings.thresholds or [math.cos(2 * delta) for delta in settings.deltas])
