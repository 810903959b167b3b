"""Opening files in the real window."""

import os

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMessageBox

from gui.inputs.overview import DetailsDialog, show_details
from gui.pages.page import Page

EMBEDDINGS = np.random.default_rng(0).standard_normal((6, 16)).astype(np.float32)
PEOPLE = ["4", "4", "8", "8", "15", "15"]
AGES = ["31", "32", "55", "56", "20", "21"]


class DataPage(Page):
    title = purpose = action = "Data"
    help_page = "input-formats.md"

    def __init__(self, workspace):
        super().__init__(workspace)
        self.data = self.form.add_dataset("data", "Dataset", "")


@pytest.fixture
def page(open_page):
    return open_page(DataPage)


@pytest.fixture
def features(tmp_path):
    np.save(tmp_path / "a.npy", EMBEDDINGS)
    return tmp_path / "a.npy"


@pytest.fixture
def table(tmp_path):
    """Ages, then identities, then features, without a header."""
    np.savetxt(tmp_path / "a.csv", np.column_stack([AGES, PEOPLE, EMBEDDINGS]), "%s", ",")
    return tmp_path / "a.csv"


def details(page):
    return next((one for one in page.window().findChildren(DetailsDialog) if one.isVisible()), None)


def give_role(user, qtbot, dialog, row, role):
    view = dialog.table.view
    spot = view.visualRect(view.model().index(row, 0)).center()
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=spot)
    user.press(dialog, role, wait=False)


def wait_until_ready(qtbot, dialog):
    qtbot.waitUntil(dialog.open_button.isEnabled, timeout=60_000)


def test_a_clean_file_just_opens(user, page, features):
    user.drop(page.window(), features)
    np.testing.assert_array_equal(page.data.value().embeddings, EMBEDDINGS)
    assert details(page) is None


@pytest.mark.parametrize("name", ["b.npy", "b.txt"])
def test_features_and_labels_dropped_together(user, page, features, name):
    labels = features.with_name(name)
    (np.save if name == "b.npy" else np.savetxt)(labels, np.array(PEOPLE, float))
    user.drop(page.data, labels, features)
    assert page.data.value().identities.texts() == PEOPLE
    assert len(page.workspace.datasets) == 1


def test_roles_are_corrected_in_the_preview(user, qtbot, page, table):
    def correct(dialog):
        assert "unlike the other features" in user.reads(dialog)
        give_role(user, qtbot, dialog, 1, "Identity")
        assert dialog.table.roles[:3] == ["attribute", "identity", "features"]
        user.press(dialog, "Open", wait=False)

    user.on_dialog(correct)
    user.drop(page.window(), table)
    dataset = page.data.value()
    np.testing.assert_array_equal(dataset.embeddings, EMBEDDINGS)
    assert dataset.identities.texts() == PEOPLE
    assert dataset.attributes["column 1"].texts() == AGES


def test_a_cancelled_preview_opens_nothing(user, page, table):
    user.will_answer("Cancel")
    user.drop(page.window(), table)
    assert page.workspace.datasets == []


def test_a_problem_with_labels_is_solved_in_the_preview(user, qtbot, page, features):
    labels = features.with_name("b.csv")
    labels.write_text("\n".join(["wer", *(f"p{one}" for one in PEOPLE)]))

    def correct(dialog):
        assert "6 rows but b.csv has 7 labels" in user.reads(dialog)
        dialog.options.labels_format["header"].set_value("yes")
        wait_until_ready(qtbot, dialog)
        give_role(user, qtbot, dialog, 0, "Identity")
        user.press(dialog, "Open", wait=False)

    user.on_dialog(correct)
    user.drop(page.window(), features, labels)
    assert page.data.value().people == 3


def test_text_that_is_too_long_for_a_path_is_refused_as_a_labels_file(user, qtbot, page, table):
    def paste(dialog):
        dialog.options.labels.fields[0].editor.setText("x" * 300)
        wait_until_ready(qtbot, dialog)
        problems.append(dialog.problem.text())
        dialog.reject()

    problems = []
    user.on_dialog(paste)
    user.drop(page.window(), table)
    assert ("no path over 259" if os.name == "nt" else "too long") in problems[0]


def test_labels_are_added_later(user, qtbot, page, features):
    labels = features.with_name("ids.txt")
    labels.write_text("\n".join(PEOPLE))
    user.drop(page.window(), features)
    show_details(page.workspace, page.data.value())
    user.wait()

    def add(dialog):
        wait_until_ready(qtbot, dialog)
        user.will_choose(labels)
        user.click(dialog.options.labels.fields[0].browse_button, wait=False)
        wait_until_ready(qtbot, dialog)
        user.press(dialog, "Open", wait=False)

    user.on_dialog(add)
    user.press(details(page), "Columns and labels…")
    assert page.workspace.datasets == [page.data.value()]
    assert page.data.value().identities.texts() == PEOPLE


def test_skipped_rows_are_shown_on_the_page(user, page, tmp_path):
    np.save(tmp_path / "a.npy", np.vstack([EMBEDDINGS, np.zeros(16)]))
    user.drop(page.window(), tmp_path / "a.npy")
    assert "all zeros" in user.reads(page)
    assert details(page) is None
    user.will_choose(tmp_path / "clean.npz")
    user.press(page, "Save as .npz…")
    np.testing.assert_array_equal(np.load(tmp_path / "clean.npz")["embeddings"], EMBEDDINGS)
    user.press(page, "Close dataset")
    assert page.workspace.datasets == []
    assert "Drop embeddings" in user.reads(page)


def test_a_broken_file_does_not_stop_the_others(user, page, tmp_path):
    (tmp_path / "a.npz").write_bytes(b"PK cut short")
    np.savez(tmp_path / "b.npz", EMBEDDINGS)
    user.drop(page.window(), tmp_path)
    assert [one.title for one in page.workspace.datasets] == ["b.npz"]
    box = QApplication.activeModalWidget()
    assert isinstance(box, QMessageBox)
    assert "a.npz is cut short" in box.text()
    box.accept()


def test_a_second_drop_waits_for_the_first(user, page, features):
    other = features.with_name("b.npy")
    np.save(other, EMBEDDINGS)
    user.drop(page.window(), features, wait=False)
    user.drop(page.window(), other)
    assert [one.title for one in page.workspace.datasets] == ["a.npy", "b.npy"]


def test_several_labels_files_are_dropped_or_added(user, qtbot, page, features):
    ids, ages, genders = (features.with_name(f"{name}.txt") for name in ("ids", "ages", "genders"))
    for path, values in ((ids, PEOPLE), (ages, AGES), (genders, "001100")):
        path.write_text("\n".join(values))
    user.drop(page.window(), features, ids, ages)
    show_details(page.workspace, page.data.value())
    user.wait()

    def add(dialog):
        wait_until_ready(qtbot, dialog)
        user.will_choose(genders)
        user.click(dialog.options.labels.fields[-1].browse_button, wait=False)
        wait_until_ready(qtbot, dialog)
        user.press(dialog, "Open", wait=False)

    user.on_dialog(add)
    user.press(details(page), "Columns and labels…")
    assert page.data.value().identities.texts() == PEOPLE
    assert list(page.data.value().attributes) == ["age", "gender"]


def test_a_question_about_the_folders_is_settled_in_the_preview(user, qtbot, page, tmp_path):
    paths = [f"Ada/{2019 + row % 2}/{row}.jpg" for row in range(6)]
    np.savez(tmp_path / "a.npz", x=EMBEDDINGS, identity=paths)

    def answer(dialog):
        assert "may not be people" in user.reads(dialog)
        dialog.options.person_folder.set_value("2")
        wait_until_ready(qtbot, dialog)
        user.press(dialog, "Open", wait=False)

    user.on_dialog(answer)
    user.drop(page.window(), tmp_path / "a.npz")
    assert page.data.value().identities.values == ("Ada",)


def test_the_preview_proposes_to_keep_the_people(user, page, tmp_path):
    np.savez(tmp_path / "a.npz", x=EMBEDDINGS, identity=PEOPLE)
    (tmp_path / "b.txt").write_text("0\n0\n0\n0\n1\n1\n")

    def answer(dialog):
        assert "would replace the 3 people" in user.reads(dialog)
        user.press(dialog, "Open", wait=False)

    user.on_dialog(answer)
    user.drop(page.window(), tmp_path / "a.npz", tmp_path / "b.txt")
    assert page.data.value().identities.texts() == PEOPLE
