"""Runs every check, prints a line for each, and exits with 1 if any failed."""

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

from PySide6.QtCore import QSettings

from engine.cli.photo_options import add_photo_options, read_photo_settings
from engine.self_test.expectations import expect
from engine.self_test.inputs import check_input_formats
from engine.self_test.libraries import check_large_set, check_photos
from engine.self_test.outputs import check_data_exports, check_document_exports
from gui.application import has_screen, leave, open_window, start_application
from gui.main_window import MainWindow
from gui.self_test.driver import Driver
from gui.verification.evaluation_page import EvaluationPage

Check = Callable[[], str]


def run_self_test(arguments: Sequence[str]) -> NoReturn:
    parser = ArgumentParser("antipode --self-test", description="Check this installation.")
    parser.add_argument("--photos", type=Path, metavar="FOLDER", help="Also embed these photos.")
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

    driver = Driver(window)
    for page in window.pages:
        yield page.title, partial(driver.try_sample, page)
    yield "Help", partial(_check_help, window)
    yield "Gallery file", partial(driver.reopen_gallery, folder())
    yield "Study file", partial(driver.reopen_study, folder())
    yield "Input formats", partial(check_input_formats, folder())
    yield "Plots, tables and reports", export_document
    yield "Datasets and scores", partial(check_data_exports, folder())
    yield "A large set", check_large_set
    if options.photos:
        yield "Photos", lambda: check_photos(options.photos, read_photo_settings(options))


def _check_help(window: MainWindow) -> str:
    window.show_help()
    expect(window.help_window.view.toPlainText(), "the help page is empty")
    window.help_window.close()
    return f"{window.help_window.contents.count()} pages"


def _passes(name: str, check: Check, faults: list[BaseException]) -> bool:
    """`faults` collects what is raised in Qt's slots, where it reaches no caller."""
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
