"""The window remembers paths between runs, but none that may be a person's name."""

import numpy as np
import pytest
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog

from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset
from gui.capacity.capacity_page import CapacityPage
from gui.gallery.enroll_page import EnrollPage
from gui.gallery.matching_pages import ProbePage
from gui.widgets.file_dialogs import choose_file, choose_files
from gui.widgets.preferences import remember
from gui.widgets.recent_files import RecentMenu
from tests.engine.readers.photos.tiny_models import recogniser, saved, write_crops

EVERYONE = sample_dataset(POPULATION)


@pytest.fixture
def stored(tmp_path):
    """All the text in the settings files, Qt's own too."""
    return lambda: "".join(file.read_text("utf-8") for file in (tmp_path / "ini").rglob("*.*"))


@pytest.fixture
def people(tmp_path):
    save_dataset(EVERYONE.subset(np.arange(200)), tmp_path / "people.npz")
    return tmp_path / "people.npz"


def entries(page):
    menu = page.window().findChild(RecentMenu)
    menu.aboutToShow.emit()
    return {action.text(): action for action in menu.actions() if action.text()}


def listed(page):
    return list(entries(page))[:-1]


@pytest.mark.parametrize(
    ("page_type", "rows"),
    [(EnrollPage, 1), (EnrollPage, 150), (ProbePage, 1), (CapacityPage, 1), (CapacityPage, 20)],
)
def test_one_persons_file_leaves_no_trace(open_page, user, tmp_path, stored, page_type, rows):
    page = open_page(page_type)
    (tmp_path / "Ada").mkdir()
    np.save(tmp_path / "Ada/Ada.npy", EVERYONE.embeddings[:rows])
    user.will_choose(tmp_path / "Ada/Ada.npy")
    page.workspace.opener.browse_files(page.window().offer_datasets)
    user.wait()
    assert len(page.workspace.datasets) == 1
    assert "Ada" not in stored()


def test_one_persons_folder_of_photos_leaves_no_trace(open_page, user, tmp_path, stored):
    page = open_page(EnrollPage)
    remember("photos/recognizer", saved(recogniser(), tmp_path / "tiny.onnx"))
    user.will_answer("Read")
    user.drop(page.window(), write_crops(tmp_path / "Ada", "1.png", "2.png"))
    assert len(page.dataset()) == 2
    assert "Ada" not in stored()


def test_generated_faces_are_listed_until_the_list_is_cleared(open_page, user, tmp_path, stored):
    page = open_page(CapacityPage)
    np.save(tmp_path / "generated.npy", EVERYONE.embeddings[:150])
    user.drop(page.window(), tmp_path / "generated.npy")
    assert listed(page) == [str(tmp_path / "generated.npy")]
    entries(page)["Clear the list"].trigger()
    assert listed(page) == []
    assert "generated" not in stored()


def test_probes_are_not_listed_wherever_they_were_opened(open_page, user, people):
    page = open_page(EnrollPage, ProbePage)
    probe_page = page.window().page(ProbePage)
    user.drop(probe_page.form.field("data"), people)
    assert listed(page) == []
    user.drop(page.window(), people)
    assert listed(page) == [str(people)]
    probe_page.form.set_values({"data": page.dataset()})
    assert listed(page) == []


def test_dialogs_return_to_a_folder_that_is_stored_nowhere(
    open_page, user, tmp_path, stored, monkeypatch
):
    page, starts = open_page(EnrollPage), []
    photo = write_crops(tmp_path, "Ada/1.png") / "Ada/1.png"
    with monkeypatch.context() as patch:
        patch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(photo), ""))
        choose_file(page, "Open")
    user.on_dialog(lambda dialog: (starts.append(dialog.directory().path()), dialog.reject()))
    assert choose_files(page, "Open") == []
    assert starts == [photo.parent.as_posix()]
    of_qt = QSettings(QSettings.Scope.UserScope, "QtProject")  # on Windows, in the registry
    assert "FileDialog" in of_qt.childGroups()
    assert "Ada" not in stored() + str([*map(of_qt.value, of_qt.allKeys())])


def test_of_the_first_versions_list_only_galleries_and_studies_stay(open_page, tmp_path, stored):
    kept = [str(tmp_path / name) for name in ("lab.gallery", "work.antipode-study")]
    remember("recent files", "\n".join([str(tmp_path / "Ada.npy"), *kept]))
    remember("last folder", str(tmp_path / "Ada"))
    assert listed(open_page(EnrollPage)) == kept
    assert "Ada" not in stored()
