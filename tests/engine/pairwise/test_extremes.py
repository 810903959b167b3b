import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine.data.unit_rows import UnitRows
from engine.pairwise import extremes, screening
from engine.pairwise.extremes import lowest_cosines, nearest_matches, widest_within_groups

ROUNDING = 2e-6


def cosines_within(rows):
    cosines = 1 - cdist(rows, rows, "cosine")
    np.fill_diagonal(cosines, np.nan)
    return cosines


def assert_finds(found, cosines, extreme):
    values, partners = found
    expected = extreme(cosines, axis=1)
    np.testing.assert_allclose(values, expected, atol=ROUNDING)
    np.testing.assert_allclose(cosines[np.arange(len(values)), partners], expected, atol=ROUNDING)


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize(("count", "dimension"), [(2, 5), (193, 3), (331, 131)])
def test_extremes_within_a_set_equal_brute_force(make_rows, count, dimension):
    rows = make_rows(count, dimension)
    assert_finds(lowest_cosines(UnitRows.of(rows)), cosines_within(rows), np.nanmin)
    assert_finds(nearest_matches(UnitRows.of(rows)), cosines_within(rows), np.nanmax)


@pytest.mark.usefixtures("either_search")
def test_nearest_matches_between_subsets_equal_brute_force(make_rows):
    rows = make_rows(450, 70)
    first, second = np.arange(0, 450, 3), np.arange(449, 100, -1)
    found = nearest_matches(UnitRows.of(rows).subset(first), UnitRows.of(rows).subset(second))
    assert_finds(found, 1 - cdist(rows[first], rows[second], "cosine"), np.max)


@pytest.mark.usefixtures("either_search")
def test_every_run_picks_the_same_of_equal_partners():
    unit = UnitRows.of(np.tile(np.random.default_rng(0).normal(size=(10, 20)), (40, 1)))
    first, *others = (lowest_cosines(unit) for _ in range(4))
    for other in others:
        np.testing.assert_array_equal(other, first)


def test_rows_without_a_partner():
    one, none = UnitRows.of(np.ones((1, 4))), UnitRows.of(np.ones((0, 4)))
    np.testing.assert_array_equal(lowest_cosines(one), [[np.nan], [-1]])
    np.testing.assert_array_equal(nearest_matches(one, none), [[np.nan], [-1]])
    assert len(lowest_cosines(none)[0]) == len(nearest_matches(none, one)[0]) == 0


@pytest.mark.parametrize(
    ("spread", "modes", "avoided"), [(1.0, 1, "_unscreened"), (1e-3, 4, "_screened")]
)
def test_the_screen_is_used_only_where_it_rules_out_most_pairs(monkeypatch, spread, modes, avoided):
    noise = np.random.default_rng(0).normal(size=(1500, 64))
    rows = noise[np.arange(1500) % modes] + spread * noise
    monkeypatch.setattr(screening, "_MIN_PRODUCTS", 0)
    monkeypatch.delattr(extremes, avoided)
    assert_finds(lowest_cosines(UnitRows.of(rows)), cosines_within(rows), np.nanmin)


def test_groups_of_every_size_equal_brute_force(make_rows):
    rows = make_rows(1300, 12)
    random = np.random.default_rng(0)
    groups = [random.permutation(1300)[:size] for size in (0, 1, 2, 1100, 3, 2, 300, 1025, 3)]
    lowest, mean = widest_within_groups(UnitRows.of(rows), groups)
    inside = [cosines_within(rows[group]) for group in groups[2:]]
    for found, summary in ((lowest, np.nanmin), (mean, np.nanmean)):
        np.testing.assert_allclose(found, [np.nan, np.nan, *map(summary, inside)], atol=ROUNDING)


def test_the_screen_gives_the_reference_angle_of_lfw(real_data, monkeypatch):
    monkeypatch.delattr(extremes, "_unscreened")
    lowest, _ = lowest_cosines(UnitRows.of(np.load(real_data / "lfw.npz")["embeddings"]))
    assert np.arccos(np.quantile(lowest, 0.05)) / 2 == pytest.approx(1.084831, abs=1e-6)
