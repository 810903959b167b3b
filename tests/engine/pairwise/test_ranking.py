import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.data.unit_rows import UnitRows
from engine.pairwise.packing import pack
from engine.pairwise.ranking import top_matches
from engine.pairwise.scorers import CosineScorer, NegativeScorer
from engine.pairwise.tiles import score_matrix


def assert_ranks_like_a_stable_sort(scorer, scores, count):
    expected = np.argsort(-scores.T, axis=1, kind="stable")[:, :count]
    indices, best = top_matches(scorer, count)
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_array_equal(best, np.take_along_axis(scores.T, expected, 1))


@given(st.integers(0, 300), st.integers(0, 150), st.integers(0, 8) | st.integers(0, 400))
def test_tied_template_scores_rank_by_index(height, width, count):
    random = np.random.default_rng(height)
    references = random.integers(4, size=(height, 6), dtype=np.uint8)
    probes = random.integers(4, size=(width, 6), dtype=np.uint8)
    scorer = NegativeScorer(pack(references, 4), pack(probes, 4))
    scorer.tile_shape = (17, 90)
    assert_ranks_like_a_stable_sort(scorer, (references[:, None] != probes).mean(axis=2), count)


def test_float_scores_rank_too_even_when_all_are_negative():
    rows = np.random.default_rng(0).uniform(size=(2500, 8))
    scorer = CosineScorer(UnitRows.of(rows), UnitRows.of(-rows[:70]))
    assert_ranks_like_a_stable_sort(scorer, score_matrix(scorer), 201)
