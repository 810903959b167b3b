"""The whole window: its tabs, menus, help and what it loads."""

import os
import re
import subprocess
import sys
from itertools import pairwise

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit, QSlider

from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset
from gui.capacity.capacity_page import CapacityPage
from gui.inputs.dataset_field import DatasetField
from gui.shell.help import _passages
from gui.verification.evaluation_page import EvaluationPage
from gui.widgets.recent_files import RecentMenu
from resources import MANUAL

HEAVY = {"numba", "scipy", "sklearn", "matplotlib", "polars", "onnxruntime", "h5py", "reportlab"}


@pytest.fixture
def window(user):
    return user.open_window()


@pytest.fixture
def people(tmp_path):
    save_dataset(sample_dataset(POPULATION), tmp_path / "people.npz")
    return tmp_path / "people.npz"


def test_three_tabs_in_order_fit_a_small_screen(window):
    titles = [window.tabs.tabText(index) for index in range(window.tabs.count())]
    assert titles == ["Enrollment", "Verification", "Capacity"]
    assert window.minimumSizeHint().width() <= 1280
    assert window.minimumSizeHint().height() <= 640


def test_opening_the_window_loads_no_heavy_library():
    code = "import sys, gui.shell.application as a; a.start_application(); a.MainWindow(a.TABS); "
    printed = subprocess.check_output(
        [sys.executable, "-c", code + "print(*sys.modules, flush=True); a.leave(0)"],
        cwd=MANUAL.parent,
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        text=True,
    )
    assert "gui.shell.application" in printed.split()
    assert not HEAVY & set(printed.split())


def test_a_dropped_dataset_is_chosen_here_and_offered_everywhere(window, user, people):
    window.show_page(window.page(EvaluationPage))
    user.drop(window, people)
    (dataset,) = window.workspace.datasets
    assert window.current_page.form.value("data") is dataset
    for field in window.findChildren(DatasetField):
        field.take([dataset])
        assert field.datasets() == (dataset,)


@pytest.mark.slow
def test_a_recent_file_opens_again_in_a_later_window(window, user, people):
    user.drop(window, people)
    later = user.open_window()
    menu = later.findChild(RecentMenu)
    menu.aboutToShow.emit()
    menu.actions()[0].trigger()
    user.wait()
    assert [dataset.title for dataset in later.workspace.datasets] == ["people.npz"]


def test_no_two_actions_share_a_shortcut_on_any_page(window):
    for page in window.pages:
        window.show_page(page)
        keys = [key.toString() for one in window.findChildren(QAction) for key in one.shortcuts()]
        keys = list(filter(None, keys))
        assert "Ctrl+S" in keys
        assert len(keys) == len(set(keys))


def test_every_editor_has_a_name_for_screen_readers(window):
    for page in window.pages:
        for kind in (QLineEdit, QComboBox, QSlider):
            nameless = [one for one in page.form.findChildren(kind) if not one.accessibleName()]
            assert not nameless, page.title


def test_tab_walks_down_the_form_to_the_primary_button(window, qtbot):
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    for page in window.pages:
        window.show_page(page)
        page.form.advanced_button.setChecked(True)
        qtbot.wait(1)
        page.parent().parent().tabBar().setFocus()
        heights = []
        while QApplication.focusWidget() is not page.primary_button:
            qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
            focus = QApplication.focusWidget()
            assert page.form.isAncestorOf(focus) or focus is page.primary_button, page.title
            if focus is not page.primary_button:
                heights.append(focus.mapTo(page.form.widget(), focus.rect().center()).y())
        assert heights
        assert all(below > above - 15 for above, below in pairwise(heights)), page.title


@pytest.mark.slow
def test_f1_opens_the_manual_at_each_page(window):
    for page in window.pages:
        window.show_page(page)
        window.show_help()
        name, _, anchor = page.help_page.partition("#")
        title = (MANUAL / name).read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        view = window.help_window.view
        assert view.toPlainText().startswith(title)
        heading = view.textCursor().block().text()
        assert heading.lower().replace(" ", "-") == anchor if anchor else heading == title
        assert view.viewport().rect().contains(view.cursorRect())


def test_the_manuals_links_lead_somewhere():
    headings = {MANUAL / one.link for page in MANUAL.glob("*.md") for one in _passages(page.name)}
    links = [
        page.parent / (page.name * target.startswith("#") + target)
        for page in (*MANUAL.parent.glob("*.md"), *MANUAL.glob("*.md"))
        for target in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for link in links if not (link in headings or link.exists())] == []


def test_closing_in_the_middle_of_a_job_is_clean(window, user, qtbot):
    page = window.page(CapacityPage)
    window.show_page(page)
    user.click(page.results.sample_button, wait=False)
    assert page.runner.busy
    assert window.close()
    qtbot.wait(100)
    assert not page.runner.busy
    assert page.finding is None
