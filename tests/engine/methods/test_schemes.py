import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.dataset import assemble
from engine.methods.block_matching import assign
from engine.methods.ive import importances
from engine.methods.registry import METHODS
from engine.pairwise.tiles import score_matrix


def faces(count=30, dimension=24, seed=0):
    return assemble("Faces", np.random.default_rng(seed).standard_normal((count, dimension)))


def fitted(name, data, **settings):
    scheme = METHODS[name]
    return scheme.fit(data, scheme.settings(**settings), np.random.default_rng(1), SILENT)


@given(st.integers(1, 14), st.integers(0, 10_000), st.sampled_from([2, 10**6]))
def test_the_assignment_is_as_cheap_as_scipys(size, seed, levels):
    problems = np.random.default_rng(seed).integers(levels, size=(3, size, size)).astype(float)
    answers = np.empty((3, size), np.int64)
    assign(problems, answers)
    for costs, rows in zip(problems, answers, strict=True):
        assert sorted(rows) == list(range(size))
        assert costs[rows, range(size)].sum() == costs[linear_sum_assignment(costs)].sum()


@pytest.mark.slow
@pytest.mark.parametrize("size", [4, 7])
def test_pe_miu_matches_blocks_and_then_takes_the_cosine(size):
    data, random = faces(), np.random.default_rng(2)
    scheme = fitted("pe-miu", data, block_size=size)
    references, probes = (scheme.protect(data.unit[:], random) for _ in range(2))
    assert np.mean(references == probes) < 0.5

    def score(reference, probe):
        first, second = reference.reshape(-1, size), probe.reshape(-1, size)
        rows, columns = linear_sum_assignment(cdist(first, second))
        return np.sum(first[rows] * second[columns])

    scores = score_matrix(scheme.scorer(references, probes[:20]))
    expected = [[score(reference, probe) for probe in probes[:20]] for reference in references]
    assert scores == pytest.approx(np.array(expected), abs=1e-6)
    assert scores.diagonal() == pytest.approx(1)


def test_known_faces_undo_the_shuffle():
    random = np.random.default_rng(3)
    data = assemble("Faces", random.standard_normal((1200, 12)) @ random.standard_normal((12, 48)))
    scheme, secret = fitted("pe-miu", data, block_size=8), data.unit[1000:]
    restored = scheme.recover(scheme.protect(secret, random), data.unit[:1000], SILENT)
    assert np.mean((restored == secret).all(axis=1)) > 0.95


@given(st.floats(0.05, 1))
def test_noise_keeps_exactly_its_cosine_and_favours_no_direction(cosine):
    unit = faces(1).unit[:].repeat(2000, axis=0)
    noisy = fitted("noise", faces(), noise_cosine=cosine).protect(unit, np.random.default_rng(4))
    assert np.allclose(np.vecdot(noisy, unit), cosine, atol=1e-5)
    assert np.allclose(np.linalg.norm(noisy, axis=1), 1, atol=1e-5)
    assert noisy.mean(axis=0) == pytest.approx(cosine * unit[0], abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("attribute", ["group", "amount"])
def test_elimination_drops_the_telling_features(attribute):
    rows = faces(300, 12).embeddings
    amount = rows[:, [2, 5, 9]].sum(axis=1)
    columns = {"group": (amount > 0).astype(str).tolist(), "amount": amount.astype(str).tolist()}
    data = assemble("Faces", rows, attributes=columns)
    scheme = fitted("ive", data, eliminate=attribute, eliminated_share=0.25)
    assert np.array_equal(scheme.protect(rows, None), np.delete(rows, [2, 5, 9], axis=1))


@pytest.mark.parametrize(
    ("name", "settings", "field"),
    [("pe-miu", {"block_size": 24}, "block_size"), ("ive", {}, "eliminate")],
)
def test_a_scheme_that_cannot_work_is_refused(name, settings, field):
    with pytest.raises(InputError) as refusal:
        fitted(name, faces(), **settings)
    assert refusal.value.field == field


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_importances_are_those_of_scikit_learns_forest(kind):
    features = np.random.default_rng(3).standard_normal((1100, 4), np.float32)
    targets = features[:, 1] + features[:, 2].astype(float) ** 2
    targets = targets if kind is RandomForestRegressor else np.digitize(targets, [0, 1])
    forest = kind(40, max_features="sqrt", max_samples=1000, min_samples_leaf=5, random_state=7)
    found = importances(features, targets, 7, SILENT)
    assert found / found.sum() == pytest.approx(forest.fit(features, targets).feature_importances_)
