"""Drives the real window with mouse clicks."""

import time
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest

from engine.gallery.gallery import Gallery
from engine.reporting.document import Document
from engine.self_test.expectations import expect
from engine.studies.study import STUDY_SUFFIX
from gui.jobs import JobRunner
from gui.main_window import MainWindow
from gui.pages.page import Page
from gui.verification.probe_page import ProbePage
from gui.widgets import turns

_PATIENCE_SECONDS = 600
_PASSPHRASE = "only for the self-test"


class Driver:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._problems: list[str] = []
        for runner in window.findChildren(JobRunner):
            runner.failed.connect(lambda message, _: self._problems.append(message))

    def wait(self) -> None:
        """Until no job runs and everything is drawn."""
        deadline, calm = time.monotonic() + _PATIENCE_SECONDS, 0
        while calm < 3:
            expect(time.monotonic() < deadline, "a job did not end")
            # An event loop of its own, unlike QTest.qWait, leaves the interpreter to the workers.
            loop = QEventLoop()
            QTimer.singleShot(15, loop.quit)
            loop.exec()
            busy = any(runner.busy for runner in self._window.findChildren(JobRunner))
            calm = 0 if busy or not turns.idle() else calm + 1
        problems, self._problems = self._problems, []
        expect(not problems, " ".join(problems))

    def try_sample(self, page: Page) -> str:
        self._window.show_page(page)
        page.results.clear()
        QTest.mouseClick(page.results.sample_button, Qt.MouseButton.LeftButton)
        self.wait()
        tabs = page.results.section_tabs
        for index in range(tabs.count()):
            tabs.setCurrentIndex(index)
            self.wait()
            expect(
                all(plot.canvas.drawing for plot in page.results.section.plots), "a plot is blank"
            )
        tabs.setCurrentIndex(0)
        first = next(iter(self.document(page).headlines), None)
        return f"{first.label}: {first.value}" if first else self.document(page).title

    def document(self, page: Page) -> Document:
        expect(page.results.document is not None, "no result was shown")
        assert page.results.document is not None
        return page.results.document

    def reopen_gallery(self, folder: Path) -> str:
        page, session = self._window.page(ProbePage), self._window.galleries
        self.try_sample(page)
        before = self.document(page).headlines
        path = folder / "synthetic.gallery"
        session.gallery.save_as(path, _PASSPHRASE)
        session.show_sample(Gallery.open(path, _PASSPHRASE))
        QTest.mouseClick(page.primary_button, Qt.MouseButton.LeftButton)
        self.wait()
        expect(self.document(page).headlines == before, "the reopened gallery scores differently")
        return "the same score and decision"

    def reopen_study(self, folder: Path) -> str:
        study, pages = self._window.study, self._window.analysis_pages
        before = [self.document(page).headlines for page in pages]
        study.path = folder / f"synthetic{STUDY_SUFFIX}"
        study.save()
        self.wait()
        study.open(study.path)
        self.wait()
        expect(not any(page.finding for page in pages), "the study did not open")
        expect([self.document(page).headlines for page in pages] == before, "results were lost")
        return f"{len(pages)} results"
