import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from engine.app.api import antipode
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.dataset import Dataset
from engine.methods.own_templates import take_own
from engine.pairwise.scorers import as_scores

RANDOM = np.random.default_rng(0)
SHOWN = np.arange(100).repeat(3)
FACES = RANDOM.standard_normal((100, 16))[SHOWN] + 0.5 * RANDOM.standard_normal((300, 16))
NAMES = np.array([f"{row}.jpg" for row in range(300)])
DATA = Dataset.from_arrays(FACES, SHOWN, names=NAMES)
PROJECTED = FACES @ RANDOM.standard_normal((16, 64))
BITS = PROJECTED > 0
WINNERS = (FACES @ RANDOM.standard_normal((16, 40 * 200))).reshape(300, 40, 200).argmax(axis=2)


def taken(templates, data=DATA, metric="auto", **labels):
    protected = Dataset.from_arrays(templates, title="mine", **labels)
    return take_own(protected, data, {}, metric, SILENT)[:2]


@pytest.mark.parametrize(
    ("templates", "asked", "meant", "metric"),
    [
        (BITS, "auto", BITS, "hamming"),
        (np.sign(PROJECTED), "auto", BITS, "hamming"),
        (np.packbits(BITS, axis=1), "auto", BITS, "hamming"),
        (np.packbits(BITS, axis=1), "hamming", BITS, "hamming"),
        (WINNERS, "auto", WINNERS, "hamming"),
        (WINNERS % 7, "hamming", WINNERS % 7, "hamming"),
        (PROJECTED, "auto", PROJECTED, "cosine"),
        (np.rint(4 * PROJECTED), "auto", np.rint(4 * PROJECTED), "cosine"),
        (PROJECTED + 1000, "euclidean", PROJECTED, "euclidean"),
    ],
)
def test_scores_are_scipys_by_the_metric_that_the_values_suggest(templates, asked, meant, metric):
    own, _ = taken(templates, metric=asked)
    assert own.facts.metric == metric
    assert bool(own.facts.assumptions) == (asked == "auto" or templates.shape != meant.shape)
    stored = own.protect(DATA.unit[:])
    scorer, expected = (
        own.scorer(stored, stored),
        (metric != "euclidean") - cdist(meant, meant, metric),
    )
    everything, rows = slice(0, 300), np.arange(300)
    assert as_scores(scorer, scorer.tile(everything, everything)) == pytest.approx(
        expected, abs=1e-3
    )
    paired = as_scores(scorer, scorer.pairs(rows, rows[::-1]))
    assert paired == pytest.approx(expected[rows, rows[::-1]], abs=1e-3)


def test_failures_shift_nothing_and_zeros_and_twins_are_templates():
    faces, bits = FACES.copy(), BITS.astype(float)
    faces[3], bits[7], bits[9], bits[11] = 0, 0, bits[10], np.nan
    data = Dataset.from_arrays(faces, SHOWN)
    for given in (bits, np.delete(bits, 3, axis=0)):
        own, kept = taken(given, data)
        assert [one.row for one in kept.skipped] == [3, 11]
        assert np.array_equal(own.protect(kept.unit[:]), np.delete(bits, [3, 11], axis=0))


def test_a_row_of_zeros_among_reals_is_a_failure():
    assert len(taken(PROJECTED * (SHOWN != 5)[:, None])[1]) == 297


SHUFFLED = RANDOM.permutation(300)


@pytest.mark.parametrize(
    ("templates", "options", "complaint"),
    [
        (BITS[1:], {}, "has 299 rows and Embeddings has 300"),
        (BITS[SHUFFLED], {}, "bear no relation"),
        (np.roll(BITS, 1, axis=0), {}, "one row off"),
        (BITS[SHUFFLED], {"names": NAMES[SHUFFLED]}, "Row 1 of Embeddings is “0.jpg”"),
        (BITS[SHUFFLED], {"identities": SHOWN[SHUFFLED]}, "disagree on which rows"),
        (np.packbits(BITS, axis=1).view(np.uint32), {}, "save them as bytes"),
        (PROJECTED, {"metric": "hamming"}, "counts equal values"),
        (0 * BITS, {}, "no template"),
    ],
)
def test_templates_that_cannot_be_these_rows_are_refused(templates, options, complaint):
    with pytest.raises(InputError, match=complaint) as refusal:
        taken(templates, **options)
    assert refusal.value.field.startswith("protected")


def test_equal_names_vouch_for_templates_that_keep_nothing():
    assert len(taken(BITS[SHUFFLED], names=NAMES)[1]) == 300


def test_an_evaluation_scores_them_on_the_same_pairs(cli, tmp_path):
    np.savez(tmp_path / "faces", embeddings=FACES, identity=SHOWN)
    np.save(tmp_path / "bits", BITS)
    command = "evaluate", tmp_path / "faces.npz", "--protected", tmp_path / "bits.npy"
    found = cli.json(*command, "--methods", "cosine", "--export-scores", tmp_path / "scores.txt")
    first, second = np.triu_indices(300, 1)
    agreements = (BITS[first] == BITS[second]).mean(axis=1)
    auc = roc_auc_score(SHOWN[first] == SHOWN[second], agreements)
    assert found["methods"]["protected"]["auc"] == pytest.approx(auc)
    assert "holds bits, which were compared by Hamming distance" in found["assumptions"][0]
    exported = np.loadtxt(tmp_path / "scores-protected.txt")[:, 1]
    assert np.sort(exported) == pytest.approx(np.sort(agreements))
    assert "beside the dataset alone" in cli.error(*command, "--dev", command[1])
    assert "beside one dataset" in cli.error(*command[:2], *command[1:])


def test_a_function_is_called_once_so_that_its_key_serves_the_probes_too():
    calls = []

    def rotate(embeddings):
        calls.append(len(embeddings))
        return embeddings @ np.linalg.qr(RANDOM.standard_normal((16, 16)))[0]

    references, probes = DATA.subset(np.arange(0, 300, 3)), DATA.subset(np.arange(1, 300, 3))
    found = antipode.evaluate(references, probes=probes, methods="cosine", protect=rotate).summary()
    assert calls == [200]
    assert found["methods"]["protected"]["eer"] == pytest.approx(found["methods"]["cosine"]["eer"])
    with pytest.raises(InputError, match="a row of numbers for each"):
        antipode.evaluate(DATA, protect=lambda embeddings: embeddings[0])
