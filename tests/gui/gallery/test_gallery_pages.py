"""The gallery, verify and search pages, by mouse and keyboard."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt

from engine.data.dataset import assemble
from engine.data.sample import POPULATION
from engine.gallery import encryption
from engine.gallery.enrollment import enroll, remove
from engine.gallery.gallery import Gallery
from engine.gallery.settings import EnrollSettings
from engine.methods.settings import EncoderSettings
from gui.gallery.enroll_page import EnrollPage
from gui.gallery.matching_pages import ProbePage, SearchPage
from gui.widgets.preferences import remember
from gui.widgets.recent_files import note_recent

NAMES = ["<b>Ada</b>", *(f"Person {number:02}" for number in range(1, 40))]
FACES = np.random.default_rng(0).standard_normal((40, 48))


@pytest.fixture
def window(user, monkeypatch):
    monkeypatch.setattr(encryption, "COST", 10)
    return user.open_window({"Enrollment": (EnrollPage,), "Verification": (ProbePage, SearchPage)})


@pytest.fixture
def page(window):
    return window.page(EnrollPage)


@pytest.fixture
def people(tmp_path):
    np.savez(tmp_path / "people.npz", embeddings=FACES, identity=NAMES)
    return tmp_path / "people.npz"


@pytest.fixture
def enrolled(user, window, page, people):
    user.drop(window, people)
    user.click(page.primary_button)


@pytest.fixture
def stored(tmp_path, window):
    gallery = Gallery()
    data = assemble("people", FACES, identities=NAMES)
    enroll(gallery, data, settings=EnrollSettings.from_values({"fmr": 0.01}))
    gallery.save_as(tmp_path / "lab.gallery", "secret words")
    return gallery


def figures(page):
    return {one.label: one.value for one in page.results.document.headlines}


def will_type(user, *texts, then=None):
    def act(dialog):
        for editor, text in zip(dialog.editors, texts, strict=True):
            user.type(editor, text)
        if then:
            then()
        user.click(dialog.action_button, wait=False)

    user.on_dialog(act)


def click_row(qtbot, view, row, modifier=Qt.KeyboardModifier.NoModifier):
    spot = view.visualRect(view.model().index(row, 0)).center()
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, modifier, spot)


def open_stored(user, window, stored):
    will_type(user, "secret words")
    user.drop(window, stored.path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page_type", "label", "value"),
    [
        (EnrollPage, "People", "700"),
        (ProbePage, "Decision", "Accepted"),
        (SearchPage, "Probes", "200"),
    ],
)
def test_the_sample_takes_one_click(user, window, page_type, label, value):
    page = window.page(page_type)
    window.show_page(page)
    user.press(page, "Try with sample data")
    assert figures(page)[label] == value
    assert not page.results.stale
    assert window.close()  # nothing is asked about the sample


@pytest.mark.slow
def test_the_sample_and_the_users_gallery_never_meet(user, window, page, enrolled, tmp_path):
    own, probe_page = page.session.gallery, window.page(ProbePage)
    window.show_page(probe_page)
    user.press(probe_page, "Try with sample data")
    window.show_page(page)
    user.wait()
    assert figures(page)["People"] == "700"
    user.will_answer("Replace")
    user.click(page.primary_button)  # the user's data is still chosen here
    assert page.session.gallery is own
    assert figures(page)["People"] == "40"
    assert probe_page.dataset() is None
    assert probe_page.results.document is None


def test_one_person_at_a_time_then_a_typed_threshold(user, window, page, tmp_path):
    for name, face in zip(("Ada", "Bo"), FACES, strict=False):
        np.save(tmp_path / f"{name}.npy", face)
        user.drop(window, tmp_path / f"{name}.npy")
        user.type(page.form.field("name").editor, name)
        user.click(page.primary_button)
        assert page.form.value("name") is None
    assert page.session.gallery.contents.people.names == ("Ada", "Bo")
    assert not page.form.field("enlarge").isVisible()
    user.show_section(page, "What is stored")
    [plot] = page.results.section.plots
    positive, negative = plot.chart.layers[0].values
    assert plot.chart.private
    assert (positive != negative).all()

    probe_page = window.page(ProbePage)
    window.show_page(probe_page)
    user.drop(window, tmp_path / "Ada.npy")
    claim = probe_page.form.field("claim").editor
    user.type(claim, "bO")
    user.wait()
    assert claim.completer().popup().isVisible()
    assert claim.completer().model().stringList() == ["Bo"]
    user.type(claim, "Bo")
    user.wait()
    assert not claim.completer().popup().isVisible()
    user.click(probe_page.primary_button)
    assert figures(probe_page)["Decision"] == "No decision"

    def type_threshold(dialog):
        dialog.form.set_values({"way": "type"})
        user.click(dialog.action_button, wait=False)
        assert dialog.problem.text() == "Type the threshold."
        user.type(dialog.form.field("threshold").editor, "0.82")
        user.click(dialog.action_button, wait=False)

    window.show_page(page)
    user.on_dialog(type_threshold)
    user.press(page, "Threshold…")
    assert probe_page.results.stale
    window.show_page(probe_page)
    user.click(probe_page.primary_button)
    assert (figures(probe_page)["Decision"], figures(probe_page)["Threshold"]) == (
        "Rejected",
        "0.8200",
    )


def test_a_looser_fmr_is_offered_and_a_failed_calibration_keeps_it(user, page, enrolled):
    assert figures(page)["Threshold"] == "None"
    user.will_answer("Set the threshold")
    user.press(page, "Threshold…")
    assert page.session.gallery.contents.decision("negative").target == 0.005

    def ask_too_much(dialog):  # now it offers to calibrate on the 40 people
        assert dialog.form.value("fmr") == 0.005
        user.type(dialog.form.field("fmr").editor, "0.1")
        user.click(dialog.action_button, wait=False)

    user.on_dialog(ask_too_much)
    user.press(page, "Threshold…")
    assert "needs 3,000 impostor pairs" in page.problem.text()
    assert page.session.gallery.contents.decision("negative").target == 0.005


def test_chosen_rows_and_known_names(user, qtbot, window, page, people):
    def pick(dialog):
        user.type(dialog.search, "person 1")
        assert dialog.action_button.text() == "Use 10 samples"
        click_row(qtbot, dialog.view, 1)
        click_row(qtbot, dialog.view, 3, Qt.KeyboardModifier.ShiftModifier)
        user.press(dialog, "Use 3 samples", wait=False)

    user.drop(window, people)
    user.on_dialog(pick)
    user.press(page, "Choose…")
    user.click(page.primary_button)
    before = page.session.gallery.contents
    assert before.people.names == ("Person 11", "Person 12", "Person 13")
    page.rows.editor.clear()
    user.will_answer("Cancel")
    user.click(page.primary_button)
    assert page.session.gallery.contents is before
    user.will_answer("Enroll only new people")
    user.click(page.primary_button)
    assert (figures(page)["Just enrolled"], figures(page)["People"]) == ("37", "40")


def test_search_the_list_remove_rekey_and_export(user, qtbot, window, page, stored, tmp_path):
    open_stored(user, window, stored)
    [card] = page.results.section.tables
    user.type(card.search, "person 2")
    click_row(qtbot, card.view, 5)
    user.will_answer("Remove")
    user.press(page, "Remove…")
    assert set(NAMES) - set(stored.current().people.names) == {"Person 25"}

    will_type(user, "other words", "other words")
    user.press(page, "Passphrase…")
    assert len(Gallery.open(stored.path, "other words").contents.people) == 39

    user.will_choose(tmp_path / "out.npz")
    user.will_answer("Export")
    user.press(page, "Export templates…")
    assert np.load(tmp_path / "out.npz")["negatives"].shape == (39, 4096)


def test_a_wrong_passphrase_is_asked_again(user, window, page, stored):
    def second_try(dialog):
        assert "not the passphrase" in dialog.problem.text()
        user.type(dialog.editors[0], "secret words")
        user.click(dialog.action_button, wait=False)

    will_type(user, "wrong", then=lambda: user.on_dialog(second_try))
    user.will_choose(stored.path)
    user.press(page, "Open…")
    assert figures(page)["People"] == "40"


def test_the_window_notices_another_program(user, window, page, stored, people):
    open_stored(user, window, stored)
    remove(stored, ["Person 01"])
    search_page = window.page(SearchPage)
    window.show_page(search_page)
    user.drop(window, people)
    user.type(search_page.rows.editor, "1")
    user.click(search_page.primary_button)
    assert figures(search_page)["Best candidate"] == "<b>Ada</b>"
    assert figures(search_page)["People searched"] == figures(page)["People"] == "39"
    remove(stored, ["Person 02"])
    window.show_page(page)
    user.wait()
    assert figures(page)["People"] == "38"


def test_closing_offers_to_save(user, window, page, enrolled, tmp_path):
    user.will_answer("Cancel")
    assert not window.close()
    user.will_answer("Cancel")
    user.press(page, "New")
    assert figures(page)["People"] == "40"

    def type_twice(dialog):
        assert "cannot be recovered" in user.reads(dialog)
        for second in ("secert", "secret words"):
            assert dialog.isVisible()
            user.type(dialog.editors[0], "secret words")
            user.type(dialog.editors[1], second)
            user.click(dialog.action_button, wait=False)

    def save(question):
        user.on_dialog(type_twice)
        user.press(question, "Save…", wait=False)

    user.will_choose(tmp_path / "kept")
    user.on_dialog(save)
    window.close()
    user.wait()
    assert not window.isVisible()
    assert len(Gallery.open(tmp_path / "kept.gallery", "secret words").contents.people) == 40


def test_chosen_encoder_settings_outlast_a_change_of_data(user, window, page, people):
    window.show_page(window.page(SearchPage))
    chosen = EncoderSettings(bins=5, erase=("gender",), erasure="linear")
    window.workspace.encoder_chosen.emit(chosen, window.workspace.sample(POPULATION))
    assert window.current_page is page
    user.drop(window, people)
    assert page.form.settings(EncoderSettings) == chosen
    user.click(page.primary_button)
    assert "no attribute “gender”" in user.reads(page.form)


def test_a_verified_probe_is_ready_for_a_search(user, window, enrolled, tmp_path):
    probe_page, search_page = window.page(ProbePage), window.page(SearchPage)
    np.save(tmp_path / "visitor.npy", FACES[7])
    window.show_page(probe_page)
    user.drop(window, tmp_path / "visitor.npy")
    user.click(probe_page.primary_button)
    assert "does not say who is shown" in user.reads(probe_page.form)
    window.show_page(search_page)
    user.click(search_page.primary_button)
    assert figures(search_page)["Best candidate"] == NAMES[7]


def test_a_face_under_a_second_name_is_held_back_until_the_user_insists(
    user, window, page, tmp_path
):
    rows = np.random.default_rng(0).normal(size=(12, 128))
    np.savez(tmp_path / "staff.npz", embeddings=rows, identity=[f"P{row}" for row in range(12)])
    np.save(tmp_path / "again.npy", rows[3:4] + 0.1)
    user.drop(window, tmp_path / "staff.npz")
    user.click(page.primary_button)
    user.drop(window, tmp_path / "again.npy")
    page.form.set_values({"name": "Twin"})
    user.click(page.primary_button)
    assert figures(page)["People"] == "12"
    assert "“Twin” (the same face as “P3”)" in page.results.document.notes[0].text
    page.form.set_values({"trust_labels": True})
    user.click(page.primary_button)
    assert page.session.gallery.contents.people.names[-1] == "Twin"
    assert not page.form.value("trust_labels")


def test_the_threshold_from_lfw_fit_holds_on_strangers(user, window, page, real_data, tmp_path):
    user.drop(window, real_data / "lfw-fit.npz")
    user.click(page.primary_button)
    assert float(figures(page)["Threshold"]) == pytest.approx(0.7927, abs=0.001)
    user.will_choose(tmp_path / "lfw.gallery")
    will_type(user, "secret words", "secret words")
    user.press(page, "Save…")
    user.press(page, "New")
    will_type(user, "secret words")
    user.press(page, "Open…")
    assert 2853 <= int(figures(page)["People"].replace(",", "")) <= 2867  # some have two names

    # Nobody of lfw-test is enrolled, so each of these claims is an impostor's.
    with np.load(real_data / "lfw-test.npz") as test:
        strangers = test["embeddings"].repeat(16, axis=0)
    names = sorted(page.session.gallery.contents.people.names)
    claims = np.random.default_rng(0).choice(names, len(strangers))
    np.savez(tmp_path / "impostors.npz", embeddings=strangers, identity=claims)
    probe_page = window.page(ProbePage)
    window.show_page(probe_page)
    user.drop(window, tmp_path / "impostors.npz")
    user.click(probe_page.primary_button)
    shown = figures(probe_page)
    assert shown["Not scored"] == "0"
    assert 0.0005 < int(shown["Accepted"]) / len(claims) < 0.002


def test_the_pages_import_no_heavy_library():
    pages = ", ".join(one.__module__ for one in (EnrollPage, ProbePage, SearchPage))
    heavy = "numba scipy sklearn matplotlib polars cv2 onnxruntime h5py cryptography"
    script = f"import sys, {pages}; print(*set(sys.modules) & set(sys.argv))"
    root = Path(__file__).resolve().parents[3]
    loaded = subprocess.check_output([sys.executable, "-c", script, *heavy.split()], cwd=root)
    assert loaded.split() == []


def test_the_daily_job_takes_three_clicks_each(user, qtbot, window, page, real_data):
    remember("photos/recognizer", str(real_data / "models" / "mobilefacenet.onnx"))
    remember("photos/detector", str(min((real_data / "models").glob("yunet_*.onnx"))))
    folders = sorted((real_data / "photos" / "lfw-fold1").iterdir())
    albums = [photos for folder in folders if len(photos := sorted(folder.iterdir())) > 2][:6]
    for number, album in enumerate(albums):
        user.will_choose(*album[:2])
        user.click(page.photos_button)
        user.type(page.form.field("name").editor, f"s{number}")
        user.click(page.primary_button)
    assert figures(page)["People"] == "6"
    user.click(page.suggestion_button)

    probe_page = window.page(ProbePage)
    window.show_page(probe_page)
    user.type(probe_page.form.field("claim").editor, "s0")
    for photo, decision in ((albums[0][2], "Accepted"), (albums[1][2], "Rejected")):
        user.drop(window, photo, wait=False)
        assert probe_page.results.document is None
        user.wait()
        assert figures(probe_page)["Decision"] == decision
        probe, portrait = probe_page.results.document.photos
        assert (probe.path, len(probe.box), portrait.path) == (str(photo), 4, str(albums[0][0]))


def test_a_single_probe_is_checked_by_enter_and_joins_no_menu(
    user, qtbot, window, page, enrolled, tmp_path
):
    probe_page = window.page(ProbePage)
    window.show_page(probe_page)
    claim = probe_page.form.field("claim").editor
    for number in (1, 2):
        np.save(tmp_path / f"probe{number}.npy", FACES[number])
        user.drop(window, tmp_path / f"probe{number}.npy")
        user.type(claim, NAMES[number])
        assert probe_page.results.document is None  # least of all the last probe's decision
        qtbot.keyClick(claim, Qt.Key.Key_Return)
        user.wait()
        assert figures(probe_page)["Negative score"] == "1.0000"
    menu = page.form.field("data").choice.editor
    assert [menu.itemText(place) for place in range(1, menu.count())] == ["people.npz"]
    assert [one.title for one in page.workspace.datasets] == ["people.npz", "probe2.npy"]


def test_the_last_gallery_is_offered_at_the_next_start(user, window, stored, tmp_path):
    assert not window.page(EnrollPage).form.field("gallery").reopen_button.isVisible()
    note_recent(stored.path)
    for number in range(12):
        note_recent(tmp_path / f"{number}.npz")
    later = user.open_window({"Enrollment": (EnrollPage,)}).page(EnrollPage)
    will_type(user, "secret words")
    user.press(later, "Open lab.gallery")
    assert figures(later)["People"] == "40"
    assert not later.form.field("gallery").reopen_button.isVisible()


def test_a_person_is_renamed_from_the_list(user, qtbot, page, enrolled):
    def retype(dialog):
        dialog.setTextValue("Person 100")
        dialog.accept()

    click_row(qtbot, page.results.section.tables[0].view, 1)
    user.on_dialog(retype)
    user.press(page, "Rename…")
    listed = page.results.section.tables[0].view.rows.table.columns[0].cells
    assert listed == [NAMES[0], *NAMES[2:], "Person 100"]


def test_the_sample_is_enrolled_with_the_protection_just_chosen(user, page):
    page.workspace.encoder_chosen.emit(
        EncoderSettings(length=512, erase=("gender",), erasure="linear"),
        page.workspace.sample(POPULATION),
    )
    assert "filled in below" in user.reads(page.form)
    user.click(page.results.sample_button)
    encoder = page.session.gallery.contents.encoder
    assert (encoder.length, encoder.eraser is not None) == (512, True)
    assert "filled in below" not in user.reads(page.form)
