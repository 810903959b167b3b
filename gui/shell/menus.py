"""The menu bar and its shortcuts."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QTabWidget

from gui.gallery.gallery_page import GalleryPage
from gui.inputs.photo_options import edit_photo_settings
from gui.shell.help import show_about
from gui.widgets.recent_files import RecentMenu
from gui.widgets.theme import SCHEMES, choose_scheme, chosen_scheme

if TYPE_CHECKING:
    from gui.shell.main_window import MainWindow


def add_menus(window: MainWindow) -> None:
    bar = window.menuBar()
    _fill_file_menu(bar.addMenu("&File"), window)
    _fill_job_menu(bar.addMenu("&Job"), window)
    _fill_view_menu(bar.addMenu("&View"), window)
    help_menu = bar.addMenu("&Help")
    _add(help_menu, "&Help on this page", window.show_help, "F1")
    _add(help_menu, "&About Antipode", partial(show_about, window))


def _add(menu: QMenu, text: str, act: Callable[[], object], *keys: str) -> QAction:
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key) for key in keys])
    action.triggered.connect(lambda: act())
    return action


def _fill_file_menu(menu: QMenu, window: MainWindow) -> None:
    opener, study = window.workspace.opener, window.study
    _add(menu, "Open &data…", partial(opener.browse_files, window.offer_datasets), "Ctrl+O")
    open_folder = partial(opener.browse_folder, window.offer_datasets)
    _add(menu, "Open a &folder…", open_folder, "Ctrl+Shift+O")
    menu.addMenu(RecentMenu(menu, window.open_paths))
    _add(menu, "&Photo settings…", partial(edit_photo_settings, window))
    menu.addSeparator()
    _add(menu, "Open &gallery…", window.galleries.browse, "Ctrl+G")
    save_gallery = _add(menu, "Sa&ve gallery as…", window.galleries.save_as)
    _add(menu, "&Close gallery", window.galleries.close)
    menu.addSeparator()
    _add(menu, "&Open study…", study.browse)
    save_study = _add(menu, "&Save study", study.save)
    _add(menu, "Save study &as…", study.save_as, "Ctrl+Shift+S")
    menu.addSeparator()
    _add(menu, "&Quit", window.close, "Ctrl+Q")

    def aim_save_shortcut() -> None:
        """Ctrl+S saves what the page in front shows."""
        on_gallery = isinstance(window.current_page, GalleryPage)
        save_gallery.setShortcut("Ctrl+S" if on_gallery else "")
        save_study.setShortcut("" if on_gallery else "Ctrl+S")

    for tabs in (window.tabs, *window.tabs.findChildren(QTabWidget)):
        tabs.currentChanged.connect(aim_save_shortcut)
    aim_save_shortcut()


def _fill_job_menu(menu: QMenu, window: MainWindow) -> None:
    _add(
        menu,
        "&Run",
        lambda: window.current_page.primary_button.click(),
        "Ctrl+Return",
        "Ctrl+Enter",
    )
    _add(menu, "&Cancel", window.cancel, "Esc")
    _add(menu, "Try with &sample data", lambda: window.current_page.results.sample_button.click())
    menu.addSeparator()
    report = _add(
        menu, "Save re&port…", lambda: window.current_page.results.save_report(), "Ctrl+R"
    )
    menu.aboutToShow.connect(lambda: report.setEnabled(bool(window.current_page.results.document)))
    menu.aboutToHide.connect(lambda: report.setEnabled(True))


def _fill_view_menu(menu: QMenu, window: MainWindow) -> None:
    tabs = window.tabs
    for index in range(tabs.count()):
        show = partial(tabs.setCurrentIndex, index)
        _add(menu, tabs.tabText(index), show, f"Ctrl+{index + 1}")
    _add(menu, "&Next page", partial(window.turn_page, 1), "Ctrl+PgDown")
    _add(menu, "&Previous page", partial(window.turn_page, -1), "Ctrl+PgUp")
    menu.addSeparator()
    schemes = QActionGroup(menu)
    for scheme in SCHEMES:
        action = _add(menu, f"&{scheme} colours", partial(choose_scheme, scheme))
        action.setCheckable(True)
        action.setChecked(scheme == chosen_scheme())
        schemes.addAction(action)
