"""The steps that measure one set. Each takes what is known so far and adds to it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Integers
from engine.capacity.angles import Angles, measure_angles
from engine.capacity.leakage import measure_leakage
from engine.capacity.matchers import Matcher
from engine.capacity.outliers import find_outliers
from engine.capacity.people import conditioning_people, confirmed_people, measure_separation
from engine.capacity.published import PUBLISHED_ROWS
from engine.capacity.results import Distinct, MeasuredSet, Population
from engine.capacity.settings import CapacitySettings
from engine.capacity.subsets import draw_subsets, sample_curve
from engine.datasets.bands import attribute_groups, by_majority
from engine.datasets.dataset import Dataset
from engine.datasets.unit_rows import UnitRows
from engine.errors import InputError
from engine.pairwise.distinct import distinct_rows
from engine.progress import Progress

MOST_GROUPS = 200


class SetMeasurer:
    """Checks one set against the settings when it is made, so that a job fails early."""

    def __init__(
        self, dataset: Dataset, title: str, real: Dataset | None, settings: CapacitySettings
    ) -> None:
        dataset.require_rows(2, "an angle between rows", "data")
        if real is not None:
            dataset.require_comparable(real, "real")
        self.dataset, self._title, self._settings = dataset, title, settings
        self.real = None if real is dataset else real
        self.people = conditioning_people(dataset, settings)
        self.groups = self._group_rows()

    @property
    def group_sizes(self) -> list[int]:
        """Of the groups that are large enough for an estimate."""
        sizes = map(len, self.groups.values())
        return [size for size in sizes if size >= self._settings.smallest_group]

    def start(self, matchers: tuple[Matcher, ...], progress: Progress) -> MeasuredSet:
        dataset = self.dataset
        extractor = dataset.extractor.name if dataset.extractor else None
        return MeasuredSet(
            self._population(self._title, np.arange(len(dataset)), progress),
            self._title.removesuffix(f" ({extractor})"),
            extractor,
            dataset.dimension,
            len(dataset.skipped),
            matchers,
            self._unused_identities(),
            bool(self.groups),
        )

    def count_distinct(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        counts = _count_distinct(self.dataset.unit, known.matchers, progress)
        return replace(known, whole=replace(known.whole, distinct=counts))

    def count_real(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        """Real sets are often sorted, so their first rows would not stand for them."""
        assert self.real is not None
        shuffled = np.random.default_rng(self._settings.seed).permutation(len(self.real))
        rows = shuffled[: len(self.dataset)]
        (count,) = _count_distinct(self.real.unit.subset(rows), known.matchers[:1], progress)
        return replace(known, real_distinct=count)

    def separate_people(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        assert self.people is not None
        threshold = known.matchers[0].strictest
        separation = measure_separation(self.dataset, self.people, threshold, progress)
        return replace(known, separation=separation)

    def find_outliers(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        return replace(known, outliers=find_outliers(self.dataset, known.angles, progress))

    def measure_groups(
        self, equal_size: int | None, known: MeasuredSet, progress: Progress
    ) -> MeasuredSet:
        shares = progress.split(*(len(rows) ** 2 for rows in self.groups.values()))
        groups = []
        for (name, rows), share in zip(self.groups.items(), shares, strict=True):
            unit, group = self.dataset.unit.subset(rows), Population(name, len(rows), None)
            measuring, drawing, counting = share.split(1, 2, 1)
            if len(rows) >= self._settings.smallest_group:
                group = self._population(name, rows, measuring)
                group = self._at_equal_size(group, unit, equal_size, drawing)
            if self._settings.distinct:
                group = replace(group, distinct=_count_distinct(unit, known.matchers, counting))
            groups.append(group)
        return replace(known, groups=tuple(groups))

    def equalise(self, size: int | None, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        whole = self._at_equal_size(known.whole, self.dataset.unit, size, progress)
        return replace(known, whole=whole)

    def trace_sample_curve(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        curve = sample_curve(self.dataset.unit, known.angles.minima, self._settings, progress)
        return replace(known, sample_curve=curve)

    def find_leakage(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        assert self.real is not None
        return replace(known, leakage=measure_leakage(self.dataset, self.real, progress))

    def _population(self, name: str, rows: Integers, progress: Progress) -> Population:
        cut = self._settings.as_published and len(rows) > PUBLISHED_ROWS
        of_all, of_first = progress.split(len(rows) ** 2, cut * PUBLISHED_ROWS**2)
        angles = self._angles(rows, of_all)
        published = self._angles(rows[:PUBLISHED_ROWS], of_first) if cut else angles
        return Population(
            name, len(rows), angles, published if self._settings.as_published else None
        )

    def _angles(self, rows: Integers, progress: Progress) -> Angles:
        unit = self.dataset.unit
        people = None if self.people is None else self.people.subset(rows)
        return measure_angles(
            unit if len(rows) == len(unit) else unit.subset(rows), people, progress
        )

    def _at_equal_size(
        self, population: Population, unit: UnitRows, size: int | None, progress: Progress
    ) -> Population:
        if population.angles is None or size is None or size > len(unit):
            return population
        subsets = draw_subsets(unit, population.angles.minima, size, self._settings, progress)
        return replace(population, equal_size=subsets)

    def _group_rows(self) -> dict[str, Integers]:
        by = self._settings.by
        if by is None or by.strip().lower() not in self.dataset.attributes:
            return {}
        groups = attribute_groups(self.dataset, by, self._settings.band_width, "by")
        if self.people is not None:
            groups = by_majority(groups, self.people)
        if len(groups.values) > MOST_GROUPS:
            raise InputError(
                f"“{by}” splits {self._title} into {len(groups.values):,} groups, and the limit is "
                f"{MOST_GROUPS}. Choose another attribute, or wider bands.",
                "by",
            )
        return dict(zip(groups.values, groups.groups(), strict=True))

    def _unused_identities(self) -> str | None:
        dataset, settings = self.dataset, self._settings
        if dataset.identities is None or self.people is not None or settings.unconditional:
            return None
        if confirmed_people(dataset, settings) is None:
            return "sub-folders count as people only once you confirm it"
        return "no identity has two rows"


def _count_distinct(
    unit: UnitRows, matchers: Sequence[Matcher], progress: Progress
) -> tuple[Distinct, ...]:
    thresholds = dict.fromkeys(matcher.strictest for matcher in matchers)
    shares = progress.split(*[1.0] * len(thresholds))
    return tuple(
        Distinct(threshold, distinct_rows(unit, threshold, share), len(unit))
        for threshold, share in zip(thresholds, shares, strict=True)
    )
