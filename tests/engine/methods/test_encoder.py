import io
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler

from engine.core.errors import InputError
from engine.core.progress import SILENT, Cancelled, Progress
from engine.data.dataset import assemble
from engine.data.sample import POPULATION, PROBES, sample_dataset
from engine.methods import encoder as encoder_module
from engine.methods.binning import fit_binning
from engine.methods.encoder import Encoder, fit_encoder
from engine.methods.settings import EncoderSettings
from engine.pairwise.packing import unpack

PEOPLE, PROBE_ROWS = sample_dataset(POPULATION), sample_dataset(PROBES).embeddings
KINDS = {
    "rotations": EncoderSettings(length=300),
    "network": EncoderSettings("network", length=100, bins=5),
    "none": EncoderSettings("none", bins=3),
    "strong erasure": EncoderSettings(length=300, erase=("gender",)),
    "linear erasure": EncoderSettings("none", erase=("gender", "region"), erasure="linear"),
}


def fit(data, settings=KINDS["rotations"], seed=0, **options):
    return fit_encoder(data, settings, np.random.default_rng(seed), **options)


def bins_of(encoder, embeddings):
    return unpack(encoder.positives(embeddings))


@pytest.fixture(scope="module", params=KINDS)
def encoder(request):
    return fit(PEOPLE.subset(np.arange(1280)), KINDS[request.param])


def test_a_row_encodes_alone_as_it_does_in_a_batch(encoder):
    alone = [encoder.features(PROBE_ROWS[row : row + 1]) for row in range(len(PROBE_ROWS))]
    assert np.array_equal(np.concatenate(alone), encoder.features(PROBE_ROWS))


def test_arrays_restore_the_encoder_without_pickles(encoder):
    stream = io.BytesIO()
    np.savez(stream, allow_pickle=False, **encoder.to_arrays())
    stream.seek(0)
    restored = Encoder.from_arrays(np.load(stream))
    assert np.array_equal(bins_of(restored, PROBE_ROWS), bins_of(encoder, PROBE_ROWS))
    for name in ("enlarge", "correlation", "fitted_people", "fitted_rows", "collapsed"):
        assert getattr(restored, name) == getattr(encoder, name)
    assert all(array.dtype.kind in "iuf" for array in encoder.to_arrays().values())


def test_bins_are_equally_common_in_the_fitting_data(encoder):
    bins = bins_of(encoder, PEOPLE.embeddings[:1280])
    counts = np.stack([(bins == one).sum(axis=0) for one in range(encoder.bins)])
    assert np.abs(counts - 1280 / encoder.bins).max() <= 2


def test_another_dimension_is_refused(encoder):
    with pytest.raises(InputError, match=r"have 7 features each.*fitted on 128"):
        encoder.positives(np.ones((1, 7), np.float32))


def test_the_stored_form_keeps_its_meaning():
    stored = {
        "dimension": 2,
        "correlation": 0.7,
        "fitted_rows": 1,
        "fitted_people": 1,
        "directions": np.array([[4096, 0], [0, 4096], [0, -4096]], np.int16),
        "binning.edges": np.array([[0] * 3, [1638 * 4096] * 3], np.float32),
        "binning.mean": np.zeros(3, np.float32),
        "binning.spread": np.ones(3, np.float32),
        "binning.collapsed": 0,
    }
    # The unit row (0.6, 0.8) becomes (1229, 1638), and so meets the upper edge exactly.
    assert bins_of(Encoder.from_arrays(stored), np.float32([[3, 4]])).tolist() == [[1, 2, 0]]


@pytest.mark.parametrize("kind", ["rotations", "network"])
def test_products_are_exact_even_along_a_direction(kind):
    enlargement = fit(PEOPLE.subset(np.arange(40)), KINDS[kind]).enlargement
    directions = enlargement.directions
    worst = np.sign(directions) * 256 if enlargement.hidden else np.rint(directions / 2)
    assert (np.abs(worst).astype(np.int64) @ np.abs(directions).astype(np.int64).T).max() < 2**24
    assert np.array_equal(directions, np.rint(directions))


def test_rotations_are_orthogonal_blocks_cut_to_length():
    directions = fit(PEOPLE).enlargement.directions / 4096
    assert directions.shape == (300, 128)
    for block in (directions[:128], directions[128:256], directions[256:]):
        assert np.allclose(block @ block.T, np.eye(len(block)), atol=1e-3)


@given(st.integers(17, 300), st.integers(3, 16), st.integers(0, 99))
def test_without_enlargement_it_equals_scikit_learn(rows, bins, seed):
    random = np.random.default_rng(seed)
    values = (random.lognormal(size=(rows, 70)) * random.normal(size=70) + 3).astype(np.float32)
    encoder = fit(assemble("x", values), EncoderSettings("none", bins=bins))
    scaled = StandardScaler().fit_transform(values.astype(np.float64))
    peer = KBinsDiscretizer(bins, encode="ordinal", strategy="quantile", quantile_method="linear")
    expected = peer.fit_transform(scaled)
    # Where an edge is a fitted value, scikit-learn's rounding may lift it just above that value.
    edges = np.stack(peer.bin_edges_)[:, 1:-1]
    lifted = (np.abs(scaled[:, :, None] - edges) < 1e-12) & (scaled[:, :, None] < edges)
    assert np.array_equal(bins_of(encoder, values), expected + lifted.sum(axis=2))
    assert np.allclose(encoder.binning.standardised(values), scaled, atol=1e-3)


@given(st.integers(1, 200), st.integers(3, 16), st.sampled_from([2, 5, 10**6]), st.booleans())
def test_edges_are_the_quantiles_despite_ties_and_outliers(rows, bins, levels, outlier):
    values = np.random.default_rng(rows).integers(1, levels + 1, (rows, 9)).astype(np.float32)
    values[0] *= 1e12 if outlier else 1
    edges = fit_binning(lambda part: values[:, part].T.copy(), 9, bins, SILENT).edges
    ordered = np.sort(values, axis=0).astype(np.float64)
    places = np.arange(1, bins) * (rows - 1) / bins
    expected = [np.interp(places, np.arange(rows), column) for column in ordered.T]
    assert np.allclose(edges.T, expected, rtol=1e-6)
    encoder = fit(assemble("x", values), EncoderSettings("none", bins=bins))
    assert np.array_equal(bins_of(encoder, values), (values[:, None] >= edges).sum(axis=1))


def test_collapsed_features_are_counted_and_keep_their_place():
    values = np.random.default_rng(0).normal(size=(100, 20)).astype(np.float32)
    values[:, 3], values[:60, 7] = 5, 0
    encoder = fit(assemble("x", values), EncoderSettings("none"))
    assert (encoder.collapsed, encoder.length, encoder.bins) == (2, 20, 4)
    assert set(bins_of(encoder, values)[:, 3]) == {3}


def test_a_fit_on_few_people_holds_nothing_of_them():
    first, second = (fit(PEOPLE.subset(rows)) for rows in np.arange(8).reshape(2, 4))
    assert first.small_fit
    for name, array in first.to_arrays().items():
        assert np.array_equal(array, second.to_arrays()[name])
    edge = NormalDist(0, 128**-0.5).inv_cdf(0.75)
    assert np.allclose(first.binning.edges.T / (2048 * 4096), [-edge, 0, edge])


@pytest.mark.parametrize(("people", "centred"), [(29, False), (30, True)])
def test_from_30_people_on_an_offset_leaves_the_bins_equally_common(people, centred):
    random = np.random.default_rng(0)
    rows = np.float32(random.normal(size=(people + 500, 64)) + 2.4 * random.normal(size=64))
    encoder = fit(assemble("x", rows[:people], identities=[*map(str, range(people))]))
    commonest = np.max(
        [(bins_of(encoder, rows[people:]) == one).mean(axis=0) for one in range(4)], 0
    )
    assert (commonest.mean() < 0.35) == centred == encoder.centred


def test_edges_are_fitted_from_300_known_people():
    def from_theory(encoder):
        return len(np.unique(encoder.binning.spread)) == 1

    assert from_theory(fit(PEOPLE.subset(np.arange(4 * 299))))
    assert not from_theory(fit(PEOPLE.subset(np.arange(4 * 300))))
    unnamed = assemble("x", PEOPLE.embeddings[:400].copy())
    assert from_theory(fit(unnamed))
    vouched = fit(unnamed, distinct_rows=True)
    assert (from_theory(vouched), vouched.small_fit, vouched.fitted_people) == (False, False, 400)


def test_large_sets_are_sampled_with_the_seed(monkeypatch):
    monkeypatch.setattr(encoder_module, "MAX_FIT_ROWS", 900)
    first, again, other = (fit(PEOPLE, KINDS["none"], seed) for seed in (1, 1, 2))
    assert first.fitted_rows == 900
    assert np.array_equal(first.binning.edges, again.binning.edges)
    assert not np.array_equal(first.binning.edges, other.binning.edges)


@pytest.mark.parametrize("correlation", [0.45, 0.8])
def test_the_correlation_of_genuine_pairs_is_estimated(correlation):
    random = np.random.default_rng(0)
    faces = random.normal(size=(400, 64)).repeat(2, axis=0) * correlation**0.5
    photos = faces + random.normal(size=faces.shape) * (1 - correlation) ** 0.5
    data = assemble("x", photos, identities=[str(row // 2) for row in range(800)])
    assert fit(data).correlation == pytest.approx(correlation, abs=0.03)


def test_two_bins_are_refused_with_the_reason():
    with pytest.raises(InputError, match="inverted positive"):
        EncoderSettings(bins=2)


def test_a_network_needs_several_known_people():
    with pytest.raises(InputError, match="no identities"):
        fit(assemble("x", PROBE_ROWS.copy()), KINDS["network"])
    with pytest.raises(InputError, match="one person"):
        fit(PEOPLE.subset(np.arange(4)), KINDS["network"])


def test_training_reports_progress_and_can_be_cancelled():
    reports = []

    def listen(fraction, stage):
        reports.append(stage)
        if reports.count("Training the network") == 2:
            progress.cancel()

    progress = Progress(listen)
    with pytest.raises(Cancelled):
        fit_encoder(PEOPLE, KINDS["network"], np.random.default_rng(0), progress)
    assert reports.count("Training the network") == 2
