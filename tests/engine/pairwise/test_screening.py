import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine.data.unit_rows import UnitRows
from engine.pairwise import screening
from engine.pairwise.byte_products import MAX_CODE
from engine.pairwise.screening import Screen, screen_for
from engine.pairwise.subspace import principal_axes
from engine.pairwise.tiles import Area


def margins(queries, references, axes=None):
    screen = Screen(UnitRows.of(queries), UnitRows.of(references), axes)
    ceilings = screen.ceilings(Area(slice(0, len(queries)), slice(0, len(references)), False))
    return ceilings - (1 - cdist(queries, references, "cosine"))


def thin_rows(count, rank, dimension):
    random = np.random.default_rng(0)
    basis = np.linalg.qr(random.normal(size=(dimension, rank)))[0]
    return np.float32(random.normal(size=(count, rank)) @ basis.T)


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [1, 7, 192, 2049])
def test_no_cosine_exceeds_its_ceiling(make_rows, dimension):
    rows = make_rows(300, dimension)
    assert margins(rows[:130], rows).min() >= 0
    assert margins(-rows[:130], rows).min() >= 0


@pytest.mark.parametrize("swapped", [False, True])
def test_the_bound_holds_where_rounding_errors_line_up(swapped):
    # All of the small features round to zero, and the other row points along what was lost.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], 27)
    rounded_away, aligned = np.r_[MAX_CODE, 0.49 * signs], np.r_[0, signs]
    sides = [np.float32([row, -row]) for row in (rounded_away, aligned)]
    found = margins(*(sides[::-1] if swapped else sides))
    assert found.min() >= 0
    assert found[0, 1] - found[0, 0] > 0.05, "rounding lost too little to test the bound"


def test_a_common_direction_does_not_loosen_the_bound():
    rows = np.random.default_rng(0).normal(size=(300, 128)).astype(np.float32) + 5
    assert margins(rows, rows).max() < 0.002


@pytest.mark.parametrize("sign", [1, -1])
def test_rows_that_stray_from_the_axes_stay_bounded(sign):
    rows = thin_rows(400, 20, 96)
    axes = np.ascontiguousarray(principal_axes(rows)[:, :24])
    rows[300:] += np.random.default_rng(1).normal(size=96)  # all the same way out
    found = margins(sign * rows, rows, axes)
    assert found.min() >= 0
    assert found[:300, :300].max() < 0.15 < found.max()


@pytest.mark.parametrize(("rank", "features"), [(30, 32), (96, 96)])
def test_only_thin_rows_are_multiplied_along_fewer_axes(monkeypatch, rank, features):
    monkeypatch.setattr(screening, "_MIN_PRODUCTS", 0)
    unit = UnitRows.of(thin_rows(6000, rank, 96))
    assert screen_for(unit, unit, True, 3.3 / np.sqrt(rank)).features == features


def test_a_floor_that_many_pairs_reach_gets_no_screen(monkeypatch):
    monkeypatch.setattr(screening, "_MIN_PRODUCTS", 0)
    unit = UnitRows.of(thin_rows(6000, 30, 96))
    assert screen_for(unit, unit, True, 0.1) is None
