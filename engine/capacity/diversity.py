"""The figures to decide by: how often faces match, beside real ones, and the Vendi score."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.special import entr

from engine.capacity.angles import common_size, random_rows, repeats_at
from engine.capacity.lookalikes import SAMPLED_ROWS, RealLookalikes, SetLookalikes
from engine.capacity.measuring import PartInputs, PartStep, PreparedSet, real_people
from engine.capacity.results import MeasuredSet, PartMeasurement
from engine.capacity.settings import CapacitySettings
from engine.capacity.thresholds import reference_people, shows_fmr
from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.core.workers import blocks, run_each
from engine.data.attributes import attribute_groups
from engine.data.dataset import Dataset
from engine.data.labels import UNKNOWN
from engine.data.splits import people_of
from engine.data.unit_rows import UnitRows

MAX_VENDI_SIDE = 2048  # a larger matrix's eigenvalues take seconds, and cannot be cancelled
_BLOCK_ROWS = 4096
_COUNTING_COST = 2  # a pair that is counted, against one that is only searched


@dataclass(frozen=True)
class Vendi(PartMeasurement):
    """The Vendi score, and its mean over subsets of the common size, which is NaN without any."""

    score: float
    at_equal_size: float


@dataclass(frozen=True, eq=False)
class RealFaces:
    """Some `rows` of a real set. `people` has a number for every row of that set."""

    title: str
    dataset: Dataset
    rows: Integers
    people: Integers
    settings: CapacitySettings
    _counted: dict[tuple[float, ...], RealLookalikes] = field(default_factory=dict)

    def lookalikes(self, known: MeasuredSet, progress: Progress) -> RealLookalikes:
        """How often they match at the thresholds of a set. Sets that share those share a count."""
        thresholds = _all_thresholds(known)
        if thresholds not in self._counted:
            unit, people = self.dataset.unit.subset(self.rows), self.people[self.rows]
            self._counted[thresholds] = RealLookalikes.count(
                self.title, unit, people, thresholds, self.settings.seed, progress
            )
        return self._counted[thresholds]

    def groups(self, names: Sequence[str]) -> dict[str, RealFaces]:
        """The real faces of each named group; none unless there are enough of every one."""
        by, settings = self.settings.by or "", self.settings
        if by.strip().lower() not in self.dataset.attributes:
            return {}
        labels = attribute_groups(self.dataset, by, settings.band_width, "by")
        every = dict(zip(map(str.casefold, labels.values), labels.groups(), strict=True))
        found = {name: np.intersect1d(every.get(name.casefold(), []), self.rows) for name in names}
        if not all(len(rows) and shows_fmr(self.people[rows]) for rows in found.values()):
            return {}
        return {
            name: RealFaces(f"{self.title}: {name}", self.dataset, rows, self.people, settings)
            for name, rows in found.items()
        }


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Count the look-alikes of every set and of any real faces, and find the Vendi scores."""
    size = common_size([len(one.rows) for one in inputs.sets], inputs.settings)
    real, stage = real_faces(inputs), "Counting look-alikes"
    for one in inputs.sets:
        rows = len(one.draws)
        yield one.step(stage, _pairs(rows), _count_set, early=True, counts=True)
        if real is not None:
            pairs = _pairs(len(real.rows)) * (one is inputs.sets[0])
            yield one.step(stage, pairs, partial(_count_real, real), early=True, counts=True)
        yield one.step(stage, rows * one.dataset.dimension, partial(_score_set, size), early=True)


def real_faces(inputs: PartInputs) -> RealFaces | None:
    """The faces that show how often different people match.

    Those are the real set if it is large enough, and otherwise the reference.
    """
    real, reference, settings = inputs.real, inputs.reference, inputs.settings
    if real is not None:
        people = real_people(real, settings)
        if shows_fmr(people):
            return RealFaces(real.title, real, np.arange(len(real)), people, settings)
    if reference is None:
        return None
    people = reference_people(reference, settings)
    rows = np.flatnonzero(people != UNKNOWN)
    return RealFaces(reference.title, reference, rows, people, settings)


def count_lookalikes(
    one: PreparedSet, given: Integers, known: MeasuredSet, progress: Progress
) -> SetLookalikes:
    """Count among the `given` rows. With identities, only pairs of different ones count."""
    rows = one.drawn(given)
    people = np.arange(len(rows)) if one.people is None else people_of(one.dataset)[rows]
    unit, thresholds = one.dataset.unit.subset(rows), _all_thresholds(known)
    return SetLookalikes.count(one.title, unit, people, thresholds, one.settings.seed, progress)


def measure_vendi(one: PreparedSet, given: Integers, size: int | None, progress: Progress) -> Vendi:
    """The score of the `given` rows, and of random subsets of `size` of them."""
    unit, seed = one.dataset.unit.subset(one.drawn(given)), one.settings.seed
    draws = repeats_at(size, one.settings) if size and size < len(unit) else 0
    of_all, *shares = progress.split(len(unit), *[size or 0] * draws)
    score = vendi_score(unit, seed, of_all)
    scores = [
        vendi_score(unit.subset(random_rows(len(unit), size or 0, seed, repeat)), seed, share)
        for repeat, share in enumerate(shares)
    ]
    return Vendi(
        score, float(np.mean(scores)) if draws else score if size == len(unit) else math.nan
    )


def vendi_score(unit: UnitRows, seed: int, progress: Progress) -> float:
    """The exponential of the entropy of the eigenvalues of XᵀX / n, for unit rows X."""
    if unit.dimension > MAX_VENDI_SIDE:
        unit = unit.subset(random_rows(len(unit), MAX_VENDI_SIDE, seed))

    def scatter(rows: slice) -> Doubles:
        # XXᵀ has the same eigenvalues, and is the smaller matrix for few rows.
        block = unit[rows].T if len(unit) < unit.dimension else unit[rows]
        return np.asarray(block.T @ block, np.float64)

    total = sum(run_each(scatter, blocks(len(unit), _BLOCK_ROWS), progress))
    return math.exp(entr(np.linalg.eigvalsh(np.asarray(total) / len(unit)).clip(0)).sum())


def _all_thresholds(known: MeasuredSet) -> tuple[float, ...]:
    """Those that are read, the strictest first, and then every other operating point."""
    points = (threshold for matcher in known.matchers for threshold in matcher.thresholds)
    return tuple(dict.fromkeys([*sorted(known.counted_at, reverse=True), *points]))


def _pairs(rows: int) -> float:
    return _COUNTING_COST * min(rows, SAMPLED_ROWS) ** 2 / 2


def _count_set(one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    return known.adding(count_lookalikes(one, np.arange(len(one.dataset)), known, progress))


def _count_real(
    real: RealFaces, one: PreparedSet, known: MeasuredSet, progress: Progress
) -> MeasuredSet:
    return known.adding(real.lookalikes(known, progress))


def _score_set(
    size: int | None, one: PreparedSet, known: MeasuredSet, progress: Progress
) -> MeasuredSet:
    return known.adding(measure_vendi(one, np.arange(len(one.dataset)), size, progress))
