"""From dropped photos to results, by mouse and keyboard."""

from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from gui.gallery.enroll_page import EnrollPage
from gui.gallery.matching_pages import ProbePage, SearchPage
from gui.inputs.photo_options import edit_photo_settings
from gui.widgets.photos import PhotoView
from gui.widgets.preferences import recall, remember
from resources.default_models import SFACE
from tests.engine.readers.photos.tiny_models import recogniser, saved, write_crops


@pytest.fixture
def window(user):
    return user.open_window({"Enrollment": (EnrollPage,), "Verification": (ProbePage, SearchPage)})


@pytest.fixture
def page(window):
    return window.page(EnrollPage)


@pytest.fixture
def model(tmp_path):
    return saved(recogniser(), tmp_path / "tiny.onnx")


@pytest.fixture
def folder(tmp_path):
    return write_crops(tmp_path / "faces", "female/1.png", "female/2.png", "male/1.png")


def browse(user, dialog, name, path):
    user.will_choose(path)
    user.click(dialog.fields[name].browse_button, wait=False)


def confirm(user, dialog):
    user.click(dialog.action_button, wait=False)


def figures(page):
    return {one.label: one.value for one in page.results.document.headlines}


def test_a_person_is_enrolled_from_one_photo_and_verified_from_another(
    user, qtbot, window, page, real_data
):
    photos, models = real_data / "photos" / "lfw-fold1", real_data / "models"

    def choose_models(dialog):
        assert "downloads nothing" in user.reads(dialog)
        assert "huggingface.co/opencv/face_recognition_sface" in user.reads(dialog)
        browse(user, dialog, "recognizer", models / "mobilefacenet.onnx")
        browse(user, dialog, "detector", models / "yunet_s_640_640.onnx")
        confirm(user, dialog)

    user.on_dialog(choose_models)
    user.drop(window, photos / "Abel_Pacheco/Abel_Pacheco_0001.jpg")
    user.drop(page.form.field("fit"), real_data / "lfw-fit.npz")
    user.type(page.form.field("name").editor, "Abel")
    user.click(page.primary_button)
    assert figures(page)["People"] == "1"

    qtbot.mouseClick(
        tabs := window.tabs.tabBar(), Qt.MouseButton.LeftButton, pos=tabs.tabRect(1).center()
    )
    verifying = window.page(ProbePage)
    for name, decision in [
        ("Abel_Pacheco/Abel_Pacheco_0004.jpg", "Accepted"),
        ("Akhmed_Zakayev/Akhmed_Zakayev_0001.jpg", "Rejected"),
    ]:
        user.drop(window, photos / name)
        user.type(verifying.form.field("claim").editor, "Abel")
        user.click(verifying.primary_button)
        assert figures(verifying)["Decision"] == decision
        view, _ = (one for one in verifying.findChildren(PhotoView) if one.isVisible())
        assert Path(view.photo.path) == photos / name
        assert view.photo.box == pytest.approx((0.32, 0.25, 0.38, 0.5), abs=0.07)
        qtbot.waitUntil(lambda view=view: view.thumbnails.get(view.photo.path) is not None)


def test_a_second_picture_is_of_an_enrolled_person_and_never_the_probe(
    user, qtbot, window, page, model, folder
):
    def answer(dialog):
        qtbot.waitUntil(lambda: dialog.levels.rows != [], timeout=60_000)
        confirm(user, dialog)

    def pictures(matching, **values):
        window.show_page(matching)
        matching.form.set_values({"data": page.dataset(), **values})
        user.click(matching.primary_button)
        shown = matching.results.document.photos
        return [(one.caption, Path(one.path).relative_to(folder).as_posix()) for one in shown]

    remember("photos/recognizer", model)
    user.on_dialog(answer)
    user.drop(window, folder)
    page.form.set_values({"rows": ["1"]})
    user.click(page.primary_button)

    verifying, searching = window.page(ProbePage), window.page(SearchPage)
    both = [("Probe", "female/2.png"), ("female", "female/1.png")]
    assert pictures(verifying, rows=["2"]) == pictures(searching, rows=["2"]) == both
    assert pictures(verifying, rows=["2"], claim="male") == both[:1]
    assert pictures(verifying, rows=["1"], claim="female") == [("Probe", "female/1.png")]


def test_a_wrong_model_keeps_the_dialog_open_and_is_not_remembered(
    user, qtbot, window, page, model, folder
):
    def try_everything(dialog):
        confirm(user, dialog)
        assert "Choose the recogniser" in user.reads(dialog)
        browse(user, dialog, "recognizer", folder / "male/1.png")
        confirm(user, dialog)
        qtbot.waitUntil(lambda: "not an ONNX model" in user.reads(dialog), timeout=60_000)
        browse(user, dialog, "recognizer", saved(recogniser(picky=True), Path(model)))
        dialog.fields["convention"].set_value("sface")
        confirm(user, dialog)
        qtbot.waitUntil(lambda: "look alike" in user.reads(dialog), timeout=60_000)
        user.press(dialog, "Cancel", wait=False)

    user.on_dialog(try_everything)
    user.drop(window, folder)
    assert page.dataset() is None
    assert recall("photos/recognizer") == ""


@pytest.mark.parametrize(
    ("meaning", "people", "attributes"),
    [("identity", 2, []), ("attribute", 0, ["gender"]), ("ignore", 0, [])],
)
def test_the_user_says_what_sub_folders_mean(
    user, qtbot, window, page, model, folder, meaning, people, attributes
):
    def answer(dialog):
        qtbot.waitUntil(lambda: "female and male" in user.reads(dialog), timeout=60_000)
        (row,) = dialog.levels.rows
        row.meaning.set_value(meaning)
        if row.name.isVisible():
            confirm(user, dialog)
            assert "Give the attribute a name" in user.reads(dialog)
            user.type(row.name, "Gender")
        confirm(user, dialog)

    remember("photos/recognizer", model)
    user.on_dialog(answer)
    user.drop(window, folder)
    dataset = page.dataset()
    assert (len(dataset), dataset.people, list(dataset.attributes)) == (3, people, attributes)
    assert dataset.identities_from_folders == bool(people)


def test_aligned_crops_skip_the_detector_without_forgetting_it(
    user, window, page, model, folder, real_data
):
    detector = str(real_data / "models" / "yunet_n_dynamic.onnx")
    remember("photos/recognizer", model)
    remember("photos/detector", detector)
    user.on_dialog(lambda one: (user.click(one.aligned.editor, wait=False), confirm(user, one)))
    user.drop(window, folder)
    assert page.dataset().face_boxes.tolist() == [[0, 0, 1, 1]] * 3
    assert recall("photos/detector") == detector


def test_saved_settings_apply_unasked_until_a_model_goes_missing(user, window, page, model, folder):
    def choose(dialog):
        browse(user, dialog, "recognizer", model)
        dialog.fields["convention"].set_value("adaface")
        confirm(user, dialog)

    user.on_dialog(choose)
    edit_photo_settings(window)
    user.drop(window, folder / "male/1.png")
    assert "AdaFace" in page.dataset().extractor.name

    Path(model).unlink()
    shown = []
    user.on_dialog(lambda dialog: (shown.append(user.reads(dialog)), dialog.reject()))
    user.drop(window, folder / "female/1.png")
    assert "two model files" in shown[0]
    assert QApplication.activeModalWidget() is None


def test_another_recogniser_does_not_inherit_the_convention(user, window, model, tmp_path):
    def choose(dialog):
        assert dialog.fields["convention"].value() == "adaface"
        browse(user, dialog, "recognizer", saved(recogniser(seed=1), tmp_path / "other.onnx"))
        confirm(user, dialog)

    remember("photos/recognizer", model)
    remember("photos/convention", "adaface")
    user.on_dialog(choose)
    edit_photo_settings(window)
    assert recall("photos/convention") == "auto"


def test_a_loose_photo_that_raises_a_question_asks_it(user, window, page, model, real_data):
    def answer(dialog):
        assert "needs a face detector" in user.reads(dialog)
        browse(user, dialog, "detector", real_data / "models" / "yunet_n_dynamic.onnx")
        confirm(user, dialog)

    remember("photos/recognizer", model)
    user.on_dialog(answer)
    user.drop(window, real_data / "photos/lfw-fold1/Abel_Pacheco/Abel_Pacheco_0001.jpg")
    assert (len(page.dataset()), page.dataset().detector) == (1, "YuNet")


def test_a_probe_takes_the_open_gallerys_convention(user, window, page, model, folder):
    remember("photos/recognizer", model)
    remember("photos/convention", "magface")
    user.drop(window, folder / "male/1.png")
    user.type(page.form.field("name").editor, "Abel")
    user.click(page.primary_button)
    window.workspace.reopen([])

    remember("photos/convention", "auto")
    user.drop(window, folder / "female/1.png")
    assert "MagFace" in page.dataset().extractor.name


def test_default_models_need_no_choosing(user, window, page, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTIPODE_MODELS", str(tmp_path))
    saved(recogniser(), SFACE.path)
    user.drop(window, folder / "male/1.png")
    assert page.dataset().extractor.name.startswith(SFACE.file)


def test_a_pack_is_chosen_as_a_folder(user, window, model, tmp_path):
    def choose(dialog):
        user.will_choose(tmp_path)
        user.click(dialog.pack_button, wait=False)
        confirm(user, dialog)

    user.on_dialog(choose)
    edit_photo_settings(window)
    assert recall("photos/recognizer") == str(tmp_path)
