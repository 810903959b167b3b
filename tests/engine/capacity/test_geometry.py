import math

import mpmath
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from engine.capacity.geometry import (
    half_angle,
    log10_as_published,
    log10_cap_share,
    log10_capacity,
    log10_ceiling,
)

dimensions = st.integers(2, 4096)
half_angles = st.floats(0.01, math.pi / 2)


def beta_share(dimension, angle):
    shape = mpmath.mpf(dimension - 1) / 2
    return mpmath.betainc(shape, 0.5, 0, mpmath.sin(angle) ** 2, regularized=True)


@given(dimensions, st.floats(1e-6, math.pi))
@example(2, 1e-200)
@example(512, math.pi / 2 - 1e-9)
@example(4096, 1.0)  # on both sides of the change to the series
@example(4096, 1.07)
@example(65_536, 1.43)
def test_cap_areas_agree_with_mpmath(dimension, angle):
    with mpmath.workdps(50):
        smaller = beta_share(dimension, angle) / 2
        expected = float(mpmath.log10(smaller if angle <= math.pi / 2 else 1 - smaller))
    assert log10_cap_share(dimension, angle) == pytest.approx(expected, rel=1e-11, abs=1e-11)


@given(st.integers(2, 65_536))
def test_a_cap_never_shrinks_as_it_widens(dimension):
    shares = log10_cap_share(dimension, np.linspace(0, math.pi, 2001))
    assert (np.diff(shares) >= 0).all()
    assert (shares[0], shares[-1]) == (-math.inf, pytest.approx(0))
    assert shares[1000] == pytest.approx(math.log10(0.5))


@given(dimensions, half_angles, half_angles, st.floats(-1, 1))
def test_capacity_lies_between_one_and_the_ceiling(dimension, inter, intra, threshold):
    capacity = log10_capacity(dimension, inter, intra, threshold)
    assert 0 <= capacity <= log10_ceiling(dimension, intra, threshold)
    assert capacity == 0 or inter > intra


@given(st.integers(3, 128), half_angles, half_angles, st.lists(st.floats(0, 0.85), min_size=1))
def test_published_figures_equal_a_plain_interpolation(dimension, inter, intra, thresholds):
    def area(angle):
        return float(beta_share(dimension, angle)) + 0.5 * (angle > math.pi / 2)

    cosines = np.cos(half_angle(thresholds))
    grid = np.arange(cosines.min() - 0.02, cosines.max() + 0.02, 0.01)
    curve = [max(1, area(inter + delta) / area(intra + delta)) for delta in np.arccos(grid)]
    found = 10 ** log10_as_published(dimension, inter, intra, thresholds)
    assert found == pytest.approx(np.interp(cosines, grid, curve), rel=1e-6)


def test_the_published_grid_ends_at_a_cosine_of_one():
    strict, loose = log10_as_published(64, 1.0, 0.3, [0.9999, 0.51])
    assert math.isnan(strict)
    assert loose > 0
