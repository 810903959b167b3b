"""Samples whose labels are probably wrong, by how alike they are to each person's samples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Doubles, Floats, Integers
from engine.core.deferred import deferred
from engine.core.progress import Progress
from engine.core.workers import blocks
from engine.data.dataset import Dataset
from engine.data.labels import UNKNOWN, Labels
from engine.data.unit_rows import UnitRows

MAX_PEOPLE_PAIRED = 20_000  # among more, nobody is compared with everybody else
_MIN_PEOPLE = 3  # with several samples each, to show what a true match is like
_STRANGERS, _BLOCK, _ONE_BY_ONE = 300, 4096, 20
_MIN_GAP = 3.0  # from strangers to true matches, in standard deviations of the strangers
_BEYOND = 0.5  # such deviations above the best of so many normally spread strangers
# Shares of the way from strangers to true matches:
_STRANGE, _WEAK, _LEAD, _SAME = 0.3, 0.6, 0.3, 1.05
_nearest_matches = deferred("engine.pairwise.extremes:nearest_matches")


@dataclass(frozen=True)
class Suspect:
    """A sample that is unlike its person's others, or like another person's, or both."""

    row: int
    own: float | None  # its mean cosine to its person's other samples, if there are any
    resembles: int | None = None  # another person's code
    other: float | None = None  # the mean cosine to that person's samples
    whole: bool = False  # it stands for all its person's samples: one face has two names


@dataclass(frozen=True)
class LabelCheck:
    """The suspects, surest first. `obstacle` says why the labels could not be checked."""

    suspects: tuple[Suspect, ...] = ()
    obstacle: str = ""


@dataclass(frozen=True)
class _Scale:
    """The cosines that a dataset's strangers and true matches have."""

    strangers: float
    gap: float  # from there to true matches
    lookalikes: float  # what the most alike of all its strangers may reach

    def at(self, share: float) -> float:
        return self.strangers + share * self.gap

    def match(self, share: float) -> float:
        return max(self.at(share), self.lookalikes)


def find_misfiled(dataset: Dataset, people: Labels, progress: Progress) -> LabelCheck:
    """Compare each sample with its person's others, and the weak ones with everybody.

    The dataset itself shows how alike strangers and true matches are, so any recogniser will do.
    """
    counts, codes, unit = people.counts(), people.codes, dataset.unit
    if np.count_nonzero(counts > 1) < _MIN_PEOPLE:
        return LabelCheck(obstacle=f"it takes {_MIN_PEOPLE} people with several samples each")
    summing, comparing, searching, pairing = progress.split(1, 1, 1, 1)
    groups = people.groups()
    sums = _sums(unit, groups, summing)
    own = _own_likeness(unit, people, sums, comparing)
    level, spread = _strangers(unit, groups)
    # Each person counts once, or one large folder would set the standard.
    gap = float(np.median([np.median(own[rows]) for rows in groups if len(rows) > 1])) - level
    if gap <= _MIN_GAP * spread:
        return LabelCheck(obstacle="one person's samples are too little more alike than strangers'")
    # The product of a sample and one of these is its mean cosine to that person's samples.
    means = UnitRows(sums, counts.astype(np.float32))
    scale = _Scale(level, gap, level + spread * (math.sqrt(2 * math.log(len(groups))) + _BEYOND))
    weak = np.flatnonzero(own < scale.at(_WEAK))
    other, nearest = np.full(len(unit), -np.inf), np.full(len(unit), UNKNOWN)
    other[weak], nearest[weak] = _nearest_matches(unit.subset(weak), means, searching)
    other[(other < scale.match(_WEAK)) | (nearest == codes)] = -np.inf
    found: list[Suspect] = []
    for person in np.unique(codes[weak]):
        progress.check()
        rows = groups[person]
        found += _suspects_among(rows, unit[rows], other[rows], nearest[rows], scale)
    found.sort(key=lambda one: (one.own or 0) - (one.other or level))
    if len(groups) <= MAX_PEOPLE_PAIRED:
        found += _second_names(means, groups, scale.match(_SAME), pairing)
    return LabelCheck(tuple(found))


def _sums(unit: UnitRows, groups: list[Integers], progress: Progress) -> Floats:
    sums = np.empty((len(groups), unit.dimension), np.float32)
    for person, rows in enumerate(groups):
        progress.report(person / len(groups))
        sums[person] = sum(unit[rows[part]].sum(axis=0) for part in blocks(len(rows), _BLOCK))
    return sums


def _own_likeness(unit: UnitRows, people: Labels, sums: Floats, progress: Progress) -> Doubles:
    """Each sample's mean cosine to its person's other samples; NaN without any."""
    products = np.empty(len(unit))
    for rows in blocks(len(unit), _BLOCK):
        progress.report(rows.start / len(unit))
        products[rows] = np.einsum("ij,ij->i", unit[rows], sums[people.codes[rows]])
    others = np.where(people.codes == UNKNOWN, 0, people.counts()[people.codes] - 1)
    return np.asarray((products - 1) / np.where(others, others, np.nan))


def _strangers(unit: UnitRows, groups: list[Integers]) -> tuple[float, float]:
    """The median and the spread of cosines between different people's samples."""
    chosen = groups[:: -(-len(groups) // _STRANGERS)]
    each = [rows[:: -(-len(rows) * len(chosen) // _STRANGERS)] for rows in chosen]
    person = np.arange(len(each)).repeat([len(rows) for rows in each])
    vectors = unit[np.concatenate(each)]
    cosines = (vectors @ vectors.T)[person[:, None] < person]
    low, level, high = np.quantile(cosines, (0.16, 0.5, 0.84))
    return float(level), float(high - low) / 2


def _suspects_among(
    rows: Integers, vectors: Floats, other: Doubles, nearest: Integers, scale: _Scale
) -> Iterator[Suspect]:
    """Take out one person's suspects, worst first, since each drags the others down.

    `other` is each sample's cosine to the person `nearest`, or −∞ if chance explains that.
    """
    products = vectors @ vectors.sum(axis=0) - 1
    needed = np.maximum(other - _LEAD * scale.gap, scale.at(_STRANGE))
    others = len(rows) - 1
    while others:
        shortfall = needed - products / others
        # In a large folder no one sample drags much, and one by one would take too long.
        worst = np.argsort(-shortfall)[: 1 + others // _ONE_BY_ONE]
        if not len(worst := worst[shortfall[worst] > 0]):
            return
        for one in worst:
            match = (int(nearest[one]), float(other[one])) if other[one] > -np.inf else (None, None)
            yield Suspect(int(rows[one]), float(products[one]) / others, *match)
        products -= vectors @ vectors[worst].sum(axis=0)
        products[worst], others = np.inf, others - len(worst)


def _second_names(
    means: UnitRows, groups: list[Integers], limit: float, progress: Progress
) -> list[Suspect]:
    """Of two people who are as alike as one, the one with fewer samples, or else the later."""
    cosines, nearest = _nearest_matches(means, None, progress)
    found = {}
    for person in np.flatnonzero(cosines > limit).tolist():
        lesser, keeper = sorted((person, int(nearest[person])), key=lambda p: (len(groups[p]), -p))
        found[lesser] = Suspect(int(groups[lesser][0]), None, keeper, float(cosines[person]), True)
    return sorted(found.values(), key=lambda one: -(one.other or 0))
