import numpy as np
import pytest

from engine.app.analyses import TEMPLATES
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.dataset import assemble
from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset
from engine.verification.settings import InspectionSettings
from engine.verification.templates import inspect_templates


def inspect(values, **settings):
    settings = InspectionSettings.from_values(settings)
    return inspect_templates(assemble("x", values), settings=settings, progress=SILENT)


def bins_between(low, high):
    return np.random.default_rng(0).integers(low, high + 1, (6, 100))


@pytest.fixture
def faces(tmp_path):
    save_dataset(sample_dataset(POPULATION), tmp_path / "faces.npz", np.arange(60))
    return tmp_path / "faces.npz"


def test_the_export_holds_all_rows_and_agrees_with_the_summary(cli, faces, tmp_path):
    arrays, matrix = tmp_path / "out.npz", tmp_path / "out.csv"
    summary = cli.json("templates", faces, "--export", arrays, "--export", matrix, "--shown", 5)
    saved = np.load(arrays)
    assert saved["positives"].shape == (60, 4096)
    expected = (saved["negatives"][:, None] != saved["positives"]).mean(axis=2)
    assert np.array_equal(saved["scores"], expected)
    assert summary["scores"] == expected[:5, :5].tolist()
    assert summary["labels"] == saved["identity"][:5].tolist()
    assert summary["in_sample"]
    read_back = cli.json("scores", matrix)
    for key in ("genuine", "impostor", "eer", "fnmr_at_fmr"):
        assert read_back[key] == summary["rates"][key]


def test_an_export_never_replaces_a_file_unasked(cli, faces):
    before = faces.read_bytes()
    assert "is an input" in cli.error("templates", faces, "--export", faces)
    assert "end the name in .npz" in cli.error("templates", faces, "--export", "out.txt")
    assert faces.read_bytes() == before


@pytest.mark.parametrize("bins", [3, 4, 16])
def test_ready_made_templates_tell_their_bins(bins):
    result = inspect(bins_between(0, bins - 1))
    assert (result.encoder, result.positives.bins, result.positives.length) == (None, bins, 100)


def test_whole_numbers_can_be_declared_embeddings():
    assert inspect(bins_between(0, 3), rows_hold="embeddings").positives.length == 4096


@pytest.mark.parametrize(
    ("values", "settings", "complaint"),
    [
        (bins_between(0, 1), {}, "inverted positive"),
        (bins_between(1, 4), {}, "count from 0"),
        (bins_between(0, 3), {"bins": 5}, "with 4 bins"),
        (bins_between(0, 3) / 2, {"rows_hold": "positives"}, "holds no positive templates"),
        (np.ones((5001, 2)), {}, "limited to 5,000"),
        (np.zeros((3, 2)), {}, "0 usable samples"),
    ],
)
def test_unsuitable_input_is_refused(values, settings, complaint):
    with pytest.raises(InputError, match=complaint):
        inspect(values, **settings)


def test_pictures_of_templates_are_private_and_one_row_is_enough():
    document = TEMPLATES.present(inspect(np.float32([[0.5, -1, 2]])))
    charts = [chart for section in document.sections for chart in section.charts]
    assert {chart.title: chart.private for chart in charts} == {
        "Positive templates": True,
        "Negative templates": True,
        "Score matrix": False,
    }


@pytest.mark.parametrize(
    ("name", "options", "length"),
    [
        ("sample_features.npy", (), 4096),
        ("sample_features.npy", ("--enlarge", "none"), 128),
        ("sample_features.npy", ("--enlarge", "network", "--length", 256), 256),
        ("pos_templates.npy", (), 4096),
    ],
)
def test_the_authors_samples(cli, real_data, name, options, length):
    folder = real_data / "nfr-authors"
    summary = cli.json("templates", folder / name, "--labels", folder / "sample_IDs.npy", *options)
    assert (summary["length"], summary["ready_made"]) == (length, name == "pos_templates.npy")
    assert np.diagonal(summary["scores"]).tolist() == [1] * 10
    assert summary["labels"][:2] == ["1359", "136"]
    rates = summary["rates"]
    assert (summary["repeats"], rates["genuine"], rates["impostor"]) == (1, 3, 33)
