"""The look-alike rate: the share of pairs that match, with its 95 % interval."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincinv, stdtrit

from engine.capacity.angles import random_rows
from engine.capacity.matchers import Matcher
from engine.capacity.results import PartMeasurement
from engine.core.arrays import Array, Doubles, Integers
from engine.core.progress import Progress
from engine.data.unit_rows import UnitRows
from engine.pairwise.matches import match_counts

SAMPLED_ROWS = 20_000
MOST_ROWS = 100_000
ENOUGH_MATCHES = 1000  # for an interval of about ± 10 %
CROWDING_SHARES = np.linspace(0, 1, 201)
_TAIL = 0.025


@dataclass(frozen=True)
class Rate:
    """A share of pairs, between the limits of its interval."""

    value: float
    low: float
    high: float

    def minus(self, other: Rate) -> Rate:
        """The difference from a rate of other faces. Each side's two errors add in quadrature."""
        value = self.value - other.value
        below = math.hypot(self.value - self.low, other.high - other.value)
        above = math.hypot(self.high - self.value, other.value - other.low)
        return Rate(value, value - below, value + above)


@dataclass(frozen=True, eq=False)
class Lookalikes(PartMeasurement):
    """How often the photos of different people match, in `samples` of a set's `total` photos.

    The mappings are by threshold, and empty if all photos show one person. `crowding` holds the
    share of others that a photo matches, at `CROWDING_SHARES` of the photos, most crowded first.
    """

    title: str
    samples: int
    total: int
    thresholds: tuple[float, ...]
    matches: Mapping[float, int]
    rates: Mapping[float, Rate]
    crowding: Mapping[float, Doubles]

    def lags(self, matcher: Matcher) -> bool:
        return not set(matcher.thresholds) <= set(self.thresholds)

    @classmethod
    def count(
        cls,
        title: str,
        unit: UnitRows,
        people: Integers,
        thresholds: Sequence[float],
        seed: int,
        progress: Progress,
    ) -> Self:
        """Count at each threshold, on enough rows for the first. `people` has a number per row."""
        sizes = sorted({min(len(unit), size) for size in (SAMPLED_ROWS, MOST_ROWS)})
        for size, share in zip(sizes, progress.split(*[1.0] * len(sizes)), strict=True):
            rows = random_rows(len(unit), size, seed)
            _, person, photos = np.unique(people[rows], return_inverse=True, return_counts=True)
            shared = person if photos.max() > 1 else None
            counts = match_counts(unit.subset(rows), thresholds, shared, share)
            if counts[0].sum() >= 2 * ENOUGH_MATCHES:
                break
        found = dict(zip(thresholds, counts, strict=True)) if len(photos) > 1 else {}
        others = size - photos[person]
        return cls(
            title,
            size,
            len(unit),
            tuple(thresholds),
            {at: int(own.sum()) // 2 for at, own in found.items()},
            {at: _rate(np.bincount(person, own), photos) for at, own in found.items()},
            {at: np.quantile(own / others, 1 - CROWDING_SHARES) for at, own in found.items()},
        )


class SetLookalikes(Lookalikes):
    """Those of a generated set, or of one of its groups."""


class RealLookalikes(Lookalikes):
    """Those of the real faces that a set or group is compared with."""


def _rate(matches: Array, photos: Integers) -> Rate:
    """The rate among people with so many `photos`, who are each in so many matching pairs."""
    people, pairs = len(photos), photos * (photos.sum() - photos)
    value = float(matches.sum() / pairs.sum())
    if people < 3:
        return Rate(value, 0.0, 1.0)
    without_each = (matches.sum() - 2 * matches) / (pairs.sum() - 2 * pairs)
    margin = float(stdtrit(people - 1, 1 - _TAIL)) * math.sqrt((people - 1) * without_each.var())
    # The jackknife sees no spread in a handful of matches. Clopper and Pearson's interval does.
    trials = people * (people - 1) / 2
    hits, misses = value * trials, (1 - value) * trials
    low = float(betaincinv(hits, misses + 1, _TAIL)) if hits else 0.0
    high = float(betaincinv(hits + 1, misses, 1 - _TAIL)) if misses else 1.0
    if 4 * margin < high - low and hits >= people / 2:
        # Matches as even as this are not chance: the set has the same number of photos of everyone.
        # A photo is never paired with itself, so such a set lacks one match in each photo's share.
        high += (1 - value) / people
    return Rate(value, max(0.0, min(low, value - margin)), min(1.0, max(high, value + margin)))
