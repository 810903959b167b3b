"""The steps that measure one set. Each takes what is known so far and adds to it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.capacity.angles import Angles, measure_angles
from engine.capacity.geometry import PUBLISHED_ROWS
from engine.capacity.leakage import measure_leakage
from engine.capacity.matchers import Matcher
from engine.capacity.outliers import find_outliers
from engine.capacity.people import conditioning_people, confirmed_people, measure_separation
from engine.capacity.results import Distinct, MeasuredSet, Population
from engine.capacity.settings import CapacitySettings
from engine.capacity.subsets import draw_subsets, sample_curve
from engine.core.arrays import Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.attributes import attribute_groups, by_majority
from engine.data.dataset import Dataset
from engine.data.duplicates import find_originals, is_repeat
from engine.data.labels import UNKNOWN
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import distinct_rows

MAX_GROUPS = 200


class SetMeasurer:
    """Checks one set against the settings when it is made, so that a job fails early.

    Only its `rows` are measured, which leave out exact repeats. A set may be too large to copy.
    """

    def __init__(
        self,
        dataset: Dataset,
        title: str,
        real: Dataset | None,
        settings: CapacitySettings,
        progress: Progress,
    ) -> None:
        dataset.require_rows(2, "an angle between rows", "data")
        if real is not None:
            dataset.require_comparable(real, "real")
        self.dataset, self._title, self._settings = dataset, title, settings
        self.real, self._originals = real, find_originals(dataset, progress)
        self._repeated = is_repeat(self._originals)
        self.rows = np.flatnonzero(~self._repeated)
        self.people = conditioning_people(dataset, self.rows, settings)
        self.groups = self._group_rows()

    @property
    def group_sizes(self) -> list[int]:
        """Of the groups that are large enough for an estimate."""
        sizes = (len(self._measured(given)) for given in self.groups.values())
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
        counts = _count_distinct(self.dataset, self.rows, known.matchers, progress)
        return replace(known, whole=replace(known.whole, distinct=counts))

    def count_real(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        """Real sets are often sorted, so their first rows would not stand for them."""
        assert self.real is not None
        shuffled = np.random.default_rng(self._settings.seed).permutation(len(self.real))
        rows = shuffled[: len(self.rows)]
        (count,) = _count_distinct(self.real, rows, known.matchers[:1], progress)
        return replace(known, real_distinct=count)

    def separate_people(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        assert self.people is not None
        threshold = known.matchers[0].strictest
        groups = [self.rows[own] for own in self.people.subset(self.rows).groups()]
        separation = measure_separation(self.dataset, groups, threshold, progress)
        return replace(known, separation=separation)

    def find_outliers(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        outliers = find_outliers(self.dataset, self.rows, known.angles, progress)
        return replace(known, outliers=outliers)

    def measure_groups(
        self, equal_size: int | None, known: MeasuredSet, progress: Progress
    ) -> MeasuredSet:
        shares = progress.split(*(len(rows) ** 2 for rows in self.groups.values()))
        groups = []
        for (name, given), share in zip(self.groups.items(), shares, strict=True):
            rows = self._measured(given)
            group = Population(name, len(rows), len(given) - len(rows), None)
            measuring, drawing, counting = share.split(1, 2, 1)
            if len(rows) >= self._settings.smallest_group:
                group = self._population(name, given, measuring)
                group = self._at_equal_size(group, self._unit(rows), equal_size, drawing)
            if self._settings.distinct:
                counts = _count_distinct(self.dataset, rows, known.matchers, counting)
                group = replace(group, distinct=counts)
            groups.append(group)
        return replace(known, groups=tuple(groups))

    def equalise(self, size: int | None, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        whole = self._at_equal_size(known.whole, self._unit(self.rows), size, progress)
        return replace(known, whole=whole)

    def trace_sample_curve(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        curve = sample_curve(self._unit(self.rows), known.angles.minima, self._settings, progress)
        return replace(known, sample_curve=curve)

    def find_leakage(self, known: MeasuredSet, progress: Progress) -> MeasuredSet:
        assert self.real is not None
        return replace(known, leakage=measure_leakage(self.dataset, self.rows, self.real, progress))

    def _population(self, name: str, given: Integers, progress: Progress) -> Population:
        rows, as_published = self._measured(given), self._settings.as_published
        # The paper's procedure takes the first rows as they come, repeats and all.
        first = given[:PUBLISHED_ROWS]
        apart = as_published and not np.array_equal(first, rows)
        of_all, of_first = progress.split(len(rows) ** 2, apart * len(first) ** 2)
        angles = self._angles(rows, np.bincount(self._originals[given])[rows], of_all)
        published = self._angles(first, np.ones_like(first), of_first) if apart else angles
        return Population(
            name, len(rows), len(given) - len(rows), angles, published if as_published else None
        )

    def _measured(self, given: Integers) -> Integers:
        return given[~self._repeated[given]]

    def _unit(self, rows: Integers) -> UnitRows:
        unit = self.dataset.unit
        return unit if len(rows) == len(unit) else unit.subset(rows)

    def _angles(self, rows: Integers, copies: Integers, progress: Progress) -> Angles:
        people = None if self.people is None else self.people.subset(rows)
        return measure_angles(self._unit(rows), copies, people, progress)

    def _at_equal_size(
        self, population: Population, unit: UnitRows, size: int | None, progress: Progress
    ) -> Population:
        if population.angles is None or size is None or size > len(unit):
            return population
        subsets = draw_subsets(unit, population.angles.minima, size, self._settings, progress)
        return replace(population, equal_size=subsets)

    def _group_rows(self) -> dict[str, Integers]:
        """Each group's rows, repeats included."""
        by = self._settings.by
        if by is None or by.strip().lower() not in self.dataset.attributes:
            return {}
        groups = attribute_groups(self.dataset, by, self._settings.band_width, "by")
        if self.people is not None:
            votes = np.where(self._repeated & self.people.known, UNKNOWN, groups.codes)
            groups = by_majority(replace(groups, codes=votes), self.people)
        if len(groups.values) > MAX_GROUPS:
            raise InputError(
                f"“{by}” splits {self._title} into {len(groups.values):,} groups, and the limit is "
                f"{MAX_GROUPS}. Choose another attribute, or wider bands.",
                "by",
            )
        named = zip(groups.values, groups.groups(), strict=True)
        return {name: given for name, given in named if len(self._measured(given))}

    def _unused_identities(self) -> str | None:
        dataset, settings = self.dataset, self._settings
        if dataset.identities is None or self.people is not None or settings.unconditional:
            return None
        if confirmed_people(dataset, settings) is None:
            return "sub-folders count as people only once you confirm it"
        return "no identity has two different rows"


def _count_distinct(
    dataset: Dataset, rows: Integers, matchers: Sequence[Matcher], progress: Progress
) -> tuple[Distinct, ...]:
    thresholds = dict.fromkeys(matcher.strictest for matcher in matchers)
    shares = progress.split(*[1.0] * len(thresholds))
    unit, counts = dataset.unit.subset(rows), []
    for threshold, share in zip(thresholds, shares, strict=True):
        steps = distinct_rows(unit, threshold, share)
        counts.append(Distinct(threshold, rows[steps], steps, len(rows)))
    return tuple(counts)
