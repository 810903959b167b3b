"""The searches for second names find what scoring every pair would."""

import numpy as np
import pytest

from engine.core.progress import SILENT
from engine.gallery import same_faces
from engine.gallery.same_faces import NOBODY, earlier_owners, enrolled_owners
from engine.methods.negation import negate
from engine.pairwise.packing import pack
from engine.pairwise.scorers import NegativeScorer
from engine.pairwise.tiles import score_matrix

SHAPES = [(4096, 4), (2500, 3), (1024, 2), (700, 16), (200, 4)]


def crowd(length, bins, count=500, lookalikes=0.0):
    """Templates of which half are copied in part from another, and a limit that many only graze."""
    random = np.random.default_rng(length)
    rows = random.integers(bins, size=(count, length), dtype=np.uint8)
    rows = np.where(random.random(rows.shape) < lookalikes, rows[0], rows)
    for row in range(count // 2, count):
        copied = random.random(length) < random.uniform(0.7, 0.8)
        rows[row, copied] = rows[row - count // 2, copied]
    rows[: count // 2 : 50] = rows[0]  # one face with several names
    positives = pack(random.permutation(rows), bins)
    return negate(positives, random), positives, 1 - 0.25 * (1 - lookalikes**2) / bins


@pytest.mark.parametrize(("length", "bins"), SHAPES)
@pytest.mark.parametrize("keyed", [False, True])
def test_each_row_gets_the_first_earlier_one_that_reaches_the_limit(
    monkeypatch, length, bins, keyed
):
    monkeypatch.setattr(same_faces, "_SORTING_COST", 0.4 if keyed else 1e6)
    monkeypatch.setattr(same_faces, "_BLOCK_ROWS", 97)
    monkeypatch.setattr(same_faces, "_KEY_RISK", 1e-4)
    negatives, positives, limit = crowd(length, bins)
    reached = np.triu(score_matrix(NegativeScorer(negatives, positives)) >= limit, 1)
    expected = np.where(reached.any(axis=0), reached.argmax(axis=0), NOBODY)
    assert 50 < np.sum(expected != NOBODY) < 200
    assert earlier_owners(negatives, positives, limit, SILENT).tolist() == expected.tolist()


def test_keys_miss_few_of_the_pairs_that_graze_the_limit(monkeypatch):
    monkeypatch.setattr(same_faces, "_SORTING_COST", 0.4)
    negatives, positives, limit = crowd(4096, 4, 3000)
    reached = np.triu(score_matrix(NegativeScorer(negatives, positives)) >= limit, 1).any(axis=0)
    found = earlier_owners(negatives, positives, limit, SILENT) != NOBODY
    assert not found[~reached].any()
    assert found[reached].mean() > 0.98


@pytest.mark.parametrize(("length", "bins"), SHAPES)
@pytest.mark.parametrize("lookalikes", [0, 0.9])
def test_each_newcomer_gets_the_best_enrolled_template(length, bins, lookalikes):
    negatives, positives, limit = crowd(length, bins, 1700, lookalikes)
    enrolled, newcomers = negatives.subset(slice(1500)), positives.subset(slice(1500, None))
    scores = score_matrix(NegativeScorer(enrolled, newcomers))
    expected = np.where(scores.max(axis=0) >= limit, scores.argmax(axis=0), NOBODY)
    assert np.sum(expected != NOBODY) > 20
    assert enrolled_owners(enrolled, newcomers, limit, SILENT).tolist() == expected.tolist()


def test_one_face_under_very_many_names_stays_with_the_first():
    positives = pack(np.ones((30_000, 256), np.uint8), 4)
    negatives = negate(positives, np.random.default_rng(0))
    assert earlier_owners(negatives, positives, 1.0, SILENT).tolist() == [NOBODY] + [0] * 29_999
