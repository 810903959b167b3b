"""An opened dataset on its page, queued folders, and photos that have moved."""

import shutil

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from engine.data.sample import sample_dataset
from engine.data.saving import save_dataset
from gui.gallery.enroll_page import EnrollPage
from gui.gallery.matching_pages import ProbePage
from gui.inputs.photo_options import PhotoDialog
from gui.verification.templates_page import TemplatesPage
from gui.widgets.jobs import _Run
from gui.widgets.preferences import remember
from tests.engine.readers.photos.test_moved_photos import save_with_photos
from tests.engine.readers.photos.tiny_models import recogniser, saved, write_crops


def faces(page):
    assert page.overview.isVisible()
    views = (card.view for card in page.overview.results.section.faces)
    return [photo.path for view in views for row in view.rows for photo in row.photos]


def test_a_dataset_shows_itself_before_an_older_result(user, open_page, tmp_path):
    page = open_page(TemplatesPage)
    path, photos = save_with_photos(tmp_path)
    user.drop(page.window(), path)
    assert "holds 3 photos of 2 people, with 1 to 2 each" in user.reads(page)
    assert "press Make templates" in user.reads(page)
    assert "Drop embeddings" not in user.reads(page)
    assert faces(page)[0] == str(photos / "s2/1.png")
    user.click(page.primary_button)
    assert page.results.isVisible()
    assert not page.next_step.isVisible()

    np.save(tmp_path / "b.npy", np.eye(4, 16))
    user.drop(page.window(), tmp_path / "b.npy")
    assert "holds 4 samples without" in user.reads(page)
    user.press(page, "Back to the result")
    assert "Run again" in user.reads(page)


@pytest.mark.slow
def test_nothing_flashes_between_a_probe_and_its_decision(user, open_page, tmp_path):
    enrolling = open_page(EnrollPage, ProbePage)
    window, people = enrolling.window(), sample_dataset("population")
    for name, rows in (("people", range(400)), ("a", [0]), ("b", [4])):
        save_dataset(people, tmp_path / f"{name}.npz", np.array(rows))
    user.drop(window, tmp_path / "people.npz")
    user.click(enrolling.primary_button)
    window.show_page(page := window.page(ProbePage))
    shown = []
    page.front.currentChanged.connect(lambda: shown.append(page.front.currentWidget()))
    for name in "ab":
        user.drop(window, tmp_path / f"{name}.npz")
        assert "Accepted" in user.reads(page)
    assert page.overview is None
    assert shown.count(page.results) == 2


@pytest.mark.slow
def test_located_photos_are_checked_and_kept_by_the_study(user, open_page, tmp_path):
    page = open_page(TemplatesPage)
    path, photos = save_with_photos(tmp_path)
    photos = photos.rename(tmp_path / "moved")
    user.drop(page.window(), path)
    user.will_choose(write_crops(tmp_path / "others", "s2/1.png", "s10/2.png", "s10/1.png"))
    user.press(page, "Locate photos…")
    assert "is not the photo" in QApplication.activeModalWidget().text()
    QApplication.activeModalWidget().accept()
    assert faces(page) == []

    user.will_choose(photos)
    user.press(page, "Locate photos…")
    assert faces(page)[0] == str(photos / "s2/1.png")
    user.click(page.primary_button)
    user.will_choose(study := tmp_path / "a.antipode-study")
    page.window().study.save()
    user.wait()
    page = open_page(TemplatesPage)
    user.drop(page.window(), study)
    user.click(page.primary_button)
    assert page.finding.request.inputs["data"].photo_folder == photos


@pytest.mark.slow
def test_a_study_s_moved_input_is_located_and_checked_without_a_run(user, open_page, tmp_path):
    page = open_page(TemplatesPage)
    path, _ = save_with_photos(tmp_path)
    user.drop(page.window(), path)
    user.click(page.primary_button)
    user.will_choose(study := tmp_path / "a.antipode-study")
    page.window().study.save()
    user.wait()
    path = path.rename(tmp_path / "b.npz")
    page = open_page(TemplatesPage)
    user.drop(page.window(), study)
    assert "Locate the study's inputs" in user.reads(page)
    user.will_choose(path)
    user.will_answer("Locate file…")
    page.workspace.study_inputs.locate()
    user.wait()
    assert not page.results.banner.isVisible()
    assert page.finding is None


@pytest.mark.slow
def test_queued_folders_ask_first_and_tell_their_problems_last(
    user, open_page, tmp_path, monkeypatch
):
    page = open_page(TemplatesPage)
    remember("photos/recognizer", saved(recogniser(), tmp_path / "tiny.onnx"))
    remember("photos/convention", "arcface")
    folders = [write_crops(tmp_path / name, "1.png", "2.png") for name in ("a", "b", "c")]
    queue, events, stages = page.workspace.opener.folders, [], []

    def answer(dialog):
        events.append("asked")
        if len(events) == 3:
            shutil.rmtree(folders[1])
        dialog.action_button.click()
        return ask(dialog)

    def note(dataset):
        events.append((dataset.title, QApplication.activeModalWidget()))

    ask = PhotoDialog.answer
    monkeypatch.setattr(PhotoDialog, "answer", answer)
    queue.read.connect(note)
    monkeypatch.setattr(_Run, "_note_status", lambda _, fraction, stage: stages.append(stage))
    user.drop(page.window(), *folders)
    assert events == ["asked"] * 3 + [("a", None), ("c", None)]
    assert "b was not read" in QApplication.activeModalWidget().text()
    QApplication.activeModalWidget().accept()
    assert [one.title for one in page.workspace.datasets] == ["a", "c"]
    assert {"a (2 more folders waiting): Reading photos", "c: Reading photos"} <= {*stages}
