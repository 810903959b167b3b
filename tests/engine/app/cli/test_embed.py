import numpy as np
import pytest

from tests.engine.readers.photos.tiny_models import FEATURES, recogniser, saved, write_crops


@pytest.fixture
def model(tmp_path):
    return saved(recogniser(), tmp_path / "tiny.onnx")


@pytest.fixture
def folder(tmp_path):
    return write_crops(tmp_path / "faces", "Ann/1.png", "Ann/2.png", "Bo/1.png")


def test_embed_writes_its_file_and_nothing_else(cli, tmp_path, folder, model):
    (folder / "Bo/2.jpg").write_text("broken")
    before, out = set(tmp_path.rglob("*")), tmp_path / "out.npz"
    summary = cli.json("embed", folder, "--recognizer", model, "--out", out)
    assert (summary["embedded"], summary["skipped"], summary["identities"]) == (3, 1, 2)
    assert summary["skipped_photos"][0]["filename"] == "Bo/2.jpg"
    assert set(tmp_path.rglob("*")) - before == {out}
    with np.load(out) as arrays:
        assert arrays["embeddings"].shape == (3, FEATURES)
        assert arrays["filename"].tolist() == ["Ann/1.png", "Ann/2.png", "Bo/1.png"]
        assert arrays["identity"].tolist() == ["Ann", "Ann", "Bo"]
    assert cli.json("inspect", out)["extractor"] == summary["extractor"]

    again = ("embed", folder, "--recognizer", model, "--out", out)
    assert "exists" in cli.error(*again)
    assert "unreadable: not a picture" in cli.text(*again, "--overwrite")


def test_without_people_the_identities_are_blank(cli, tmp_path, folder, model):
    out = tmp_path / "out.npz"
    cli.json("embed", folder, "--recognizer", model, "--out", out, "--folder-levels", "site")
    assert np.load(out)["identity"].tolist() == [""] * 3
    found = cli.json("inspect", out)
    assert (found["identities"], found["attributes"]) == (0, {"site": {"Ann": 2, "Bo": 1}})


def test_mistakes_are_explained_and_nothing_is_saved(cli, tmp_path, folder, model):
    out = tmp_path / "out.npz"
    (empty := tmp_path / "empty").mkdir()
    (broken := tmp_path / "broken.jpg").touch()
    assert "huggingface.co/opencv" in cli.error("embed", folder, "--out", out)
    for photos, options, message in [
        (folder, ("--recognizer", tmp_path / "gone.onnx"), "no model file"),
        (folder, ("--out", tmp_path / "out.csv"), "out.npz"),
        (folder, ("--several-faces", "all"), "centre, largest, skip"),
        (empty, (), "holds no photos"),
        (tmp_path / "gone", (), "does not exist"),
        (broken, (), "broken.jpg: unreadable"),
    ]:
        assert message in cli.error("embed", photos, "--recognizer", model, "--out", out, *options)
    assert not out.exists()


@pytest.mark.slow
def test_a_gallery_refuses_another_model_of_the_same_dimension(cli, tmp_path, model, monkeypatch):
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", "five quite unrelated words here")
    folder = write_crops(tmp_path / "faces", *(f"{one // 2}/{one}.png" for one in range(80)))
    gallery, other = tmp_path / "people.gallery", saved(recogniser(seed=1), tmp_path / "other.onnx")
    options = "--fmr", "0.01", "--trust-labels"  # the photos are noise
    cli.json("enroll", folder, "--gallery", gallery, "--recognizer", model, *options)
    probe = ("verify", folder / "0/0.png", "--gallery", gallery, "--claim", "0", "--recognizer")
    assert cli.json(*probe, model)["results"][0]["score"] > 0.75
    assert "different models" in cli.error(*probe, other)
    assert "different models" in cli.error(*probe, model, "--convention", "adaface")
