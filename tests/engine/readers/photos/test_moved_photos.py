"""The photos behind a saved file, after they have moved."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from engine.app.api.arguments import load
from engine.core.errors import InputError
from engine.data.dataset import Dataset
from engine.data.saving import save_dataset
from engine.readers.inspection import inspect_dataset, present_inspection
from tests.engine.readers.photos.tiny_models import write_crops

NAMES = ("s10/1.png", "s10/2.png", "s2/1.png")


def save_with_photos(folder):
    """A file of embeddings, and the folder of their photos."""
    photos = write_crops(folder / "faces", *NAMES)
    people = [name.split("/")[0] for name in NAMES]
    dataset = Dataset.from_arrays(
        np.random.default_rng(0).normal(size=(3, 16)), people, names=NAMES
    )
    save_dataset(replace(dataset, photo_folder=photos), folder / "a.npz")
    return folder / "a.npz", photos


@pytest.fixture
def moved(tmp_path):
    path, photos = save_with_photos(tmp_path)
    (tmp_path / "archive").mkdir()
    return path, photos.rename(tmp_path / "archive" / "faces")


def test_photos_that_are_gone_are_not_shown_and_can_be_located(moved, cli):
    path, photos = moved
    document = present_inspection(inspect_dataset(load(path)))
    assert "no longer in" in document.notes[0].text
    assert not any(section.faces for section in document.sections)
    assert cli.json("inspect", path, "--photo-folder", photos)["notes"] == []
    located = load(path, photo_folder=photos.parent)
    (sheet,) = present_inspection(inspect_dataset(located)).sections[0].faces
    assert [row.caption for row in sheet.rows] == ["s2", "s10 (2)"]
    assert sheet.rows[0].photos[0].path == str(photos / "s2/1.png")


def test_other_photos_of_the_same_names_are_refused(moved, tmp_path):
    others = write_crops(tmp_path / "others", *reversed(NAMES))
    with pytest.raises(InputError, match="is not the photo"):
        load(moved[0], photo_folder=others)
    with pytest.raises(InputError, match=r"such as s10/1\.png"):
        load(moved[0], photo_folder=others / "s2")


def test_saving_again_while_they_are_gone_keeps_the_check(moved, tmp_path):
    save_dataset(load(moved[0]), tmp_path / "b.npz")
    others = write_crops(tmp_path / "others", *reversed(NAMES))
    with pytest.raises(InputError, match="is not the photo"):
        load(tmp_path / "b.npz", photo_folder=others)


def test_photos_that_moved_with_their_file_are_followed(moved):
    path, photos = moved
    assert load(shutil.move(path, photos.parent)).photo_folder == photos
