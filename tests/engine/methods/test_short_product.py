import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.methods.short_matrix import ShortMatrix


@given(st.integers(0, 20), st.integers(1, 70), st.integers(1, 300))
def test_products_equal_numpys_at_any_size(rows, columns, width):
    random = np.random.default_rng(width)
    left, right = (random.integers(-200, 201, (count, width)) for count in (rows, columns))
    assert np.array_equal(ShortMatrix(right).products(left), left @ right.T)


def test_the_largest_entries_do_not_saturate():
    directions, rows = np.array([[4096, 0], [-2896, -2896]]), np.array([[-2048, 0], [1448, 1448]])
    assert np.array_equal(ShortMatrix(directions).products(rows), rows @ directions.T)


def test_rows_of_another_length_are_refused():
    with pytest.raises(ValueError, match="different lengths"):
        ShortMatrix(np.ones((2, 4))).products(np.ones((2, 8)))
