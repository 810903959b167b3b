from dataclasses import replace

import numpy as np
import pytest

from engine.core.progress import SILENT
from engine.data.dataset import assemble
from engine.data.sample import POPULATION, PROBES, sample_dataset
from engine.methods.crowd import fit_crowd
from engine.methods.decoded import decoded_scorer
from engine.methods.decoding import Decoder
from engine.methods.encoder import Encoder, fit_encoder
from engine.methods.negation import negate
from engine.methods.settings import EncoderSettings
from engine.pairwise.packing import unpack
from engine.pairwise.tiles import score_matrix

PEOPLE, OTHERS = sample_dataset(POPULATION), sample_dataset(PROBES).embeddings[:48]


def fitted(data=PEOPLE, **settings):
    return fit_encoder(data, EncoderSettings(**settings), np.random.default_rng(0))


def names(count):
    return [f"Person {number}" for number in range(count)]


def negatives(encoder, rows, seed=1):
    return negate(encoder.positives(rows), np.random.default_rng(seed))


def recovery(encoder, rows, templates=None, known=None, **how):
    found = Decoder(encoder, known).decode(templates or [negatives(encoder, rows)], **how)
    true = encoder.prepared(rows)
    return np.mean(np.vecdot(found, true) / np.linalg.norm([found, true], axis=2).prod(axis=0))


def test_it_finds_the_posterior_mean_that_rejection_sampling_finds():
    random = np.random.default_rng(3)
    mixing = random.standard_normal((6, 24))

    def draw(count):
        return (random.standard_normal((count, 6)) @ mixing).astype(np.float32)

    encoder = fitted(assemble("wide", draw(3000)), enlarge="none", bins=4)
    encoder = replace(encoder, crowd=fit_crowd(draw(3000), np.arange(3000)))
    stored, candidates = negatives(encoder, draw(12)), draw(200_000)
    bins = encoder.binning.assign(candidates)
    exact = np.array([candidates[(bins != one).all(axis=1)].mean(axis=0) for one in unpack(stored)])
    found = Decoder(encoder).decode([stored], SILENT)
    assert np.square(found - exact).sum() < 0.15 * np.square(exact).sum()  # from 24 positions


@pytest.mark.parametrize("bins", [3, 4, 7, 16])
def test_longer_templates_give_more_away_until_nothing_is_left(bins):
    narrow = assemble("narrow", np.random.default_rng(0).standard_normal((448, 16)))
    rows = narrow.embeddings[400:]
    found = [recovery(fitted(narrow, length=n, bins=bins), rows) for n in (16, 64, 256, 8192)]
    assert found == sorted(found)
    assert found[-1] > 0.998


def test_further_negatives_and_positives_give_more_away():
    encoder = fitted(length=512)
    first, second = (negatives(encoder, OTHERS, seed) for seed in (1, 2))
    one, same, two = (
        recovery(encoder, OTHERS, sets) for sets in ([first], [first, first], [first, second])
    )
    assert one == pytest.approx(same, abs=1e-4)
    assert one + 0.05 < two < recovery(encoder, OTHERS, [encoder.positives(OTHERS)], positive=True)


def test_thin_faces_are_found_sooner_by_whoever_knows_others():
    random = np.random.default_rng(0)
    rows = (random.standard_normal((260, 12)) @ random.standard_normal((12, 96))).astype("f4")
    encoder = fitted(assemble("few", rows[:5]), length=512)
    assert recovery(encoder, rows[200:]) < 0.9
    assert recovery(encoder, rows[200:], known=rows[:200]) > 0.98


def test_a_common_offset_is_read_from_the_bins_alone():
    random = np.random.default_rng(0)
    rows = (random.standard_normal((140, 32)) + 3 * random.standard_normal(32)).astype("f4")
    encoder = fitted(assemble("offset", rows[:100], identities=names(100)), length=1000)
    assert encoder.crowd is None
    unit = encoder.prepared(rows)
    assert encoder.centre == pytest.approx(unit[:100].mean(axis=0), abs=2e-3)
    assert recovery(encoder, rows[100:]) > 0.999


@pytest.mark.parametrize("settings", [{}, {"erase": ("gender",)}, {"enlarge": "none"}])
def test_a_score_is_the_same_alone_in_a_batch_and_after_storing_the_encoder(settings):
    encoder = fitted(length=2048, **settings)
    stored, probes = negatives(encoder, OTHERS), PEOPLE.embeddings[:30]
    batch = score_matrix(decoded_scorer(encoder, stored, probes, SILENT))
    again = Encoder.from_arrays(encoder.to_arrays())
    for row in range(30):
        one = slice(row, row + 1)
        alone = score_matrix(decoded_scorer(again, stored.subset(one), probes[one], SILENT))
        assert alone.item() == pytest.approx(batch[row, row], abs=1e-5)


def test_a_crowd_has_the_covariances_that_numpy_finds():
    random = np.random.default_rng(0)
    people = random.permutation(np.arange(2000).repeat(2))
    spreads = np.linspace(0.2, 1, 8)
    rows = random.standard_normal((2000, 8))[people] + spreads * random.standard_normal((4000, 8))
    crowd = fit_crowd(rows.astype(np.float32), people)
    root = crowd.total.root()
    assert root.T @ root == pytest.approx(np.cov(rows.T, bias=True), abs=1e-4)
    factors = np.diag(crowd.within.whiten(np.eye(8, dtype=np.float32)))
    expected = (spreads**2 + np.mean(spreads**2)) ** -0.5
    assert factors / factors[0] == pytest.approx(expected / expected[0], rel=0.06)


def test_a_crowd_keeps_no_direction_that_is_one_persons():
    random = np.random.default_rng(0)
    rows = np.pad(random.standard_normal((800, 20)), ((0, 0), (0, 380))).astype(np.float32)
    rows[0, 20:] = odd = random.standard_normal(380)
    crowd = fit_crowd(rows, np.arange(400).repeat(2))
    for covariance in (crowd.total, crowd.within):
        assert np.linalg.norm(covariance.axes[:, 20:] @ odd) < 0.5 * np.linalg.norm(odd)


def test_a_crowd_does_not_span_its_people():
    rows = np.random.default_rng(0).standard_normal((300, 512)).astype(np.float32)
    crowd = fit_crowd(rows, np.arange(300))
    assert (len(crowd.total.axes), crowd.within) == (75, None)
    few = assemble("few", rows[:299], identities=names(299))
    assert not any(name.startswith("crowd") for name in fitted(few, length=64).to_arrays())


@pytest.mark.parametrize(
    ("settings", "crowd", "least"),
    [
        ({}, True, 0.9995),
        ({}, False, 0.9965),
        ({"length": 1024}, True, 0.9945),
        ({"bins": 8}, True, 0.998),
        ({"bins": 16}, True, 0.66),
        ({"bins": 16, "length": 16384}, True, 0.995),
    ],
)
def test_real_faces_are_recovered_as_published(real_dataset, settings, crowd, least):
    encoder = fitted(real_dataset("lfw-fit.npz"), **settings)
    encoder = encoder if crowd else replace(encoder, crowd=None)
    assert recovery(encoder, real_dataset("lfw-test.npz").embeddings[::40]) >= least


def test_real_faces_are_told_apart_better_than_by_their_cosine(real_data, cli):
    data, fit = real_data / "lfw-test.npz", real_data / "lfw-fit.npz"
    rates = cli.json("evaluate", data, "--fit", fit, "--methods", "cosine,decoded")["methods"]
    assert rates["decoded"]["eer"] < rates["cosine"]["eer"] < 0.0078
