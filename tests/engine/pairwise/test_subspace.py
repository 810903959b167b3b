"""Thin rows keep their cosines in fewer features."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine.data.unit_rows import UnitRows
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.subspace import in_own_subspace


def thin_rows(count):
    random = np.random.default_rng(0)
    rows = random.normal(size=(count, 12)) @ random.normal(size=(12, 40))
    return rows + 1e-3 * random.normal(size=rows.shape)


def test_cosines_stay_within_two_millionths():
    rows = thin_rows(900)
    first, second = in_own_subspace([UnitRows.of(rows[:500]), UnitRows.of(rows[300:])])
    assert first.shape == (500, 16)
    expected = 1 - cdist(rows[:500], rows[300:], "cosine")
    np.testing.assert_allclose(first @ second.T, expected, rtol=0, atol=2e-6)


@pytest.mark.parametrize("stray", [0, 1, 899])
def test_one_row_that_strays_is_never_projected_away(stray):
    rows = thin_rows(900)
    rows[stray] += 0.05 * np.random.default_rng(1).normal(size=40)
    for found in in_own_subspace([UnitRows.of(rows)]):
        np.testing.assert_allclose(found @ found.T, 1 - cdist(rows, rows, "cosine"), 0, 2e-6)
    assert bool(in_own_subspace([UnitRows.of(rows)])) == (stray == 0), "only row 0 is in the sample"


def test_rows_of_full_rank_stay_as_they_are():
    assert not in_own_subspace([UnitRows.of(np.random.default_rng(0).normal(size=(900, 40)))])


def test_lfw_is_scored_in_under_half_of_its_features(real_data):
    rows = np.load(real_data / "lfw.npz")["embeddings"]
    unit = UnitRows.of(rows)
    scorer = CosineScorer(unit, unit)
    assert scorer.references.shape[1] < 96
    found = scorer.tile(slice(0, 200), slice(0, len(rows)))
    np.testing.assert_allclose(found, 1 - cdist(rows[:200], rows, "cosine"), rtol=0, atol=1e-6)
