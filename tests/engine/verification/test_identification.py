import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.errors import InputError
from engine.verification.identification import measure_identification, search_rates
from engine.verification.settings import IdentificationSettings
from tests.engine.verification import oracle
from tests.engine.verification.oracle import faces
from tests.engine.verification.test_comparisons import TableScorer

COSINE = IdentificationSettings(methods=("cosine",))


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 12), st.sampled_from([2, 9, 999]))
def test_search_rates_follow_their_definitions(seed, people, ranks, levels):
    random = np.random.default_rng(seed)
    scores = random.integers(levels, size=(people, 80))
    mates = np.concatenate([random.integers(people, size=40), np.full(40, -1)])
    scores[mates[:40], np.arange(40)] += levels // 2
    rates = search_rates(TableScorer(scores), mates, ranks)
    own = scores[mates[:40], np.arange(40)]
    rank = (scores[:, :40] >= own).sum(axis=0)
    assert rates.cmc.tolist() == [np.mean(rank <= last + 1) for last in range(min(ranks, people))]
    best = scores[:, 40:].max(axis=0)
    threshold = next(at for at in range(2 * levels) if np.mean(best >= at) <= 0.1)
    assert rates.at_fpir[0.1].fmr == np.mean(best >= threshold)
    assert rates.at_fpir[0.1].fnmr == np.mean((rank > 1) | (own < threshold))
    assert rates.at_fpir[0.01] is None


def test_probes_search_each_persons_mean():
    data, probes = faces(30, blur=1.5), faces(range(10, 40), 2, seed=1, blur=1.5)
    result = measure_identification(data, probes=probes, settings=COSINE)
    assert (result.enrolled, result.mated, result.non_mated) == (30, 40, 20)
    means = data.unit[:].reshape(30, 3, -1).mean(axis=1)
    first = oracle.cosines(means, probes.embeddings[:40]).argmax(axis=0)
    assert result.methods["cosine"].cmc[0] == np.mean(first == np.arange(10, 30).repeat(2)) < 1


@pytest.mark.parametrize(("strangers", "sizes"), [(0.25, (15, 30, 15)), (0, (20, 40, 0))])
def test_one_dataset_is_split_into_fit_gallery_and_probes(strangers, sizes):
    result = measure_identification(faces(40), settings=IdentificationSettings(strangers=strangers))
    assert (result.enrolled, result.mated, result.non_mated) == sizes
    assert all(rates.cmc[0] > 0.8 for rates in result.methods.values())


def test_a_search_needs_someone_to_find():
    with pytest.raises(InputError, match="nobody to find"):
        measure_identification(faces(10, 1), settings=COSINE)
