"""The window: three tabs of pages around one workspace."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QByteArray
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QTabWidget

from engine.app.studies.study import STUDY_SUFFIX
from engine.data.dataset import Dataset
from gui.gallery.gallery_page import GalleryPage
from gui.gallery.session import GallerySession
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.pages.page import Page
from gui.shell.help import HelpWindow
from gui.shell.menus import add_menus
from gui.shell.studies import StudySession
from gui.widgets.file_dialogs import dropped_paths
from gui.widgets.job_bar import JobBar
from gui.widgets.jobs import JobRunner
from gui.widgets.preferences import recall, remember
from gui.widgets.recent_files import note_recent, screen_old_entries
from gui.widgets.tab_order import order_as_laid_out

AnyPage = TypeVar("AnyPage", bound=Page)
_GEOMETRY = "geometry"


class MainWindow(QMainWindow):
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
        self.analysis_pages = [page for page in self.pages if isinstance(page, AnalysisPage)]
        self.study = StudySession(self, self.workspace, self.analysis_pages)
        self.galleries = self.workspace.shared(GallerySession)
        self.study.state_changed.connect(self._show_title)
        self.study.used.connect(note_recent)
        self._background = (self.workspace.opener.runner, self.study.runner, self.galleries.runner)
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
        for runner in (self.current_page.runner, *self._background):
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
        if page := next((one for one in self.pages if one.results.exporter.runner.busy), None):
            self.show_page(page)  # where the export shows its progress and can be cancelled
            page.results.exporter.when_done(self.close)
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
        """It shows jobs that belong to no page, and takes room only while one runs."""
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
