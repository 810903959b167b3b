"""Every library gets at its file, in places that are awkward on Windows."""

import os
import sys
from pathlib import Path

import pytest

from engine.app.self_test import check_input_formats
from engine.gallery import encryption
from tests.engine.readers.photos.tiny_models import recogniser, saved, write_crops

pytestmark = pytest.mark.slow


@pytest.fixture
def place(tmp_path, monkeypatch):
    """A folder whose path is over 260 characters, with signs that mean something in a URI."""
    folder = tmp_path.joinpath(*["Zoë 李 #1 & 100%25 [new] " + "x" * 30] * 5)
    if sys.platform == "win32":  # this spelling works whether or not long paths are on
        folder = Path(f"\\\\?\\{folder}")
    folder.mkdir(parents=True)
    try:
        folder.resolve()
    except OSError:  # Wine, unlike Windows, cannot follow links in so long a path. It has none.
        monkeypatch.setattr(os.path, "realpath", lambda path, **_: str(Path(path).absolute()))
    return folder


def test_every_format_is_read_there_and_then_let_go(place):
    check_input_formats(place)
    for path in place.iterdir():
        path.rename(path.with_stem(f"{path.stem} moved"))  # Windows refuses if it is still open


def test_photos_are_enrolled_and_verified_there(cli, place, monkeypatch):
    monkeypatch.setattr(encryption, "COST", 10)
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", "correct horse")
    photos = write_crops(place / "faces", "Zoë/1.png", "李/1.png")
    model, gallery = saved(recogniser(), place / "modèle.onnx"), place / "é.gallery"
    given = photos, "--recognizer", model, "--gallery", gallery
    cli.text("enroll", *given, "--length", 256, "--report", place / "é.html")
    found = cli.json("verify", *given, "--threshold", 0.9)["results"]
    assert [(one["claim"], one["accepted"]) for one in found] == [("Zoë", True), ("李", True)]
    for path in (gallery, Path(model), photos):
        path.rename(path.with_stem(f"{path.stem} moved"))
