import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine.core.progress import Progress
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import distinct_rows


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize("threshold", [0.1, 0.55, 0.96])
def test_equals_a_walk_row_by_row(make_rows, threshold):
    rows = make_rows(900, 32)
    cosines, kept = 1 - cdist(rows, rows, "cosine"), []
    for row in range(len(rows)):
        if (cosines[row, kept] < threshold).all():
            kept.append(row)
    assert distinct_rows(UnitRows.of(rows), threshold).tolist() == kept


@pytest.mark.usefixtures("either_search")
def test_chains_of_matches_among_rows_that_mostly_have_none():
    random = np.random.default_rng(0)
    rows, turns = random.normal(size=(1500, 64)), np.radians([0, 25, 50, 75])
    expected = set(range(len(rows)))
    for chain in np.sort(random.permutation(np.arange(400, 1500))[:40].reshape(10, 4)):
        plane = np.linalg.qr(random.normal(size=(64, 2)))[0]
        rows[chain] = np.c_[np.cos(turns), np.sin(turns)] @ plane.T  # each matches its neighbours
        expected -= {chain[1], chain[3]}
    assert distinct_rows(UnitRows.of(rows), 0.85).tolist() == sorted(expected)


def test_a_cosine_at_the_threshold_is_a_match():
    assert distinct_rows(UnitRows.of(np.tile(np.eye(500), (2, 1))), 1.0).tolist() == [*range(500)]


def test_progress_only_advances():
    reports = []
    unit = UnitRows.of(np.random.default_rng(0).normal(size=(3000, 16)))
    distinct_rows(unit, 0.8, Progress(lambda done, _: reports.append(round(done, 9))))
    assert reports == sorted(reports)
    assert 0.9 < reports[-1] <= 1


@pytest.mark.parametrize(
    ("name", "count"),
    [("generated-4000.npz", 57), ("stylegan2-463.npz", 185), ("utk-adults.npz", 1758)],
)
def test_reference_counts(real_data, name, count):
    rows = np.load(real_data / name)["embeddings"]
    assert len(distinct_rows(UnitRows.of(rows[rows.any(axis=1)]), 0.456)) == count
