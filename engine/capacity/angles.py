"""The angles that a set of rows spans, kept so that θ and φ follow any setting at once."""

import math
from dataclasses import dataclass

import numpy as np

from engine.capacity.geometry import half_angle
from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.data.labels import Labels
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import lowest_cosines, widest_within_groups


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
    minima: Minima
    partners: Integers  # for each row in turn, the row that gives its lowest cosine
    lowest: Doubles  # and that cosine
    copies: Integers  # and how many samples it stands for
    identities: Identities | None


def measure_angles(
    unit: UnitRows, copies: Integers, people: Labels | None, progress: Progress
) -> Angles:
    """The angles of rows that were each made `copies` times, which weighs them in θ's quantile.

    `people` makes the estimate class-conditional.
    """
    copies = copies // np.gcd.reduce(copies)  # a set that was joined to itself is the same set
    pairs_within = 0.0 if people is None else float(np.square(people.counts(), dtype=float).sum())
    across, within = progress.split(len(unit) ** 2, pairs_within)
    lowest, partners = lowest_cosines(unit, across)
    if len(unit) == 1:  # a generator that makes a single face spans no angle
        lowest, partners = np.ones(1), np.arange(1)
    identities = None
    if people is not None:
        widest, means = widest_within_groups(unit, people.groups(), within)
        identities = Identities(people.values, people.counts(), half_angle(widest), means)
    return Angles(Minima.of(lowest.repeat(copies)), partners, lowest, copies, identities)
