"""Capacity as the paper prints it, which is not quite its formula. See docs/method-capacity.md."""

import math
from collections.abc import Sequence

import numpy as np

from engine.capacity.geometry import half_angle, log_beta_share
from engine.core.arrays import Doubles

PUBLISHED_ROWS = 10_000
_GRID_STEP = 0.01


def log10_as_published(
    dimension: int, inter_angle: float, intra_angle: float, thresholds: Sequence[float]
) -> Doubles:
    """Each threshold's capacity, interpolated on a grid of cos δ laid from the loosest one.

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
    """In hemispheres. Past a right angle it is 0.5 + I, where geometry has 2 − I."""
    share = log_beta_share(dimension, angles)
    return np.where(angles <= math.pi / 2, share, np.logaddexp(math.log(0.5), share))
