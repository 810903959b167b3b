import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from engine.data.unit_rows import UnitRows
from engine.pairwise.packing import empty, pack
from engine.pairwise.scorers import CosineScorer, NegativeScorer, PositiveScorer
from engine.pairwise.tiles import score_matrix, score_pairs

LENGTHS = st.sampled_from([1, 63, 64, 65, 512, 4096]) | st.integers(1, 1100)


@pytest.mark.slow
@pytest.mark.parametrize("bins", range(2, 17))
@settings(max_examples=15)
@given(length=LENGTHS, height=st.integers(1, 23), width=st.integers(1, 37))
def test_template_scores_equal_plain_numpy(bins, length, height, width):
    random = np.random.default_rng(length)
    references = random.integers(bins, size=(height, length), dtype=np.uint8)
    probes = random.integers(bins, size=(width, length), dtype=np.uint8)
    equal = (references[:, None] == probes).sum(axis=2)
    rows, columns = random.integers(height, size=30), random.integers(width, size=30)
    for kind, counts in ((PositiveScorer, equal), (NegativeScorer, length - equal)):
        scorer = kind(pack(references, bins), pack(probes, bins))
        expected = counts / length
        np.testing.assert_array_equal(score_matrix(scorer), expected)
        np.testing.assert_array_equal(score_pairs(scorer, rows, columns), expected[rows, columns])


@pytest.mark.parametrize("width", [1, 20])
def test_counts_do_not_overflow_on_long_templates(width):
    templates = np.zeros((width, 70_000), np.uint8)
    scorer = NegativeScorer(pack(templates + 15, 16), pack(templates, 16))
    assert (score_matrix(scorer) == 1).all()


def test_templates_of_different_encoders_are_refused():
    with pytest.raises(ValueError, match="cannot be compared"):
        NegativeScorer(empty(1, 64, 3), empty(1, 64, 4))


def test_a_pair_outside_the_templates_is_an_error():
    scorer = NegativeScorer(empty(2, 64, 4), empty(2, 64, 4))
    with pytest.raises(IndexError):
        score_pairs(scorer, np.array([2]), np.array([0]))


def test_cosines_equal_scikit_learn_across_tiles():
    random = np.random.default_rng(0)
    references, probes = random.normal(size=(1100, 33)), 50 * random.normal(size=(1030, 33))
    scorer = CosineScorer(UnitRows.of(references), UnitRows.of(probes))
    expected = cosine_similarity(references, probes)
    rows, columns = random.integers(1030, size=(2, 5000))
    np.testing.assert_allclose(score_matrix(scorer), expected, atol=1e-6)
    listed = score_pairs(scorer, rows, columns)
    np.testing.assert_allclose(listed, expected[rows, columns], atol=1e-6)


def test_equal_and_opposite_rows_stay_within_bounds():
    rows = np.random.default_rng(0).normal(size=(200, 50))
    unit = UnitRows.of(np.vstack([rows, -rows]))
    scores = score_matrix(CosineScorer(unit, unit))
    assert (scores.min(), scores.max()) == (-1, 1)
