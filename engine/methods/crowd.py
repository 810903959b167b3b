"""How a crowd's embeddings vary: the decoder's prior, and the decoded score's metric.

Galleries store this, so it keeps only directions that many people share. A whole covariance of few
people would span their very faces.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.data.splits import row_weights
from engine.methods.settings import FEW_PEOPLE

_PEOPLE_PER_AXIS = 4
_MAX_AXES = 512
_MAX_SHARE = 0.1  # of the variance along an axis, for one person
_FAINTEST = 1e-3  # of the mean variance
_MAX_VALUES = 1 << 21  # of the rows that are used


@dataclass(frozen=True, eq=False)
class Covariance:
    """A covariance as its main axes, and one variance for all other directions."""

    axes: Floats  # r × d, orthonormal
    variances: Floats  # along each axis
    rest: float

    @classmethod
    def isotropic(cls, dimension: int, variance: float) -> Covariance:
        return cls(np.zeros((0, dimension), np.float32), np.zeros(0, np.float32), variance)

    @property
    def mean_variance(self) -> float:
        count, dimension = self.axes.shape
        return float((self.variances.sum() + self.rest * (dimension - count)) / dimension)

    def root(self) -> Array:
        """A matrix R with RᵀR equal to the covariance, and no more rows than it needs."""
        if self.rest < _FAINTEST * self.mean_variance:
            return np.sqrt(self.variances)[:, None] * self.axes
        identity = np.eye(self.axes.shape[1], dtype=np.float32)
        return math.sqrt(self.rest) * self._scaled(identity, np.sqrt(self.variances / self.rest))

    def whiten(self, rows: Floats) -> Floats:
        """n × d rows times (C + I × the mean variance of C)^(−1/2), up to a common factor."""
        ridge = self.mean_variance
        return self._scaled(rows, np.sqrt((self.rest + ridge) / (self.variances + ridge)))

    def _scaled(self, rows: Floats, factors: Floats) -> Array:
        return rows + (rows @ self.axes.T * (factors - 1)) @ self.axes


@dataclass(frozen=True, eq=False)
class Crowd:
    """The mean of people's embeddings, and their covariance: in all, and within one person."""

    mean: Floats
    total: Covariance
    within: Covariance | None = None  # needs `FEW_PEOPLE` with several rows each

    def to_arrays(self) -> dict[str, Array]:
        """The crowd as named arrays. Galleries keep them, so no name or meaning may change."""
        return {"mean": self.mean} | {
            f"{name}.{part}": np.asarray(value)
            for name, covariance in (("total", self.total), ("within", self.within))
            if covariance
            for part, value in vars(covariance).items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Crowd:
        def covariance(name: str) -> Covariance:
            axes, variances = arrays[f"{name}.axes"], arrays[f"{name}.variances"]
            return Covariance(axes, variances, float(arrays[f"{name}.rest"]))

        within = covariance("within") if "within.axes" in arrays else None
        return cls(arrays["mean"], covariance("total"), within)


def fit_crowd(rows: Floats, people: Integers) -> Crowd:
    """Describe n × d rows of at least two people. `people` has a number for each row."""
    order = np.argsort(people, kind="stable")
    _, starts, people, sizes = np.unique(
        people[order], return_index=True, return_inverse=True, return_counts=True
    )
    rows, weights = rows[order], row_weights(people)
    mean = np.average(rows, axis=0, weights=weights).astype(np.float32)
    several, within = sizes[people] > 1, None
    if np.count_nonzero(sizes > 1) >= FEW_PEOPLE:
        own_means = np.add.reduceat(rows, starts) / sizes[:, None].astype(np.float32)
        deviations = rows[several] - own_means[people[several]]
        within = _covariance(deviations, people[several], np.ones(len(deviations)))
    total = _covariance(rows - mean, people, weights)
    return Crowd(mean, total, within if within and within.mean_variance > 0 else None)


def _covariance(deviations: Array, people: Integers, weights: Doubles) -> Covariance:
    """Their covariance along shared axes. The rows come person by person."""
    dimension = deviations.shape[1]
    starts = np.flatnonzero(np.diff(people, prepend=-1))
    rows = deviations * np.sqrt(weights / weights.sum()).astype(np.float32)[:, None]
    count = min(len(starts) // _PEOPLE_PER_AXIS, _MAX_AXES, dimension)
    axes = _main_axes(rows, count)
    by_person = np.add.reduceat(np.square(rows @ axes.T), starts)
    variances = by_person.sum(axis=0)
    shared = by_person.max(axis=0) <= max(_MAX_SHARE, 30 / len(starts)) * variances
    axes, variances = axes[shared], variances[shared]
    left = float(np.square(rows).sum() - variances.sum())
    if len(axes) == count:
        # Axes fit their own people too well. New people leave as much as half do of the others'.
        ours, others = np.split(rows, [starts[len(starts) // 2]])
        missed = np.square(others).sum() - np.square(others @ _main_axes(ours, count).T).sum()
        left = max(left, 2 * float(missed))
    return Covariance(axes, variances, max(left, 0.0) / max(dimension - len(axes), 1))


def _main_axes(rows: Floats, count: int) -> Floats:
    """At most `count` principal axes, without the faint ones. Solved on the shorter side."""
    sample = rows[:: -(-rows.size // _MAX_VALUES)]
    wide = sample.shape[1] > len(sample)
    side = sample if wide else sample.T
    values, vectors = np.linalg.eigh((side @ side.T).astype(np.float64))
    count = min(count, int(np.sum(values > _FAINTEST * values.sum() / rows.shape[1])))
    values, axes = values[::-1][:count], vectors.T[::-1][:count]
    return np.asarray(axes @ sample / np.sqrt(values)[:, None] if wide else axes, np.float32)
