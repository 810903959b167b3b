"""How the distinct count grows with the number of photos, within a sample and beyond it.

The n-th photo is taken to show a new face with probability (1 + b·p·n)^(−1/b). p is the chance that
two photos match, and b says how uneven the faces are: towards 0 the curve is that of 1/p equally
likely people, at 1 that of matches which are independent, and above it that of a few common faces
among many rare ones. Both are fitted to the sample's curve, at its middle and its end.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import distinct_rows
from engine.pairwise.matches import distinct_steps, match_graph

REACH = 10
"""A forecast goes to this many times the sample."""
MIN_PHOTOS = 20
RANGE_ORDERS = 30
MAX_GRAPH_ROWS = 32_768  # at a bit a pair, 128 MB

_LARGE_ORDERS = 3  # without a graph each walk compares pairs anew, and long walks differ little
_MAX_ORDERS, _MAX_STEPS = 200, 1_000_000
_HALVES, _LARGE_HALVES = 16, 6
_SPARE_REACH = 1.1  # so that a tenth, rounded down, still reaches the whole
_Z = 1.645
_MODEL_ERROR = 0.015  # as a share of the gain in the count's logarithm
_RARE_FACES_ERROR = 0.25  # of the gain that is owed to rare faces, which may run out
_FEW_MATCHES, _HIDDEN_MATCHES = 5, 2.3

_UNEVENNESS = np.geomspace(0.011, 31, 80)  # none is 1, where the formula is 0 / 0
_LOG_MATCHES = np.linspace(-16, 24, 800)  # of p·n
_USUAL_UNEVENNESS, _UNEVENNESS_SPREAD = 1.5, 1.5
_INDEPENDENT = int(np.searchsorted(_UNEVENNESS, 1))
_NOISE = 0.02  # of a mean over orders, in square roots of a count


class Walks:
    """Counts the distinct faces among some of a set's rows, in seeded random orders."""

    def __init__(
        self, unit: UnitRows, threshold: float, random: np.random.Generator, progress: Progress
    ) -> None:
        self.random, self._unit, self._threshold = random, unit, threshold
        self.quick = len(unit) <= MAX_GRAPH_ROWS
        self._graph = match_graph(unit, threshold, progress) if self.quick else None

    def __len__(self) -> int:
        return len(self._unit)

    def growth(self, rows: Integers, progress: Progress, effort: float = 1.0) -> Growth:
        """The curve of `rows`, over the share `effort` of the usual number of orders."""
        usual = np.clip(_MAX_STEPS // len(self), RANGE_ORDERS, _MAX_ORDERS)
        orders = math.ceil(effort * (usual if self.quick else _LARGE_ORDERS))
        new, totals = np.zeros(len(rows)), []
        for share in progress.split(*[1.0] * orders):
            steps = self._steps(self.random.permutation(rows), share)
            new[steps] += 1
            totals.append(len(steps))
        ranged = totals[:RANGE_ORDERS]
        return Growth(new.cumsum() / orders, min(ranged), max(ranged))

    def _steps(self, order: Integers, progress: Progress) -> Integers:
        if self._graph is None:
            return distinct_rows(self._unit.subset(order), self._threshold, progress)
        progress.check()
        return distinct_steps(self._graph, order)


@dataclass(frozen=True, eq=False)
class Growth:
    """The distinct count after 1, 2, 3… photos, as a mean over orders, and its range at the end."""

    means: Doubles
    lowest: int
    highest: int

    @property
    def samples(self) -> int:
        return len(self.means)

    @property
    def mean(self) -> float:
        return float(self.means[-1])

    def at(self, samples: int | None) -> float:
        """The mean count among so many photos, or NaN if the set has fewer."""
        return float(self.means[samples - 1]) if samples and samples <= self.samples else math.nan


@dataclass(frozen=True)
class _Model:
    """The fitted curve, which passes through `count` faces at the end of its sample."""

    count: float
    matches: float  # p times the sample's size
    unevenness: float

    @classmethod
    def fit(cls, growth: Growth, *, rare_faces: bool = True) -> _Model:
        """Without `rare_faces`, faces are at most as uneven as with independent matches."""
        size, middle = growth.samples, growth.samples // 2
        # A sample without a match does not show that none will come.
        lost = max(size - growth.mean, 0.25)
        matches = np.exp(
            [np.interp(-math.log1p(-lost / size), row, _LOG_MATCHES) for row in _LOG_LOSSES]
        )
        expected = _faces(matches * middle / size, _UNEVENNESS) / _faces(matches, _UNEVENNESS)
        misses = expected * growth.mean - growth.at(middle)
        # Few matches say little about the curve's bend, which is then taken to be the usual one.
        noise = _NOISE * math.sqrt(min(lost, growth.mean))
        unusual = np.log(_UNEVENNESS / _USUAL_UNEVENNESS) / _UNEVENNESS_SPREAD
        costs = (misses / noise) ** 2 + unusual**2
        best = int(np.argmin(costs if rare_faces else costs[: _INDEPENDENT + 1]))
        return cls(growth.mean, float(matches[best]), float(_UNEVENNESS[best]))

    def log_gain(self, times: ArrayLike) -> Doubles:
        """By how much the count's logarithm rises with so many `times` the photos."""
        later = _faces(self.matches * np.asarray(times), self.unevenness)
        return np.log(later / _faces(self.matches, self.unevenness))


def _faces(matches: ArrayLike, unevenness: ArrayLike) -> Doubles:
    """p times the count, where p·n is `matches`: the integral of the chance of a new face."""
    b = np.asarray(unevenness)
    return np.asarray(np.expm1((1 - 1 / b) * np.log1p(b * matches)) / (b - 1))


_LOG_LOSSES = _LOG_MATCHES - np.log(_faces(np.exp(_LOG_MATCHES), _UNEVENNESS[:, None]))
"""The logarithm of photos per distinct face, for each unevenness and each p·n."""


@dataclass(frozen=True, eq=False)
class Forecast:
    """A sample's curve, continued with a 90 % band. `halves` are the fits to random halves."""

    growth: Growth
    model: _Model
    halves: tuple[_Model, ...]

    @classmethod
    def of(cls, walks: Walks, rows: Integers, growth: Growth, progress: Progress) -> Forecast:
        """The forecast from `rows`, whose curve is `growth`."""
        halves = []
        for share in progress.split(*[1.0] * (_HALVES if walks.quick else _LARGE_HALVES)):
            half = walks.random.choice(rows, len(rows) // 2, replace=False)
            halves.append(_Model.fit(walks.growth(half, share, effort=0.25)))
        return cls(growth, _Model.fit(growth), tuple(halves))

    @property
    def limit(self) -> int:
        """The most photos of which the sample can tell."""
        return int(_SPARE_REACH * REACH * self.growth.samples)

    def beyond(self, samples: ArrayLike) -> Doubles:
        """The low, expected and high count at sizes past the sample's, of shape (3, sizes)."""
        size, count = self.growth.samples, self.growth.mean
        times = np.atleast_1d(samples) / size
        gain = self.model.log_gain(times)
        # Halves that are drawn without replacement vary as much as whole samples would.
        of_halves = [math.log(half.count) + half.log_gain(times) for half in self.halves]
        error = np.hypot(np.std(of_halves, axis=0, ddof=1), _MODEL_ERROR * gain)
        of_rare = gain - _Model.fit(self.growth, rare_faces=False).log_gain(times)
        below = np.hypot(error, _RARE_FACES_ERROR * of_rare)
        low, expected, high = count * np.exp([gain - _Z * below, gain, gain + _Z * error])
        if (lost := size - count) < _FEW_MATCHES:
            # The halves hold too few matches to vary. So few equally likely people could pass too:
            people = max(count, size**2 / (2 * (lost + _HIDDEN_MATCHES * math.sqrt(lost + 1))))
            low = np.minimum(low, people - (people - count) * np.exp((1 - times) * size / people))
        return np.array([low, expected, high]).clip(count, count + (times - 1) * size)

    def count_at(self, samples: int) -> tuple[float, float, float] | None:
        """The low, expected and high count among so many photos; None past the `limit`."""
        if samples <= self.growth.samples:
            return (self.growth.at(samples),) * 3
        low, expected, high = self.beyond(samples)[:, 0].tolist()
        return (low, expected, high) if samples <= self.limit else None

    def photos_for(self, people: int) -> tuple[int | None, int | None, int | None]:
        """The fewest, expected and most photos for so many faces; None where past the `limit`."""
        if people <= self.growth.mean:
            return (int(np.searchsorted(self.growth.means, people)) + 1,) * 3
        sizes = np.geomspace(self.growth.samples, self.limit, 200)
        most, expected, fewest = (
            math.ceil(np.interp(people, counts, sizes)) if counts[-1] >= people else None
            for counts in np.maximum.accumulate(self.beyond(sizes), axis=1)
        )
        return fewest, expected, most


@dataclass(frozen=True)
class Backtest:
    """How well `parts` of a set, of `samples` photos each, foretold the count of the whole."""

    samples: int
    parts: int
    error: float  # the median, as a share of the count
    covered: int  # parts whose band held it


def backtest(walks: Walks, whole: Growth, progress: Progress) -> Backtest | None:
    """Foretell the whole set from each of its tenths, or from fewer parts if those are tiny."""
    parts = min(REACH, len(walks) // MIN_PHOTOS)
    if parts < 2:
        return None
    size, errors, covered = len(walks) // parts, [], 0
    dealt = walks.random.permutation(len(walks))[: parts * size].reshape(parts, size)
    for rows, share in zip(dealt, progress.split(*[1.0] * parts), strict=True):
        walking, halving = share.split(1, 2)
        forecast = Forecast.of(walks, rows, walks.growth(rows, walking), halving)
        low, expected, high = forecast.beyond(len(walks))[:, 0]
        errors.append(abs(expected / whole.mean - 1))
        covered += bool(low <= whole.mean <= high)
    return Backtest(size, parts, float(np.median(errors)), covered)
