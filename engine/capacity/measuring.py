"""What the job and its parts work with: the inputs made ready, and the steps that measure them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.capacity.angles import Angles, Identities, measure_angles, measure_identities
from engine.capacity.geometry import PUBLISHED_ROWS
from engine.capacity.matchers import Matcher
from engine.capacity.prediction import Labeller, Prediction
from engine.capacity.results import CapacityResult, MeasuredSet, Population, read_thresholds
from engine.capacity.settings import CapacitySettings
from engine.core.arrays import Integers
from engine.core.progress import Progress
from engine.data.dataset import Dataset, dataset_names
from engine.data.duplicates import find_originals, is_repeat, times_joined, without_repeats
from engine.data.labels import Labels
from engine.data.splits import people_of
from engine.data.unit_rows import UnitRows
from engine.methods.settings import CROWD


@dataclass(frozen=True)
class PartInputs:
    """What a part plans its steps from. `real` and `reference` have no exact repeats."""

    sets: Sequence[PreparedSet]
    real: Dataset | None
    settings: CapacitySettings
    reference: Dataset | None = None
    prediction: Prediction | None = None  # if a model has labelled their groups


@dataclass(frozen=True)
class PartStep:
    """A piece of a part's work, which takes the result so far and returns it with more."""

    stage: str  # shown beside the progress bar; a partial result follows each stage
    pairs: float  # roughly how many it compares, for its share of the progress bar
    run: Callable[[CapacityResult, Progress], CapacityResult]
    early: bool = False  # it bears on the headline, so it goes before the steps that do not
    counts: bool = False  # it depends on the thresholds, and is run again when they move


class PreparedSet:
    """One generated set, checked against the settings and ready to be measured.

    Angles are measured on its `rows`, which leave out exact repeats, and diversity on its `draws`,
    which keep them. A set may be too large to copy.
    `people` are the identities that give φ, if any do, and `real` is the set to compare it with.
    """

    def __init__(
        self,
        number: int,
        dataset: Dataset,
        title: str,
        real: Dataset | None,
        settings: CapacitySettings,
        progress: Progress,
    ) -> None:
        dataset.require_rows(2, "an angle between photos", "data")
        if real is not None:
            dataset.require_comparable(real, "real")
        self.dataset, self.title, self.real, self.settings = dataset, title, real, settings
        self._number, self._originals = number, find_originals(dataset, progress)
        self.repeated = is_repeat(self._originals)
        self.rows = np.flatnonzero(~self.repeated)
        self._joined = times_joined(np.bincount(self._originals)[self.rows])
        self.draws = self.drawn(np.arange(len(dataset)))
        self.people = _conditioning_people(dataset, self.rows, settings)
        self._identities: Identities | None = None

    def step(
        self,
        stage: str,
        pairs: float,
        measure: Callable[[Self, MeasuredSet, Progress], MeasuredSet],
        *,
        early: bool = False,
        counts: bool = False,
    ) -> PartStep:
        """A step in which `measure` adds to what is known of this set alone."""

        def run(result: CapacityResult, progress: Progress) -> CapacityResult:
            sets = list(result.sets)
            sets[self._number] = measure(self, sets[self._number], progress)
            return replace(result, sets=tuple(sets))

        return PartStep(stage, pairs, run, early, counts)

    def measure_bound(self, matchers: tuple[Matcher, ...], progress: Progress) -> MeasuredSet:
        """Measure the angles of the whole set, which is all that the bound needs."""
        dataset = self.dataset
        extractor = dataset.extractor.name if dataset.extractor else None
        return MeasuredSet(
            self.measure_population(self.title, np.arange(len(dataset)), progress),
            self.title.removesuffix(f" ({extractor})"),
            extractor,
            dataset.dimension,
            len(dataset.skipped),
            matchers,
            read_thresholds(matchers, self.settings),
            self._unused_identities(),
        )

    def measure_population(self, name: str, given: Integers, progress: Progress) -> Population:
        """Measure the angles of the `given` rows, which include their exact repeats."""
        rows, as_published = self.unrepeated(given), self.settings.as_published
        # The paper's procedure takes the first rows as they come, repeats and all.
        first = given[:PUBLISHED_ROWS]
        apart = as_published and not np.array_equal(first, rows)
        of_all, of_first = progress.split(len(rows) ** 2, apart * len(first) ** 2)
        angles = self._angles(rows, np.bincount(self._originals[given])[rows], of_all)
        published = self._angles(first, np.ones_like(first), of_first) if apart else angles
        return Population(
            name, len(rows), len(given) - len(rows), angles, published if as_published else None
        )

    def unrepeated(self, given: Integers) -> Integers:
        """The `given` rows without those that repeat another exactly."""
        return given[~self.repeated[given]]

    def drawn(self, given: Integers) -> Integers:
        """The `given` rows as a sample of the generator, which has collapsed where it repeats.

        Only the repeats of a set that was joined to itself are no evidence, and are left out.
        """
        if self._joined == 1:
            return given
        copies = np.bincount(self._originals[given], minlength=len(self.dataset))
        return np.arange(len(copies)).repeat(-(-copies // self._joined))

    def unit(self, rows: Integers) -> UnitRows:
        """The embeddings of `rows`, which are in rising order."""
        unit = self.dataset.unit
        return unit if len(rows) == len(unit) else unit.subset(rows)

    def identities(self, progress: Progress) -> Identities | None:
        """The angles within the whole set's `people`, which are measured once."""
        if self.people is not None and self._identities is None:
            people = self.people.subset(self.rows)
            self._identities = measure_identities(self.unit(self.rows), people, progress)
        return self._identities

    def _angles(self, rows: Integers, copies: Integers, progress: Progress) -> Angles:
        unit = self.unit(rows)
        if self.people is None:
            return measure_angles(unit, copies, None, progress)
        people = self.people.subset(rows)
        within, across = progress.split(np.square(people.counts()).sum(), len(rows) ** 2)
        whole = np.array_equal(rows, self.rows)
        identities = self.identities(within) if whole else measure_identities(unit, people, within)
        return measure_angles(unit, copies, identities, across)

    def _unused_identities(self) -> str | None:
        dataset, settings = self.dataset, self.settings
        if dataset.identities is None or self.people is not None or settings.unconditional:
            return None
        if confirmed_people(dataset, settings) is None:
            return "sub-folders count as people only once you confirm it"
        return "no identity has two different photos"


def prepare_inputs(
    settings: CapacitySettings,
    progress: Progress,
    data: Sequence[Dataset],
    reference: Dataset | None = None,
    real: Dataset | None = None,
    predict_from: Dataset | None = None,
) -> PartInputs:
    """Check the inputs against each other, and make them ready to be measured."""
    is_real = [one is real for one in data]
    reference, real = (
        None if one is None else without_repeats(one, progress) for one in (reference, real)
    )
    prediction = None
    if predict_from is not None:
        labeller = Labeller(
            predict_from, settings, replace(progress, width=0).named("Learning groups")
        )
        prediction, data = labeller.accuracy(data), [*map(labeller.label, data)]
        # Real faces are labelled alike, so that each group has its counterpart among them.
        reference, real = (
            None if one is None else labeller.label(one) for one in (reference, real)
        )
    if real is not None:
        real.require_rows(2, "a comparison", "real")
        if reference is None and settings.distinct_rows:
            reference = None if settings.preset or settings.thresholds else real
    sets = [
        PreparedSet(number, one, title, None if is_real[number] else real, settings, progress)
        for number, (one, title) in enumerate(zip(data, dataset_names(data), strict=True))
    ]
    return PartInputs(sets, real, settings, reference, prediction)


def confirmed_people(dataset: Dataset, settings: CapacitySettings) -> Labels | None:
    """The set's identities, unless they are sub-folders that nobody has confirmed as people.

    Generators write shards and categories as sub-folders too.
    """
    unconfirmed = dataset.identities_from_folders and not settings.folders_are_people
    return None if unconfirmed else dataset.identities


def real_people(real: Dataset, settings: CapacitySettings) -> Integers:
    """A number for each row of a real set, which is the same for rows that may not be strangers.

    Pairs within one of many sub-folders are better left out, whether those are people or not.
    """
    named = confirmed_people(real, settings) is not None or real.people >= CROWD
    return people_of(real) if named else np.arange(len(real))


def _conditioning_people(
    dataset: Dataset, rows: Integers, settings: CapacitySettings
) -> Labels | None:
    """The identities from which φ is measured, or None for an unconditional estimate."""
    people = None if settings.unconditional else confirmed_people(dataset, settings)
    return people if people is not None and (people.subset(rows).counts() > 1).any() else None
