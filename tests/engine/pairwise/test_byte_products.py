"""The 8-bit kernels against NumPy's integers."""

import os

import numpy as np
import pytest

from engine.pairwise.byte_products import (
    MAX_CODE,
    as_columns,
    as_rows,
    ceilings,
    reaching,
    round_rows,
)
from tests.benchmarks.targets import CPU_FEATURES

HAS_VNNI = CPU_FEATURES.get("AVX512VNNI") and "NUMBA_CPU_FEATURES" not in os.environ


def extreme_rows(count, features):
    """Signs, single peaks and neighbouring peaks, each beside its opposite."""
    random = np.random.default_rng(features)
    rows = random.choice([-1.0, 1.0], (count, features))
    rows[::3] *= random.random((len(rows[::3]), features)) < 0.03
    rows[1, 2:] = 0
    rows[1, :2] = 1
    return np.float32([*rows, *-rows])


def plain(codes, arrange):
    return arrange(codes, np.ones(len(codes), np.float32), np.zeros(len(codes), np.float32))


@pytest.mark.parametrize("features", [1, 7, 112, 113, 515])
def test_the_largest_codes_multiply_exactly(features):
    rows = extreme_rows(37, features)
    codes, scales, errors = round_rows(rows)
    flat = codes.reshape(len(codes), -1).astype(np.int64)
    np.testing.assert_array_equal(
        ceilings(plain(codes[:41], as_rows), plain(codes, as_columns)), flat[:41] @ flat.T
    )
    assert np.abs(flat).max() == MAX_CODE
    if not HAS_VNNI:  # sums are then of 16 bits
        assert np.linalg.norm(codes, axis=2).max() <= 181
    lost = np.pad(rows, [(0, 0), (0, flat.shape[1] - features)]) - scales[:, None] * flat
    np.testing.assert_allclose(errors, np.vecdot(lost, lost), rtol=1e-3, atol=1e-9)


def test_the_pairs_that_reach_either_floor_are_listed():
    random = np.random.default_rng(0)
    sides = []
    for count, arrange in ((70, as_rows), (3001, as_columns)):
        codes, scales, _ = round_rows(random.standard_normal((count, 200), np.float32))
        sides.append(arrange(codes, scales, random.standard_normal(count, np.float32)))
    found = ceilings(*sides)
    row_floors, column_floors = np.sort(found, axis=1)[:, -5], found.max(axis=0)
    row_floors[3] = -np.inf
    expected = np.nonzero((found >= row_floors[:, None]) | (found >= column_floors))
    np.testing.assert_array_equal(reaching(sides[0], row_floors, sides[1], column_floors), expected)
