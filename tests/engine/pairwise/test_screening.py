import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine.core.progress import SILENT
from engine.data.unit_rows import UnitRows
from engine.pairwise import screening
from engine.pairwise.screening import MAX_CODE, CeilingScorer, integer_product
from engine.pairwise.tiles import sweep


def margins(queries, references):
    scorer = CeilingScorer(UnitRows.of(queries), UnitRows.of(references))
    (ceilings,) = sweep(scorer, scorer.ceilings, SILENT)
    return ceilings - (1 - cdist(queries, references, "cosine"))


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [1, 7, 192, 2049])
def test_no_cosine_exceeds_its_ceiling(make_rows, dimension):
    rows = make_rows(300, dimension)
    assert margins(rows[:130], rows).min() >= 0
    assert margins(-rows[:130], rows).min() >= 0


@pytest.mark.parametrize("swapped", [False, True])
def test_the_bound_holds_and_is_tight_where_rounding_errors_line_up(swapped):
    # All of the small features round to zero, and the other row points along what was lost.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], 255)
    rounded_away, aligned = np.r_[MAX_CODE, 0.49 * signs], np.r_[0, signs]
    sides = [np.float32([row, -row]) for row in (rounded_away, aligned)]
    assert 0 <= margins(*(sides[::-1] if swapped else sides))[0, 0] < 1e-3


def test_a_common_direction_does_not_loosen_the_bound():
    rows = np.random.default_rng(0).normal(size=(300, 128)).astype(np.float32) + 5
    assert margins(rows, rows).max() < 0.002


def test_the_largest_codes_multiply_exactly():
    random = np.random.default_rng(0)
    left, right = random.choice([-MAX_CODE, MAX_CODE], (2, 37, 515))
    shifted = (left + MAX_CODE).astype(np.uint8)
    product = integer_product(shifted, right.T.astype(np.int8, order="C"), MAX_CODE)
    np.testing.assert_array_equal(product, left @ right.T)


def test_the_largest_codes_cannot_saturate_on_avx2():
    assert np.iinfo(np.int16).max >= 2 * (2 * MAX_CODE) * MAX_CODE


@pytest.mark.parametrize("offset", [0, 3])
def test_thin_rows_are_multiplied_in_their_subspace_and_strays_stay_bounded(monkeypatch, offset):
    widths = []

    def noting(left, right, zero):
        widths.append(len(right))
        return integer_product(left, right, zero)

    monkeypatch.setattr(screening, "_PAIRS_PER_ENTRY", 0)
    monkeypatch.setattr(screening, "integer_product", noting)
    random = np.random.default_rng(0)
    rows = (random.normal(size=(400, 20)) + offset) @ random.normal(size=(20, 96))
    rows[300:] += 5 * random.normal(size=96)  # past the sample, and all the same way out
    for sign in (1, -1):
        found = margins(np.float32(sign * rows), np.float32(rows))
        assert found.min() >= 0
        assert found[:300, :300].max() < 0.05
    assert widths == [32, 32]
