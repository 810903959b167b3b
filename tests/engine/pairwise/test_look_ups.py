import numpy as np
import pytest

from engine.pairwise.look_ups import MAX_COST, padded_bins, summed_costs
from engine.pairwise.packing import pack


@pytest.mark.parametrize(
    ("references", "probes", "length", "bins"),
    [(1, 1, 17, 3), (33, 5, 1025, 4), (1100, 3, 70, 5), (40, 9, 600, 16), (0, 2, 64, 4)],
)
def test_sums_equal_plain_indexing(references, probes, length, bins):
    random = np.random.default_rng(length)
    templates = random.integers(bins, size=(references, length), dtype=np.uint8)
    levels = random.integers(7, size=(probes, length), dtype=np.uint8)
    costs = random.integers(MAX_COST + 1, size=(length, 7, padded_bins(bins)), dtype=np.uint8)
    expected = costs[np.arange(length), levels, templates[:, None]].sum(axis=2)
    assert np.array_equal(summed_costs(pack(templates, bins), levels, costs), expected)


@pytest.mark.parametrize("bins", [4, 16])
def test_the_highest_costs_do_not_overflow(bins):
    zeros = np.zeros((2, 32_768), np.uint8)
    costs = np.full((32_768, 1, padded_bins(bins)), MAX_COST, np.uint8)
    assert (summed_costs(pack(zeros, bins), zeros, costs) == 32_768 * MAX_COST).all()
