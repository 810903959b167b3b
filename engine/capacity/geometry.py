"""Capacity as a ratio of spherical caps, exactly and as the paper prints it.

Areas underflow, so all are logarithms. Angles are half-angles in radians. Arguments broadcast, and
an angle that is NaN gives NaN.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincc, betaln

from engine.core.arrays import Doubles

_UNDERFLOW = 1e-250
_SERIES_TERMS = 10
PUBLISHED_ROWS = 10_000
_GRID_STEP = 0.01


def half_angle(cosine: ArrayLike) -> Doubles:
    """Half the angle that has this cosine, in radians."""
    halves: Doubles = np.arccos(np.clip(np.asarray(cosine, np.float64), -1.0, 1.0)) / 2
    return halves


def log10_capacity(
    dimension: int, inter_angle: ArrayLike, intra_angle: ArrayLike, threshold: ArrayLike
) -> Doubles:
    """How many caps of φ + δ have the area of one of θ + δ, for a cosine threshold; at least 1."""
    population = log10_cap_share(dimension, np.add(inter_angle, half_angle(threshold)))
    with np.errstate(invalid="ignore"):  # two caps without area have no ratio
        return np.maximum(0.0, population + log10_ceiling(dimension, intra_angle, threshold))


def log10_ceiling(dimension: int, intra_angle: ArrayLike, threshold: ArrayLike) -> Doubles:
    """The capacity of a generator that fills the whole sphere."""
    return 0.0 - log10_cap_share(dimension, np.add(intra_angle, half_angle(threshold)))


def log10_cap_share(dimension: int, angle: ArrayLike) -> Doubles:
    """The share of the unit sphere in `dimension` dimensions that lies within `angle` of a pole."""
    angles = np.minimum(np.asarray(angle, np.float64), math.pi)
    smaller_cap = log_beta_share(dimension, angles) - math.log(2)
    larger_cap = np.log1p(-np.exp(smaller_cap))
    return np.where(angles <= math.pi / 2, smaller_cap, larger_cap) / math.log(10)


def log_beta_share(dimension: int, angles: Doubles) -> Doubles:
    """The natural logarithm of the regularised incomplete beta function I_sin²((d − 1)/2, 1/2)."""
    shape = (dimension - 1) / 2
    sine2, cosine2 = np.sin(angles) ** 2, np.cos(angles) ** 2
    # Whichever of the two squares is near 1 has lost the digits that matter.
    share = np.where(sine2 < 0.5, betainc(shape, 0.5, sine2), betaincc(0.5, shape, cosine2))
    with np.errstate(all="ignore"):
        tail = _log_tail(shape, angles) if (share < _UNDERFLOW).any() else 0.0
        return np.where(share < _UNDERFLOW, tail, np.log(share))


def _log_tail(shape: float, angles: Doubles) -> Doubles:
    """I = sin^(2a) / (a B(a, ½) cos) · ₂F₁(½, 1; a + 1; −tan²).

    Wherever I underflows, tan² is below a / 500, so the series is done after a few terms.
    """
    term, series = np.ones_like(angles), np.ones_like(angles)
    for order in range(_SERIES_TERMS):
        term = term * -(order + 0.5) / (shape + 1 + order) * np.tan(angles) ** 2
        series = series + term
    scale = math.log(shape) + betaln(shape, 0.5)
    power = 2 * shape * np.log(np.sin(angles))
    logarithm: Doubles = power + np.log(series / np.abs(np.cos(angles))) - scale
    return logarithm


def log10_as_published(
    dimension: int, inter_angle: float, intra_angle: float, thresholds: Sequence[float]
) -> Doubles:
    """Each threshold's capacity, interpolated on a grid of cos δ laid from the loosest one.

    This is the paper's procedure, which is not quite its formula: see docs/method-capacity.md.
    NaN where the grid would pass a cosine of 1.
    """
    cosines = np.cos(half_angle(thresholds))
    steps, weights = np.divmod(np.round((cosines - cosines.min()) / _GRID_STEP, 12), 1)
    below = cosines.min() + steps * _GRID_STEP
    with np.errstate(all="ignore"):
        lower, upper = (
            _log_capacity(dimension, inter_angle, intra_angle, np.arccos(node))
            for node in (below, below + _GRID_STEP)
        )
        between = np.logaddexp(np.log1p(-weights) + lower, np.log(weights) + upper)
    return np.where(weights == 0, lower, between) / math.log(10)


def _log_capacity(dimension: int, inter: float, intra: float, deltas: Doubles) -> Doubles:
    ratio = _log_area(dimension, inter + deltas) - _log_area(dimension, intra + deltas)
    return np.maximum(0.0, ratio)


def _log_area(dimension: int, angles: Doubles) -> Doubles:
    """A cap's log area in hemispheres, as the paper takes it.

    Past a right angle it is 0.5 + I, where geometry has 2 − I.
    """
    share = log_beta_share(dimension, angles)
    return np.where(angles <= math.pi / 2, share, np.logaddexp(math.log(0.5), share))
