"""The window: three tabs of pages around one workspace, and its menus."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QByteArray
from PySide6.QtGui import (
    QAction,
    QActionGroup,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeySequence,
)
from PySide6.QtWidgets import QMainWindow, QMenu, QTabWidget

from engine.app.studies.study import STUDY_SUFFIX
from engine.data.dataset import Dataset
from gui.gallery.gallery_page import GalleryPage
from gui.gallery.session import GallerySession
from gui.inputs.dataset_field import add_dataset_actions
from gui.inputs.photo_options import edit_photo_settings
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.pages.page import Page
from gui.shell.guide import add_guidance
from gui.shell.help import HelpWindow, show_about
from gui.shell.studies import StudySession
from gui.shell.tab_order import order_as_laid_out
from gui.widgets.exporter import Exporter
from gui.widgets.file_dialogs import dropped_paths
from gui.widgets.guidance import explains_terms, set_explaining
from gui.widgets.jobs import JobBar, JobRunner
from gui.widgets.preferences import recall, remember
from gui.widgets.recent_files import RecentMenu, note_recent, screen_old_entries
from gui.widgets.theme import SCHEMES, choose_scheme, chosen_scheme

AnyPage = TypeVar("AnyPage", bound=Page)
_GEOMETRY = "geometry"


class MainWindow(QMainWindow):
    """The pages of `tabs` under their titles, with the workspace, study and gallery they share."""

    def __init__(self, tabs: Mapping[str, Sequence[type[Page]]]) -> None:
        super().__init__()
        screen_old_entries()
        self.setAcceptDrops(True)
        self.workspace = Workspace(self)
        self.pages: list[Page] = []
        self.tabs = QTabWidget()
        self.tabs.tabBar().setProperty("role", "main")
        self.setCentralWidget(self.tabs)
        for title, page_types in tabs.items():
            self.tabs.addTab(self._build_tab(page_types), title)
        add_guidance(self.tabs, self.pages)
        self.analysis_pages = [page for page in self.pages if isinstance(page, AnalysisPage)]
        self.study = StudySession(self, self.workspace, self.analysis_pages)
        self.galleries = self.workspace.shared(GallerySession)
        self.study.state_changed.connect(self._show_title)
        self.study.used.connect(note_recent)
        self._background = tuple(
            owner.runner
            for owner in (
                self.workspace.opener,
                self.workspace.opener.folders,
                self.workspace.study_inputs,
                self.study,
                self.galleries,
            )
        )
        self._add_status_bar()
        self._show_title()
        add_menus(self)
        self.resize(1280, 720)
        self.restoreGeometry(QByteArray.fromHex(recall(_GEOMETRY).encode()))

    @property
    def _current_tab(self) -> QTabWidget:
        tab = self.tabs.currentWidget()
        assert isinstance(tab, QTabWidget)
        return tab

    @property
    def current_page(self) -> Page:
        page = self._current_tab.currentWidget()
        assert isinstance(page, Page)
        return page

    def page(self, page_type: type[AnyPage]) -> AnyPage:
        return next(page for page in self.pages if isinstance(page, page_type))

    def show_page(self, page: Page) -> None:
        for index in range(self.tabs.count()):
            tab = self.tabs.widget(index)
            if isinstance(tab, QTabWidget) and tab.indexOf(page) >= 0:
                self.tabs.setCurrentIndex(index)
                tab.setCurrentWidget(page)

    def turn_page(self, step: int) -> None:
        self.show_page(self.pages[(self.pages.index(self.current_page) + step) % len(self.pages)])

    def cancel(self) -> None:
        """Stop the job of the page in front, or if it has none, those in the background."""
        own = self.current_page.runner
        for runner in [own] if own.busy else self._background:
            runner.cancel()

    @cached_property
    def help_window(self) -> HelpWindow:
        return HelpWindow(self)

    def show_help(self) -> None:
        self.help_window.show_page(self.current_page.help_page)

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Open files as a drop does: the page in front has the first claim."""
        gallery_pages = [page for page in self.pages if isinstance(page, GalleryPage)]
        if len(paths) == 1 and paths[0].suffix.lower() == STUDY_SUFFIX:
            self.study.open(paths[0])
        elif not any(page.take_drop(paths) for page in (self.current_page, *gallery_pages)):
            self.workspace.opener.open_paths(paths, self.offer_datasets)

    def offer_datasets(self, datasets: Sequence[Dataset]) -> None:
        if field := self.current_page.form.first_dataset_field():
            field.take(datasets)

    def focusNextPrevChild(self, forward: bool) -> bool:
        order_as_laid_out(self.tabs.tabBar(), self._current_tab.tabBar(), self.current_page)
        return super().focusNextPrevChild(forward)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_paths(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_paths(dropped_paths(event.mimeData()))

    def closeEvent(self, event: QCloseEvent) -> None:
        for page in self.pages:
            if busy := [one for one in page.findChildren(Exporter) if one.runner.busy]:
                self.show_page(page)  # where the export shows its progress and can be cancelled
                busy[0].when_done(self.close)
                event.ignore()
                return
        if not (self.study.may_discard(self.close) and all(one.may_close() for one in self.pages)):
            event.ignore()
            return
        for runner in self.findChildren(JobRunner):
            runner.shut_down()
        remember(_GEOMETRY, bytes(self.saveGeometry().data()).hex())

    def _build_tab(self, page_types: Sequence[type[Page]]) -> QTabWidget:
        tab = QTabWidget(tabBarAutoHide=True)
        for page_type in page_types:
            page = page_type(self.workspace)
            page.wants_attention.connect(lambda page=page: self.show_page(page))
            self.pages.append(page)
            tab.addTab(page, page.title)
        return tab

    def _add_status_bar(self) -> None:
        """Add a bar for jobs that belong to no page. It takes room only while one runs."""
        bar = self.statusBar()
        bar.setSizeGripEnabled(False)
        bar.setContentsMargins(10, 2, 10, 6)
        bar.hide()
        for runner in self._background:
            bar.addWidget(JobBar(runner), 1)
            runner.busy_changed.connect(
                lambda: bar.setVisible(any(one.busy for one in self._background))
            )

    def _show_title(self) -> None:
        path = self.study.path
        self.setWindowTitle(f"{path.stem}[*] – Antipode" if path else "Antipode[*]")
        self.setWindowModified(self.study.unsaved)


def add_menus(window: MainWindow) -> None:
    """Fill the menu bar, and set its shortcuts."""
    bar = window.menuBar()
    _fill_file_menu(bar.addMenu("&File"), window)
    _fill_job_menu(bar.addMenu("&Job"), window)
    _fill_view_menu(bar.addMenu("&View"), window)
    help_menu = bar.addMenu("&Help")
    _add(help_menu, "&Help on this page", window.show_help, "F1")
    _add(help_menu, "&Search the manual", lambda: window.help_window.begin_search(), "Shift+F1")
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
    datasets = menu.addMenu("Da&tasets")
    datasets.aboutToShow.connect(partial(_list_datasets, datasets, window.workspace))
    _add(menu, "&Photo settings…", partial(edit_photo_settings, window))
    menu.addSeparator()
    _add(menu, "Open &gallery…", window.galleries.browse, "Ctrl+G")
    save_gallery = _add(menu, "Sa&ve gallery as…", window.galleries.save_as)
    _add(menu, "&Close gallery", window.galleries.close)
    menu.addSeparator()
    _add(menu, "&New study", study.new, "Ctrl+N")
    _add(menu, "&Open study…", study.browse)
    save_study = _add(menu, "&Save study", study.save)
    _add(menu, "Save study &as…", study.save_as, "Ctrl+Shift+S")
    _add(menu, "&Locate the study's inputs…", window.workspace.study_inputs.locate)
    _add(
        menu, "R&eport the study…", lambda: study.report(window.current_page.shown_results.exporter)
    )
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


def _list_datasets(menu: QMenu, workspace: Workspace) -> None:
    menu.clear()
    for dataset in workspace.own_datasets or workspace.datasets:
        add_dataset_actions(menu, workspace, dataset)
        menu.addSeparator()
    if menu.isEmpty():
        menu.addAction("None is open").setEnabled(False)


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
        menu, "Save re&port…", lambda: window.current_page.shown_results.save_report(), "Ctrl+R"
    )
    menu.aboutToShow.connect(
        lambda: report.setEnabled(bool(window.current_page.shown_results.document))
    )
    menu.aboutToHide.connect(lambda: report.setEnabled(True))


def _fill_view_menu(menu: QMenu, window: MainWindow) -> None:
    tabs = window.tabs
    for index in range(tabs.count()):
        show = partial(tabs.setCurrentIndex, index)
        _add(menu, tabs.tabText(index), show, f"Ctrl+{index + 1}")
    _add(menu, "&Next page", partial(window.turn_page, 1), "Ctrl+PgDown")
    _add(menu, "&Previous page", partial(window.turn_page, -1), "Ctrl+PgUp")
    menu.addSeparator()
    terms = menu.addAction("E&xplain terms")
    terms.setCheckable(True)
    terms.setChecked(explains_terms())
    terms.toggled.connect(partial(set_explaining, window))
    menu.addSeparator()
    schemes = QActionGroup(menu)
    for scheme in SCHEMES:
        action = _add(menu, f"&{scheme} colours", partial(choose_scheme, scheme))
        action.setCheckable(True)
        action.setChecked(scheme == chosen_scheme())
        schemes.addAction(action)
