"""The angles that rows span, kept so that θ and φ follow any setting at once.

θ grows with the number of rows, so sets compare only on random subsets of one size. Those are drawn
without replacement, since a bootstrap of a minimum is biased.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.capacity.geometry import half_angle
from engine.capacity.settings import CapacitySettings
from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.data.labels import Labels
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import lowest_cosines, widest_within_groups

LARGE_SUBSET = 20_000
LARGE_REPEATS = 3  # large subsets are slow, and differ little


@dataclass(frozen=True, eq=False)
class Minima:
    """Each row's lowest cosine to another row, in rising order."""

    cosines: Doubles

    @classmethod
    def of(cls, cosines: Doubles) -> "Minima":
        return cls(np.sort(cosines))

    def inter_angle(self, quantile: float) -> float:
        """θ. The quantile is NumPy's linear one, read off in constant time."""
        place = quantile * (len(self.cosines) - 1)
        below, above = self.cosines[math.floor(place)], self.cosines[math.ceil(place)]
        return float(half_angle(below + (above - below) * (place % 1)))


@dataclass(frozen=True, eq=False)
class Identities:
    """How consistent each labelled identity is. Figures are NaN for those with one row."""

    names: tuple[str, ...]
    samples: Integers
    half_angles: Doubles  # half the widest angle between two of its rows
    mean_cosines: Doubles

    @property
    def measured(self) -> Doubles:
        """The half-angles of the identities with more than one row."""
        return self.half_angles[self.samples > 1]

    @property
    def intra_angle(self) -> float:
        return float(np.median(self.measured)) if len(self.measured) else math.nan


@dataclass(frozen=True, eq=False)
class Angles:
    """What θ and φ of a set or group are read from."""

    minima: Minima
    partners: Integers  # for each row in turn, the row that gives its lowest cosine
    lowest: Doubles  # and that cosine
    copies: Integers  # and how many samples it stands for
    identities: Identities | None


def measure_angles(
    unit: UnitRows, copies: Integers, identities: Identities | None, progress: Progress
) -> Angles:
    """The angles of rows that were each made `copies` times, which weighs them in θ's quantile.

    `identities` make the estimate class-conditional.
    """
    copies = copies // np.gcd.reduce(copies)  # a set that was joined to itself is the same set
    lowest, partners = lowest_cosines(unit, progress)
    if len(unit) == 1:  # a generator that makes a single face spans no angle
        lowest, partners = np.ones(1), np.arange(1)
    return Angles(Minima.of(lowest.repeat(copies)), partners, lowest, copies, identities)


def measure_identities(unit: UnitRows, people: Labels, progress: Progress) -> Identities:
    widest, means = widest_within_groups(unit, people.groups(), progress)
    return Identities(people.values, people.counts(), half_angle(widest), means)


@dataclass(frozen=True, eq=False)
class Subsets:
    """Repeated subsets of one size. A set of just that size is its own single subset."""

    size: int
    minima: tuple[Minima, ...]

    def inter_angles(self, quantile: float) -> Doubles:
        """The lowest, median and highest θ."""
        return np.quantile([one.inter_angle(quantile) for one in self.minima], [0, 0.5, 1])


def random_rows(count: int, size: int, *seed: int) -> Integers:
    """`size` of `count` rows, or all if there are no more, in rising order."""
    return np.sort(np.random.default_rng(seed).choice(count, min(size, count), replace=False))


def draw_subsets(
    unit: UnitRows, whole: Minima, size: int, settings: CapacitySettings, progress: Progress
) -> Subsets:
    """Measure random subsets of `size` rows. `whole` holds the minima of all rows of `unit`."""
    if size == len(unit):
        return Subsets(size, (whole,))
    minima = []
    for repeat, share in enumerate(progress.split(*[1.0] * repeats_at(size, settings))):
        rows = random_rows(len(unit), size, settings.seed, size, repeat)
        minima.append(Minima.of(lowest_cosines(unit.subset(rows), share)[0]))
    return Subsets(size, tuple(minima))


def common_size(sizes: Sequence[int], settings: CapacitySettings) -> int | None:
    """The number of rows at which to compare sets of these sizes, if there is a comparison."""
    if settings.equal_size is not None or len(sizes) < 2:
        return settings.equal_size
    return sizes[0] if len(set(sizes)) == 1 else min(*sizes, LARGE_SUBSET)


def subset_pairs(count: int, size: int | None, settings: CapacitySettings) -> float:
    """The work of `draw_subsets`, for sharing out the progress bar."""
    return repeats_at(size, settings) * size**2 / 2 if size and size < count else 0.0


def repeats_at(size: int, settings: CapacitySettings) -> int:
    """How many subsets of that size are drawn."""
    return min(settings.repeats, LARGE_REPEATS) if size > LARGE_SUBSET else settings.repeats
