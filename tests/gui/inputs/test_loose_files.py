"""Photos, or files of one embedding, that are opened together."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from engine.app.studies.locations import find_stale_inputs
from engine.app.studies.study import read_study
from engine.core.progress import SILENT
from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset
from gui.gallery.enroll_page import EnrollPage
from gui.widgets.preferences import remember
from tests.engine.readers.photos.tiny_models import recogniser, saved, write_crops

EVERYONE = sample_dataset(POPULATION)
FACES = EVERYONE.embeddings[[rows[0] for rows in EVERYONE.identities.groups()[:3]]]


@pytest.fixture
def page(open_page, tmp_path):
    remember("photos/recognizer", saved(recogniser(), tmp_path / "tiny.onnx"))
    return open_page(EnrollPage)


def photos(folder, *names):
    return [write_crops(folder, *names) / name for name in names]


def vectors(folder, *names, faces=FACES):
    for name, face in zip(names, faces, strict=False):
        (folder / name).parent.mkdir(exist_ok=True)
        if name.endswith(".json"):
            (folder / name).write_text(json.dumps(face.tolist()))
        elif name.endswith(".csv"):
            np.savetxt(folder / name, [face], delimiter=",")
        else:
            (np.savez if name.endswith(".npz") else np.save)(folder / name, face)
    return [folder / name for name in names]


def enrolled(user, page):
    user.click(page.primary_button)
    return sorted(page.session.gallery.contents.people.names)


@pytest.mark.parametrize("way", ["drop", "dialog", "arguments"])
def test_three_loose_photos_are_all_enrolled(user, page, tmp_path, way):
    paths = photos(tmp_path, "Cy.png", "Ada.png", "Bob.png", "not chosen.png")[:3]
    if way == "drop":
        user.drop(page.window(), *paths)
    elif way == "dialog":
        user.will_choose(*paths)
        page.workspace.opener.browse_files(page.window().offer_datasets)
    else:
        page.window().open_paths(paths)
    user.wait()
    assert [one.title for one in page.workspace.datasets] == ["Ada.png and 2 more"]
    assert enrolled(user, page) == ["Ada.png", "Bob.png", "Cy.png"]


def test_the_folders_of_loose_photos_tell_them_apart_but_name_nobody(user, page, tmp_path):
    paths = photos(tmp_path, "Desktop/1.png", "Desktop/2.png", "cards/new/1.png")
    user.drop(page.window(), *paths)
    data = page.dataset()
    assert (data.people, data.warnings) == (0, ())
    assert [Path(data.photo(row)) for row in range(3)] == paths
    assert enrolled(user, page) == ["Desktop/1.png", "Desktop/2.png", "cards/new/1.png"]


@pytest.mark.parametrize(("write", "suffix"), [(photos, "png"), (vectors, "npy")])
def test_loose_files_take_labels_and_list_what_is_unusable(user, page, tmp_path, write, suffix):
    paths = write(tmp_path, *(f"{name}.{suffix}" for name in "abc"))
    vectors(tmp_path, "b.npy", faces=0 * FACES)
    (tmp_path / "b.png").write_text("damaged")
    (tmp_path / "who.csv").write_text("filename,identity\nc,Cy\nb,Bob\na,Ada\n")
    user.drop(page.window(), *paths, tmp_path / "who.csv")
    assert page.dataset().identities.texts() == ["Ada", "Cy"]
    assert [(row.name, row.identity) for row in page.dataset().skipped] == [(paths[1].name, "Bob")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    [
        ("Ada.npy", "Bob.npy", "Cy.npy"),
        ("Ada.csv", "Bob.json", "Cy.npz"),
        ("Ada.npy", "Bob.npy", "person_3.npy"),
        ("id_1.npy", "id_2.npy", "id_3.npy"),
        ("a/face.npy", "b/face.npy", "c/face.npy"),
    ],
)
def test_files_of_one_embedding_are_all_enrolled(user, page, tmp_path, names):
    user.drop(page.window(), *vectors(tmp_path, *names))
    (data,) = page.workspace.datasets
    np.testing.assert_array_equal(data.embeddings, FACES)
    assert enrolled(user, page) == list(names)


def test_files_of_one_embedding_keep_their_labels_and_extractor(user, page, tmp_path):
    rows = [0, len(EVERYONE) - 1]
    for row in rows:
        save_dataset(EVERYONE.subset(np.array([row])), tmp_path / f"{row}.npz")
    user.drop(page.window(), *tmp_path.glob("*.npz"))
    data, expected = page.dataset(), EVERYONE.subset(np.array(rows))
    assert data.identities.texts() == expected.identities.texts()
    assert data.attributes["gender"].texts() == expected.attributes["gender"].texts()
    assert data.extractor == EVERYONE.extractor


def test_embeddings_of_two_lengths_are_refused(user, page, tmp_path):
    user.drop(page.window(), *vectors(tmp_path, "a.npy", "b.npy", faces=[FACES[0], FACES[1, :20]]))
    box = QApplication.activeModalWidget()
    assert "but b.npy has 20" in box.text()
    assert page.workspace.datasets == []
    box.accept()


def test_a_field_for_one_dataset_names_those_that_it_leaves_out(user, page, tmp_path):
    user.drop(page.window(), *vectors(tmp_path, "Ada.npy", "Bob.npy", faces=[FACES, -FACES]))
    assert page.dataset().title == "Ada.npy"
    assert "not used: Bob.npy" in user.reads(page.form)


@pytest.mark.parametrize(("write", "suffix"), [(photos, "png"), (vectors, "npy")])
def test_a_study_checks_follows_and_reopens_loose_files(user, page, tmp_path, write, suffix):
    old, new, study = tmp_path / "old", tmp_path / "new", page.window().study
    old.mkdir()
    names = [f"{name}.{suffix}" for name in ("a/1", "a/2", "b/1")]
    user.drop(page.window(), *write(old, *names))
    before = page.dataset()
    user.will_choose(old / "work.antipode-study")
    study.save()
    user.wait()
    content = (old / names[2]).read_bytes()
    (old / names[2]).write_bytes(content + b" ")
    assert [one.path for one in find_stale_inputs(read_study(study.path), SILENT)] == [
        old / names[2]
    ]

    (old / names[2]).write_bytes(content)
    shutil.move(old, new)
    study.open(new / "work.antipode-study")
    user.wait()
    page.workspace.study_inputs.when_read(lambda: page.workspace.datasets, lambda: None)
    user.wait()
    (after,) = page.workspace.datasets
    assert after.source.paths == tuple(new / name for name in names)
    np.testing.assert_array_equal(after.embeddings, before.embeddings)

    shutil.rmtree(new / "a")
    study.open(study.path)
    user.wait()
    user.will_answer("Cancel")  # once, though two files have gone
    page.workspace.study_inputs.when_read(lambda: page.workspace.datasets, pytest.fail)
    user.wait()
