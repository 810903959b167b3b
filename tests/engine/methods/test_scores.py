import numpy as np
import pytest
from scipy.stats import binom, norm

from engine.core.progress import SILENT
from engine.data.dataset import assemble
from engine.data.sample import POPULATION, PROBES, sample_dataset
from engine.methods.encoder import Encoder, fit_encoder
from engine.methods.method import Faces
from engine.methods.negation import predict_negative_counts
from engine.methods.registry import METHODS, SCORES
from engine.methods.settings import EncoderSettings
from engine.methods.soft import SoftScorer
from engine.metrics.all_pairs import all_pairs_rates
from engine.pairwise.packing import unpack
from engine.pairwise.tiles import score_matrix, score_pairs

PEOPLE = sample_dataset(POPULATION)
REFERENCES, PROBE_ROWS = PEOPLE.embeddings[2200:2501], sample_dataset(PROBES).embeddings[:37]


class Comparison:
    """References against probes, by cosine or by any score on the encoder."""

    def __init__(self, encoder, references, probes, random):
        self.encoder, self.references = encoder, Faces(references)
        self.probes = self.references if probes is references else Faces(probes)
        self._entropy = random.integers(2**63, size=2)

    def scorer(self, name):
        random = np.random.default_rng(self._entropy)
        return self._fitted(name).compare(self.references, self.probes, random, SILENT)

    def negatives(self):
        return self._fitted("negative").stored(
            self.references, np.random.default_rng(self._entropy)
        )

    def _fitted(self, name):
        if name in SCORES:
            return SCORES[name].fit(self.encoder, None)
        return METHODS[name].fit(PEOPLE, None, None, SILENT)


def scorers(references=REFERENCES, probes=PROBE_ROWS, **settings):
    random = np.random.default_rng(0)
    encoder = fit_encoder(PEOPLE, EncoderSettings(**{"length": 500} | settings), random)
    return Comparison(encoder, references, probes, random)


def soft_by_formula(encoder, negatives, probes):
    values = encoder.binning.standardised(encoder.features(probes))[:, None, :]
    edges, rho = encoder.binning.standardised(encoder.binning.edges), encoder.correlation
    below = norm.cdf(edges, rho * values, np.sqrt(1 - rho**2))
    terms = np.log(1 - 0.999 * np.diff(below, axis=1, prepend=0, append=1))
    terms -= terms.mean(axis=1, keepdims=True)
    return terms[:, unpack(negatives), np.arange(encoder.length)].sum(axis=2).T


@pytest.mark.parametrize("bins", range(3, 17))
def test_the_soft_score_follows_its_formula(bins):
    methods = scorers(bins=bins)
    expected = soft_by_formula(methods.encoder, methods.negatives(), PROBE_ROWS)
    found = score_matrix(methods.scorer("soft"))
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.99
    assert found.std() == pytest.approx(expected.std(), rel=0.06)
    assert abs((found - expected).mean()) < 0.02 * expected.std()


@pytest.mark.parametrize(
    "settings", [{}, {"bins": 11}, {"enlarge": "none"}, {"erase": ("gender",)}]
)
def test_a_soft_score_is_the_same_alone_in_pairs_and_in_a_batch(settings):
    methods = scorers(**settings)
    batch = score_matrix(methods.scorer("soft"))
    stored = Encoder.from_arrays(methods.encoder.to_arrays())
    for row, probe in ((0, 0), (300, 36), (77, 5)):
        negative = methods.negatives().subset(slice(row, row + 1))
        alone = SoftScorer(stored, negative, PROBE_ROWS[probe : probe + 1])
        assert score_matrix(alone).item() == batch[row, probe]
    rows, probes = np.random.default_rng(0).integers(batch.shape, size=(200, 2)).T
    probes[:40] = 5  # a probe with many references takes another way than one with few
    assert np.array_equal(score_pairs(methods.scorer("soft"), rows, probes), batch[rows, probes])


def test_constant_features_leave_soft_scores_finite():
    flat = PEOPLE.subset(np.zeros(5, int))
    random = np.random.default_rng(0)
    encoder = fit_encoder(flat, EncoderSettings("none"), random)
    scorer = Comparison(encoder, REFERENCES, PROBE_ROWS * 1e30, random).scorer("soft")
    assert np.isfinite(score_matrix(scorer)).all()


@pytest.mark.parametrize("method", ["negative", "soft"])
@pytest.mark.parametrize("scale", [0.01, 0.3, 1, 1e6])
def test_noise_passes_about_as_rarely_as_strangers(method, scale):
    noise = np.float32(np.random.default_rng(1).normal(0, scale, (500, PEOPLE.dimension)))
    strangers, found = (
        score_matrix(scorers(probes=probes, enlarge="none").scorer(method))
        for probes in (PEOPLE.embeddings[:500], noise)
    )
    threshold = np.quantile(strangers, 0.99)
    assert np.mean(found >= threshold) < 2 * np.mean(strangers >= threshold)


@pytest.mark.parametrize("coarse", [np.sign, lambda x: x > 0.04, lambda x: np.rint(8 * x)])
def test_the_soft_score_beats_the_negative_one_on_tied_features(coarse):
    data = assemble("x", coarse(PEOPLE.embeddings), identities=PEOPLE.identities.texts())
    random = np.random.default_rng(0)
    encoder = Encoder.from_arrays(fit_encoder(data, EncoderSettings("none"), random).to_arrays())
    methods = Comparison(encoder, data.embeddings, data.embeddings, random)
    negative, soft = (
        all_pairs_rates(methods.scorer(method), data.identities.codes).eer
        for method in ("negative", "soft")
    )
    assert soft < negative < 0.3
    blank = Comparison(encoder, data.embeddings, 0 * data.embeddings[:1] - 1, random)
    scores = score_matrix(blank.scorer("soft"))
    assert abs(scores.mean()) < 0.3 * scores.std()


def test_each_method_scores_as_defined():
    methods = scorers()
    first, second, negatives = (
        unpack(packed)[:, None]
        for packed in (
            methods.references.positives(methods.encoder),
            methods.probes.positives(methods.encoder),
            methods.negatives(),
        )
    )
    second = second.swapaxes(0, 1)
    unit = [rows / np.linalg.norm(rows, axis=1)[:, None] for rows in (REFERENCES, PROBE_ROWS)]
    expected = {
        "cosine": unit[0] @ unit[1].T,
        "positive": (first == second).mean(axis=2),
        "negative": 1 - (negatives == second).mean(axis=2),
    }
    for method, scores in expected.items():
        assert np.allclose(score_matrix(methods.scorer(method)), scores, atol=1e-6)


def test_one_set_is_encoded_once_and_scores_one_against_itself():
    methods = scorers(probes=REFERENCES)
    assert methods.references.positives(methods.encoder) is methods.probes.positives(
        methods.encoder
    )
    assert (score_matrix(methods.scorer("negative")).diagonal() == 1).all()


def test_negatives_do_not_depend_on_the_methods_asked_for():
    everything = scorers()
    for method in ("cosine", *SCORES):
        everything.scorer(method)
    assert np.array_equal(everything.negatives().words, scorers().negatives().words)


@pytest.mark.parametrize("bins", [3, 4, 16])
def test_the_prediction_is_a_mixture_of_binomials(bins):
    counts = np.zeros(1001)
    counts[[0, 250, 999, 1000]] = 3, 5, 7, 11
    collisions = 1000 - np.arange(1001)
    expected = sum(
        counts[agreements] * binom.pmf(collisions, 1000 - agreements, 1 / (bins - 1))
        for agreements in np.flatnonzero(counts)
    )
    assert np.allclose(predict_negative_counts(counts, bins), expected, atol=1e-10)


def test_the_prediction_matches_observed_scores():
    methods = scorers(probes=PEOPLE.embeddings[:300])
    positive, negative = (
        np.bincount(
            np.rint(500 * score_matrix(methods.scorer(name))).astype(int).ravel(), None, 501
        )
        for name in ("positive", "negative")
    )
    gap = np.cumsum(predict_negative_counts(positive, 4) - negative) / negative.sum()
    assert np.abs(gap).max() < 0.01


def test_accuracy_on_real_faces(real_dataset):
    fit, test = real_dataset("lfw-fit.npz"), real_dataset("lfw-test.npz")
    errors = {"negative": [], "soft": []}
    for seed in range(5):
        random = np.random.default_rng(seed)
        encoder = fit_encoder(fit, EncoderSettings(), random)
        methods = Comparison(encoder, test.embeddings, test.embeddings, random)
        for method, found in errors.items():
            found.append(all_pairs_rates(methods.scorer(method), test.identities.codes).eer)
    assert max(errors["negative"]) <= 0.012
    assert np.mean(errors["soft"]) <= 0.0097
