"""Whether generated faces lie closer to real ones than those faces' own neighbours do.

Some real faces, such as children's, have many close strangers, and others have none. So a face is
judged by its distance ratio: its distance to the nearest real face, divided by the distance from
that real face to its own fifth-nearest neighbour.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.capacity.angles import random_rows
from engine.capacity.measuring import (
    PartInputs,
    PartStep,
    PreparedSet,
    confirmed_people,
    real_people,
)
from engine.capacity.results import CapacityResult, MeasuredSet, PartMeasurement
from engine.capacity.settings import CapacitySettings
from engine.core.arrays import Doubles, Floats, Integers, Mask
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.unit_rows import UnitRows
from engine.documents.document import Photo
from engine.documents.faces import face_of
from engine.pairwise.extremes import nearest_matches
from engine.pairwise.ranking import top_matches
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.tiles import score_pairs

CHANCE_ROWS = 10_000
UNUSUAL_SHARE = 0.01
COPY_RATIO = 0.4
NEIGHBOUR = 5  # not the nearest, which may be a further photo of the same person
PAIRS_LISTED, MAX_PAIRS = 25, 5_000
_CANDIDATES = 2 * NEIGHBOUR
_RANDOM_PAIRS = 20_000
_HIDDEN = -2.0  # below every cosine
_LEAST_GAP = 1e-4  # between a cosine and 1; below it, rounding would decide a ratio


@dataclass(frozen=True, eq=False)
class Nearest:
    """Each of some faces' nearest real face: its row, the cosine and the distance ratio."""

    rows: Integers
    cosines: Doubles
    ratios: Doubles

    @property
    def copies(self) -> Mask:
        return self.ratios <= COPY_RATIO

    def share_from(self, threshold: float) -> float:
        """The share of faces whose cosine is `threshold` or more."""
        return float(np.mean(self.cosines >= threshold))


@dataclass(frozen=True, eq=False)
class Chance(PartMeasurement):
    """How close real faces come to the rest of their own set.

    `strangers` leaves out what looks like the same person, and so says what is unusual. `others`
    leaves out only known identities, and so says how often a further real sample would be unusual.
    """

    title: str
    samples: int
    strangers: Nearest
    others: Nearest
    repeat_cosine: float | None  # without identities, closer faces were taken for one person

    @property
    def unusual_ratio(self) -> float:
        """What only `UNUSUAL_SHARE` of strangers fall below."""
        return float(np.quantile(self.strangers.ratios, UNUSUAL_SHARE))

    @property
    def expected_share(self) -> float:
        """The share of unusually close faces in a set that is drawn as the real one was."""
        return max(UNUSUAL_SHARE, float(self.unusual(self.others).mean()))

    def unusual(self, nearest: Nearest) -> Mask:
        """Which faces are near copies, or closer than nearly all real strangers come."""
        return nearest.copies | (nearest.ratios < self.unusual_ratio)

    def exceeds(self, nearest: Nearest, expected: float) -> bool:
        """Whether the unusual share is twice the `expected` one, and two standard errors above."""
        share, faces = float(self.unusual(nearest).mean()), len(nearest.rows)
        # Two real faces that are close count each other, so only half of them are independent.
        real = len(self.others.rows) / 2
        pooled = (share * faces + expected * real) / (faces + real)
        error = math.sqrt(pooled * (1 - pooled) * (1 / faces + 1 / real))
        return share - expected > max(expected, 2 * error)


@dataclass(frozen=True)
class ClosePair:
    """A generated face and the real one that is nearest to it."""

    cosine: float
    ratio: float
    unusual: bool
    generated: str
    real: str
    real_identity: str | None
    faces: tuple[Photo | None, Photo | None]


@dataclass(frozen=True, eq=False)
class Leakage(PartMeasurement):
    """The nearest real faces of a set's rows, and the closest of those pairs."""

    nearest: Nearest
    flagged: Integers  # the rows of the dataset that are unusually close
    closest: tuple[ClosePair, ...]  # lowest ratio first: the flagged, and at least `PAIRS_LISTED`


class RealSearch:
    """A real set without exact repeats, ready to be searched. Raises InputError if it is unfit."""

    def __init__(self, real: Dataset, settings: CapacitySettings) -> None:
        real.require_rows(2, "a comparison", "real")
        people = confirmed_people(real, settings)
        if people is not None and people.counts().max(initial=0) == len(real):
            raise InputError(f"{real.title} shows one person, and chance needs strangers.", "real")
        self.dataset, self._seed = real, settings.seed
        self._person = real_people(real, settings)
        labelled = people is not None and people.known.all()
        self._repeat_cosine = None if labelled else _repeat_cosine(real, settings.seed)

    def search_pairs(self, faces: int) -> float:
        """The work of `search`, for sharing out the progress bar."""
        return (faces + min(faces, len(self.dataset))) * len(self.dataset)

    def chance_pairs(self) -> float:
        return 4 * min(len(self.dataset), CHANCE_ROWS) * len(self.dataset)

    def search(self, unit: UnitRows, progress: Progress) -> Nearest:
        """Find the nearest real face of each row, and judge it by that face's neighbours."""
        searching, judging = progress.split(len(unit), min(len(unit), len(self.dataset)))
        cosines, rows = nearest_matches(unit, self.dataset.unit, searching)
        return self._judged(rows, cosines, np.full(len(unit), -1), judging)

    def measure_chance(self, progress: Progress) -> Chance:
        """Search the set with its own faces, each blind to the person whom it shows."""
        real = self.dataset
        probes = random_rows(len(real), CHANCE_ROWS, self._seed)

        def search(ceiling: float | None, share: Progress) -> Nearest:
            searching, judging = share.split(1, 1)
            scorer = _StrangerScorer(real.unit, self._person, probes, ceiling)
            rows, cosines = top_matches(scorer, 1, searching)
            return self._judged(rows[:, 0], cosines[:, 0].clip(-1), self._person[probes], judging)

        first, second = progress.split(1, self._repeat_cosine is not None)
        others = search(None, first)
        strangers = others if self._repeat_cosine is None else search(self._repeat_cosine, second)
        return Chance(real.title, len(real), strangers, others, self._repeat_cosine)

    def _judged(
        self, rows: Integers, cosines: Doubles, absent: Integers, progress: Progress
    ) -> Nearest:
        """Add the ratios. For each face, the person in `absent` is no neighbour: it is its own."""
        needed, place = np.unique(rows, return_inverse=True)
        scorer = _StrangerScorer(self.dataset.unit, self._person, needed)
        neighbours, closeness = top_matches(scorer, _CANDIDATES, progress)
        found = (closeness > _HIDDEN)[place]
        ranks = np.cumsum(found & (self._person[neighbours][place] != absent[:, None]), axis=1)
        # Where there are too few neighbours, the farthest one stands in.
        column = np.minimum((ranks < NEIGHBOUR).sum(axis=1), found.sum(axis=1) - 1)
        reach = closeness[place, column]
        if self._repeat_cosine is not None:
            # Many unlabelled photos of one person must not make a copy of one look ordinary.
            reach = np.minimum(reach, (1 + self._repeat_cosine) / 2)
        return Nearest(rows, cosines, np.sqrt((1 - cosines) / np.maximum(1 - reach, _LEAST_GAP)))


class _StrangerScorer(CosineScorer):
    """A set against its own `probes`, blind to pairs of one person and those above `ceiling`."""

    def __init__(
        self, unit: UnitRows, person: Integers, probes: Integers, ceiling: float | None = None
    ) -> None:
        super().__init__(unit, unit.subset(probes))
        self._person, self._probed, self._ceiling = person, person[probes], ceiling

    def tile(self, references: slice, probes: slice) -> Floats:
        cosines = super().tile(references, probes)
        np.copyto(cosines, _HIDDEN, where=self._person[references, None] == self._probed[probes])
        if self._ceiling is not None:
            np.copyto(cosines, _HIDDEN, where=cosines > self._ceiling)
        return cosines


def _repeat_cosine(real: Dataset, seed: int) -> float:
    """Halfway between a copy and what only 1 % of random pairs reach.

    Unlabelled sets hold duplicates and further photos of one person. Taken for strangers, those
    would make even a copied face look usual.
    """
    random = np.random.default_rng(seed)
    first = random.integers(len(real), size=_RANDOM_PAIRS)
    second = (first + random.integers(1, len(real), size=_RANDOM_PAIRS)) % len(real)
    cosines = score_pairs(CosineScorer(real.unit, real.unit), first, second)
    return (1 + float(np.quantile(cosines, 0.99))) / 2


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Search the real set with itself and with every set. Raises InputError if it is unfit."""
    if not inputs.settings.leakage:
        return
    if inputs.real is None:
        raise InputError("Looking for leaked faces needs a set of real ones (--real).", "real")
    real = RealSearch(inputs.real, inputs.settings)

    def search(one: PreparedSet, result: CapacityResult, progress: Progress) -> CapacityResult:
        chance = result.find(Chance)
        assert chance is not None
        return one.step("", 0, partial(_add_leakage, real, chance)).run(result, progress)

    yield PartStep(
        "Measuring chance",
        real.chance_pairs(),
        lambda result, share: result.adding(real.measure_chance(share)),
    )
    for one in inputs.sets:
        if one.real is not None:
            pairs = real.search_pairs(len(one.rows))
            yield PartStep("Searching the real set", pairs, partial(search, one))


def _add_leakage(
    real: RealSearch, chance: Chance, one: PreparedSet, known: MeasuredSet, progress: Progress
) -> MeasuredSet:
    """Find each row's nearest real face. An exact copy of a real face is a finding."""
    nearest = real.search(one.unit(one.rows), progress)
    unusual = chance.unusual(nearest)
    listed = min(MAX_PAIRS, max(PAIRS_LISTED, int(unusual.sum())))

    def pair(place: int) -> ClosePair:
        row, match, people = one.rows[place], nearest.rows[place], real.dataset.identities
        return ClosePair(
            float(nearest.cosines[place]),
            float(nearest.ratios[place]),
            bool(unusual[place]),
            one.dataset.row_name(row),
            real.dataset.row_name(match),
            people.text(match) if people else None,
            (face_of(one.dataset, row, "Generated"), face_of(real.dataset, match, "Real")),
        )

    closest = tuple(map(pair, np.argsort(nearest.ratios, kind="stable")[:listed].tolist()))
    return known.adding(Leakage(nearest, one.rows[unusual], closest))


def exportable_rows(one: MeasuredSet) -> Integers:
    """A counted set's distinct rows, without those that are unusually close to a real face."""
    assert one.distinct is not None
    rows, leakage = one.distinct.rows, one.whole.find(Leakage)
    return rows if leakage is None else rows[~np.isin(rows, leakage.flagged)]
