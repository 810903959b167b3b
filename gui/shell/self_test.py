"""`antipode --self-test`: drives the real window, and prints a line for each check."""

import os
import sys
import time
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NoReturn

from PySide6.QtCore import QBuffer, QEventLoop, QSettings, Qt, QTimer
from PySide6.QtTest import QTest

from engine.app.cli.options import add_photo_options, read_photo_settings
from engine.app.self_test import (
    check_data_exports,
    check_document_exports,
    check_input_formats,
    check_large_set,
    check_photos,
    expect,
)
from engine.app.studies.study import STUDY_SUFFIX
from engine.core.files import replacing
from engine.documents.document import Document
from engine.gallery.gallery import Gallery
from gui.gallery.matching_pages import ProbePage
from gui.pages.page import Page
from gui.shell.application import has_screen, leave, open_window, start_application
from gui.shell.main_window import MainWindow
from gui.verification.evaluation_page import EvaluationPage
from gui.widgets import turns
from gui.widgets.jobs import JobRunner

_PATIENCE_SECONDS = 600
_PASSPHRASE = "only for the self-test"
Check = Callable[[], str]


class Driver:
    """Uses a window as a user would, and fails if one of its jobs does."""

    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._problems: list[str] = []
        for runner in window.findChildren(JobRunner):
            runner.failed.connect(lambda message, _: self._problems.append(message))

    def wait(self) -> None:
        """Wait until no job runs and everything is drawn."""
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
                all(plot.canvas.viewport for plot in page.results.section.plots), "a plot is blank"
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


def run_self_test(arguments: Sequence[str]) -> NoReturn:
    """Run every check, and end the process with a status that says whether all passed."""
    parser = ArgumentParser("antipode --self-test", description="Check this installation.")
    parser.add_argument("--photos", type=Path, metavar="FOLDER", help="Also embed these photos.")
    parser.add_argument(
        "--screenshots", type=Path, metavar="FOLDER", help="Save a picture of each page there."
    )
    add_photo_options(parser)
    options = parser.parse_args(arguments)
    if not has_screen():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    faults: list[BaseException] = []
    sys.excepthook = lambda _, error, __: faults.append(error)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # The user's own preferences are neither read nor changed.
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        print(f"Qt platform: {start_application().platformName()}")
        window = open_window()
        passed = [_passes(*check, faults) for check in _checks(window, options, scratch)]
    print(f"self-test: {sum(passed)} passed, {len(passed) - sum(passed)} failed")
    leave(0 if all(passed) else 1)


def _checks(window: MainWindow, options: Namespace, scratch: str) -> Iterator[tuple[str, Check]]:
    def folder() -> Path:
        return Path(mkdtemp(dir=scratch))

    def export_document() -> str:
        return check_document_exports(driver.document(window.page(EvaluationPage)), folder())

    def try_page(page: Page) -> str:
        found = driver.try_sample(page)
        if options.screenshots:
            driver.wait()
            _save_picture(window, options.screenshots / f"{page.title}.png")
        return found

    driver = Driver(window)
    for page in window.pages:
        yield page.title, partial(try_page, page)
    yield "Help", partial(_check_help, window)
    yield "Gallery file", partial(driver.reopen_gallery, folder())
    yield "Study file", partial(driver.reopen_study, folder())
    yield "Input formats", partial(check_input_formats, folder())
    yield "Plots, tables and reports", export_document
    yield "Datasets and scores", partial(check_data_exports, folder())
    yield "A large set", check_large_set
    if options.photos:
        yield "Photos", lambda: check_photos(options.photos, read_photo_settings(options))


def _save_picture(window: MainWindow, path: Path) -> None:
    picture = QBuffer()
    window.grab().save(picture, "PNG")
    with replacing(path) as stream:
        stream.write(picture.data().data())


def _check_help(window: MainWindow) -> str:
    window.show_help()
    expect(window.help_window.view.toPlainText(), "the help page is empty")
    window.help_window.close()
    return f"{window.help_window.contents.count()} pages"


def _passes(name: str, check: Check, faults: list[BaseException]) -> bool:
    """Run one check and print its line. `faults` collects what is raised in Qt's slots."""
    started, detail = time.monotonic(), ""
    try:
        detail = check()
    except Exception as error:
        faults.append(error)
    passed = not faults
    print(f"{'ok' if passed else 'FAILED':6} {name} ({time.monotonic() - started:.1f} s): {detail}")
    while faults:
        traceback.print_exception(faults.pop(), file=sys.stdout)
    sys.stdout.flush()
    return passed
