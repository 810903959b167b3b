import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from engine.methods import negation
from engine.methods.negation import negate, negate_securely
from engine.pairwise.packing import pack, unpack


def seeded(positives, seed=0):
    return negate(positives, np.random.default_rng(seed))


def random_bins(rows, length, bins):
    return np.random.default_rng(bins).integers(bins, size=(rows, length), dtype=np.uint8)


@given(st.integers(0, 9), st.integers(1, 300), st.integers(3, 16), st.booleans())
def test_a_negative_is_another_valid_bin_at_every_position(rows, length, bins, secure):
    positives = random_bins(rows, length, bins)
    packed = (negate_securely if secure else seeded)(pack(positives, bins))
    negatives = unpack(packed)
    assert (negatives != positives).all()
    assert (negatives < bins).all()
    assert np.array_equal(packed.words, pack(negatives, bins).words)  # spare bits are zero


@pytest.mark.parametrize("bins", range(3, 17))
@pytest.mark.parametrize("secure", [False, True])
def test_negatives_are_uniform_over_the_other_bins(bins, secure, monkeypatch):
    # Repeatable bytes take the system's place, so that the test cannot fail by chance.
    monkeypatch.setattr(os, "urandom", np.random.default_rng(1).bytes)
    positives = random_bins(250, 4001, bins)
    negatives = unpack((negate_securely if secure else seeded)(pack(positives, bins)))
    counts = np.bincount((positives * bins + negatives).ravel(), minlength=bins**2)
    others = counts.reshape(bins, bins)[~np.eye(bins, dtype=bool)].reshape(bins, -1)
    assert chisquare(others, axis=1).pvalue.min() > 1e-4


@pytest.mark.parametrize("bins", [3, 4, 10])
def test_draws_are_independent_across_positions_rows_and_blocks(bins, monkeypatch):
    monkeypatch.setattr(negation, "_BLOCK_WORDS", 1)  # a row per block
    monkeypatch.setattr(negation, "_NOISE_WORDS", 100)  # runs out in the middle of words
    drawn = unpack(seeded(pack(np.zeros((100, 2048), np.uint8), bins)))
    shifted = [(drawn[1:], drawn[:-1])] + [(drawn[:, by:], drawn[:, :-by]) for by in (1, 64)]
    for first, second in shifted:
        assert (first == second).mean() == pytest.approx(1 / (bins - 1), abs=0.005)


def test_only_experiments_repeat():
    positives = pack(random_bins(3000, 4096, 4), 4)
    assert np.array_equal(seeded(positives).words, seeded(positives).words)
    assert not np.array_equal(seeded(positives).words, seeded(positives, 1).words)
    assert not np.array_equal(negate_securely(positives).words, negate_securely(positives).words)


def test_secure_negatives_come_from_the_system_alone(monkeypatch):
    monkeypatch.setattr(os, "urandom", bytes)  # all zeros, so bin 0 is always drawn
    negatives = negate_securely(pack(np.uint8([[0, 1, 2, 3]]), 4))
    assert unpack(negatives).tolist() == [[3, 0, 0, 0]]
