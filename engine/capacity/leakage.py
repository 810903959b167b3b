"""Whether generated faces lie closer to real ones than real strangers do to each other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.capacity.angles import random_rows
from engine.capacity.measuring import PartInputs, PartStep, PreparedSet, confirmed_people
from engine.capacity.results import MeasuredSet, PartMeasurement
from engine.core.arrays import Doubles, Floats
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.labels import Labels
from engine.pairwise.extremes import nearest_matches
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.tiles import Tile, score_pairs, sweep

CHANCE_ROWS = 10_000
UNUSUAL_SHARE = 0.01
_PAIRS_LISTED = 25
_RANDOM_PAIRS = 20_000


@dataclass(frozen=True, eq=False)
class Nearest:
    """Some rows' highest cosines to the real set, in rising order."""

    cosines: Doubles

    def share_from(self, threshold: float) -> float:
        """The share of rows whose cosine is `threshold` or more."""
        return 1 - int(np.searchsorted(self.cosines, threshold)) / len(self.cosines)


@dataclass(frozen=True, eq=False)
class Chance(PartMeasurement):
    """The nearest matches of real faces to other people of their own set."""

    title: str
    samples: int
    nearest: Nearest
    repeat_cosine: float | None  # without identities, closer rows were taken for one person

    @property
    def unusual_cosine(self) -> float:
        """What only `UNUSUAL_SHARE` of strangers reach."""
        return float(np.quantile(self.nearest.cosines, 1 - UNUSUAL_SHARE))

    def unusual_share(self, others: Nearest) -> float:
        """The share of other rows that come closer than `unusual_cosine`."""
        return others.share_from(math.nextafter(self.unusual_cosine, math.inf))


@dataclass(frozen=True)
class ClosePair:
    """A generated row and the real one that is nearest to it."""

    cosine: float
    generated: str
    real: str
    real_identity: str | None
    generated_photo: str | None
    real_photo: str | None


@dataclass(frozen=True, eq=False)
class Leakage(PartMeasurement):
    """The nearest real matches of a set's rows, and the closest of those pairs."""

    nearest: Nearest
    closest: tuple[ClosePair, ...]


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Search the real set with every set and with itself. Raises InputError if it is unfit."""
    real, settings = inputs.real, inputs.settings
    if not settings.leakage:
        return
    if real is None:
        raise InputError("Looking for leaked faces needs a set of real ones (--real).", "real")
    people = confirmed_people(real, settings)
    if people is not None and people.counts().max() == len(real):
        raise InputError(f"{real.title} shows one person, and chance needs strangers.", "real")
    for one in inputs.sets:
        if one.real is not None:
            yield one.step("Searching the real set", len(one.rows) * len(real), _search_real_set)
    yield PartStep(
        "Measuring chance",
        len(real) * min(len(real), CHANCE_ROWS),
        lambda result, share: result.adding(_measure_chance(real, people, settings.seed, share)),
    )


def _search_real_set(one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    """Find each row's nearest real face. An exact copy of a real face is a finding."""
    generated, measured, real = one.dataset, one.rows, one.real
    assert real is not None
    cosines, matches = nearest_matches(generated.unit.subset(measured), real.unit, progress)
    rows = np.argsort(-cosines, kind="stable")[:_PAIRS_LISTED]
    closest = tuple(
        ClosePair(
            float(cosines[row]),
            generated.row_name(measured[row]),
            real.row_name(match),
            real.identities.text(match) if real.identities else None,
            generated.photo(measured[row]),
            real.photo(match),
        )
        for row, match in zip(rows.tolist(), matches[rows].tolist(), strict=True)
    )
    return known.adding(Leakage(Nearest(np.sort(cosines)), closest))


def _measure_chance(real: Dataset, people: Labels | None, seed: int, progress: Progress) -> Chance:
    """Search the real set with its own rows, each blind to the person whom it shows."""
    person = -1 - np.arange(len(real))
    if people is not None:
        person = np.where(people.known, people.codes, person)
    probes = random_rows(len(real), CHANCE_ROWS, seed)
    repeat_cosine = _repeat_cosine(real, seed) if (person < 0).any() else None

    def best_stranger(tile: Tile) -> tuple[slice, Floats]:
        tile.scores[person[probes[tile.rows], None] == person[tile.columns]] = -1
        if repeat_cosine is not None:
            tile.scores[tile.scores > repeat_cosine] = -1
        return tile.rows, tile.scores.max(axis=1)

    best = np.full(len(probes), -1.0)
    scorer = CosineScorer(real.unit.subset(probes), real.unit)
    for rows, cosines in sweep(scorer, best_stranger, progress):
        best[rows] = np.maximum(best[rows], cosines)
    return Chance(real.title, len(real), Nearest(np.sort(best)), repeat_cosine)


def _repeat_cosine(real: Dataset, seed: int) -> float:
    """Halfway between a copy and what only 1 % of random pairs reach.

    Unlabelled sets hold duplicates and further photos of one person. Taken for strangers, those
    would make even a copied face look like chance.
    """
    random = np.random.default_rng(seed)
    first = random.integers(len(real), size=_RANDOM_PAIRS)
    second = (first + random.integers(1, len(real), size=_RANDOM_PAIRS)) % len(real)
    cosines = score_pairs(CosineScorer(real.unit, real.unit), first, second)
    return (1 + float(np.quantile(cosines, 0.99))) / 2
