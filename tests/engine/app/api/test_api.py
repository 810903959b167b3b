"""The Python API gives what the commands give, and leaves its caller as it found it."""

import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from engine.app.api import antipode
from engine.data.saving import save_dataset
from resources import MANUAL
from tests.engine.verification.oracle import faces

PASSPHRASE = "quite another phrase"


@pytest.fixture
def data():
    return faces(90, blur=1.0)


@pytest.fixture
def path(data, tmp_path):
    save_dataset(data, tmp_path / "faces.npz")
    return tmp_path / "faces.npz"


@pytest.mark.slow
def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "antipode", antipode)
    page = (MANUAL / "python.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert (tmp_path / "faces.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "settings", "options"),
    [
        ("evaluate", {"methods": "soft", "length": np.int64(64)}, "--methods soft --length 64"),
        ("identification", {"length": 64, "strangers": 0}, "--length 64 --strangers 0"),
        ("sweep", {"lengths": np.array([32, 64]), "bins": 3}, "--lengths 32,64 --bins 3"),
        ("capacity", {"thresholds": 0.5, "distinct": True}, "--thresholds 0.5 --distinct"),
        ("audit", {"attribute": "side", "scheme": "noise"}, "--attribute side --scheme noise"),
    ],
)
def test_a_summary_is_the_commands_json(cli, path, command, settings, options):
    found = getattr(antipode, command)(str(path), **settings).summary()
    assert found == cli.json(command, path, *options.split())


def test_error_rates_of_arrays_and_of_files(cli, tmp_path):
    random = np.random.default_rng(0)
    genuine, impostor = np.append(random.normal(2, 1, 200), np.nan), random.normal(0, 1, 4000)
    found = antipode.error_rates(genuine, impostor).summary()
    truth = [1] * 200 + [0] * 4000
    assert found["auc"] == pytest.approx(roc_auc_score(truth, [*genuine[:-1], *impostor]))
    assert antipode.error_rates(-genuine, -impostor, distance=True).summary()["eer"] == found["eer"]
    files = tmp_path / "g.txt", tmp_path / "i.txt"
    for file, scores in zip(files, (genuine, impostor), strict=True):
        np.savetxt(file, scores)
    expected = cli.json("scores", "--genuine", files[0], "--impostor", files[1])
    assert antipode.error_rates(*files).summary() == expected
    assert (found.keys(), found["eer"]) == (expected.keys(), expected["eer"])
    for wrong in (None, np.ones((3, 3)), ["a"]):
        with pytest.raises(antipode.InputError, match="impostor scores must be one list"):
            antipode.error_rates(genuine, wrong)


@pytest.mark.parametrize(
    "labels",
    [[7, 7, 8, None], np.array([7.0, 7.0, 8.0, np.nan]), np.array([[b"7"], [b"7"], [b"8"], [b""]])],
)
def test_labels_may_be_numbers(labels):
    data = antipode.Dataset.from_arrays(np.eye(4), labels, age=labels)
    assert data.identities.texts() == data.attributes["age"].texts() == ["7", "7", "8", None]


def test_the_callers_array_is_neither_changed_nor_kept():
    given = np.float32([[0, 0], [1, 2], [3, 4]])
    data = antipode.Dataset.from_arrays(given, [1, 2, 3])
    assert given.tolist() == [[0, 0], [1, 2], [3, 4]]
    given[:] = 9
    assert (data.embeddings.tolist(), data.input_rows.tolist()) == ([[1, 2], [3, 4]], [1, 2])
    assert repr(data) == "<Dataset “Embeddings”: 2 × 2, 2 people, 1 skipped>"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 2, 2)),), "n × d array"),
        (([[1, 2], [3]],), "n × d array"),
        (([["a", "b"]],), "n × d array"),
        (([],), "n × d array"),
        ((np.eye(3), [1, 2]), "3 rows, but “identities”"),
    ],
)
def test_arrays_of_the_wrong_shape_are_explained(arguments, message):
    with pytest.raises(antipode.InputError, match=message):
        antipode.Dataset.from_arrays(*arguments)


def test_settings_are_checked(data):
    with pytest.raises(TypeError, match=r"no setting “method”\. Try: methods"):
        antipode.evaluate(data, method="cosine")
    with pytest.raises(antipode.InputError, match="inverted positive"):
        antipode.evaluate(data, bins=2)


def test_reading_options_reach_both_files(tmp_path):
    (tmp_path / "e.csv").write_text("who,x,y\na,1.5,2.5\nb,0.5,1.5\n")
    (tmp_path / "l.csv").write_text("f\nm\n")
    options = {
        "labels_header": "no",
        "feature_columns": ["x", "y"],
        "identity_column": "who",
        "attribute_columns": "labels/1",
    }
    data = antipode.load(str(tmp_path / "e.csv"), tmp_path / "l.csv", **options)
    assert data.identities.texts() == ["a", "b"]
    assert [labels.texts() for labels in data.attributes.values()] == [["f", "m"]]


@pytest.mark.slow
def test_a_result_shows_itself_and_keeps_text_as_text(data, tmp_path):
    title = "<script>$x^$"
    odd = antipode.Dataset.from_arrays(data.embeddings, data.identities.codes, title=title)
    before = dict(matplotlib.rcParams)
    result = antipode.evaluate(odd, methods=["cosine"])
    assert "\n" not in repr(result)
    assert len(repr(result)) < 250
    view, figures = result._repr_html_(), result.figures()
    assert "<script>" not in view
    assert view.count("<img") == len(figures) > 1
    assert all(figure.axes for figure in figures.values())
    result.save_report(str(tmp_path / "r.html"))
    assert dict(matplotlib.rcParams) == before


def test_an_encoder_gives_templates_that_score_as_defined(data):
    encoder = antipode.Encoder.fit(data, length=100, bins=5, seed=1)
    rows = data.embeddings[:20]
    positives, negatives = encoder.positive(rows), encoder.negative(rows)
    assert np.array_equal(encoder.positive(rows[3]), positives[3:4])
    assert np.array_equal(encoder.score(negatives, rows), (negatives[:, None] != positives).mean(2))
    soft = encoder.score(encoder.negative(rows, seed=0), rows, "soft")
    assert soft.diagonal().min() > np.quantile(soft, 0.75)
    assert not np.array_equal(encoder.negative(rows), negatives)
    again = antipode.Encoder.fit(data, length=100, bins=5, seed=1)
    assert np.array_equal(encoder.negative(rows, seed=2), again.negative(rows, seed=2))
    with pytest.raises(antipode.InputError, match=r"index 1 .* all zeros"):
        encoder.positive(rows[:2] * [[1], [0]])
    with pytest.raises(antipode.InputError, match="from 0 to 4"):
        encoder.score(negatives + 1, rows)


@pytest.mark.slow
def test_a_gallery_is_the_commands_gallery(cli, data, path, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", PASSPHRASE)
    gallery, file = antipode.Gallery(), tmp_path / "lab.gallery"
    assert (len(gallery), gallery.names) == (0, [])
    assert gallery.enroll(data, trust_labels=True).summary()["enrolled"] == len(gallery) == 90
    gallery.save(str(file), PASSPHRASE)
    gallery.remove(gallery.names[0])
    assert gallery.calibrate(fmr=0.01).summary()["thresholds"]["soft"]["target_fmr"] == 0.01
    assert gallery.calibrate(data).summary()["thresholds"]["soft"]["target_fmr"] == 0.01
    assert gallery.set_threshold(0.8).summary() == cli.json("gallery", "list", file)
    for name in ("verify", "identify"):
        assert getattr(gallery, name)(path).summary() == cli.json(name, path, "--gallery", file)
    with pytest.raises(antipode.InputError, match="is an input"):
        gallery.export(path)
    gallery.rekey(PASSPHRASE + "!")
    assert len(antipode.Gallery.open(file, PASSPHRASE + "!")) == 89


@pytest.mark.slow
def test_the_callers_process_stays_as_it_was():
    script = """
import os
for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ.pop(name, None)
before = dict(os.environ)
from engine.app.api import antipode
assert dict(os.environ) == before
import sys, scipy.linalg, threadpoolctl
threadpoolctl.threadpool_limits(3)
antipode.evaluate(antipode.sample(), length=64)
found = threadpoolctl.threadpool_info()
assert {one["num_threads"] for one in found if one["user_api"] == "blas"} == {3}
assert "OMP_NUM_THREADS" not in os.environ
assert not {"PySide6", "matplotlib.pyplot"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(MANUAL).parent, check=True)
