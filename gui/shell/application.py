"""Starting and ending the window program: its pages, and what loads in the background."""

import gc
import multiprocessing
import os
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import TracebackType
from typing import NoReturn

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from engine import __version__
from engine.app.cli.program import BAD_INPUT
from engine.core.caches import has_kernels
from engine.core.deferred import deferred
from engine.core.errors import explain, log_fault
from engine.core.progress import Progress
from gui.capacity.calculator_page import CalculatorPage
from gui.capacity.capacity_page import CapacityPage
from gui.capacity.curate_page import CuratePage
from gui.gallery.enroll_page import EnrollPage
from gui.gallery.matching_pages import ProbePage, SearchPage
from gui.pages.page import Page
from gui.privacy.privacy_page import PrivacyPage
from gui.privacy.tradeoff_page import TradeoffPage
from gui.shell.main_window import MainWindow
from gui.verification.evaluation_page import EvaluationPage
from gui.verification.identification_page import IdentificationPage
from gui.verification.scores_page import ScoresPage
from gui.verification.sweep_page import SweepPage
from gui.verification.templates_page import TemplatesPage
from gui.widgets import turns
from gui.widgets.jobs import JobRunner
from gui.widgets.results import PLOTTING_MODULE
from gui.widgets.text import tell
from gui.widgets.theme import apply_scheme, chosen_scheme
from resources import RESOURCES

TABS: Mapping[str, Sequence[type[Page]]] = {
    "Enrollment": (EnrollPage, PrivacyPage, TradeoffPage),
    "Verification": (
        ProbePage,
        SearchPage,
        EvaluationPage,
        IdentificationPage,
        SweepPage,
        TemplatesPage,
        ScoresPage,
    ),
    "Capacity": (CapacityPage, CuratePage, CalculatorPage),
}
_COLLECT_MILLISECONDS = 50  # compiling makes so many objects that a longer wait would stall
_NO_SCREEN = "There is no display for the window. “antipode --help” lists the commands."
# Windows waits in whole milliseconds, so with less a waiting thread would spin.
_SWITCH_SECONDS = 0.001 if sys.platform == "win32" else 0.0005
_FIRST_PAINT_MILLISECONDS = 80
_LATER_WARM_UPS = ("evaluation", "privacy", "capacity")


def run_window(paths: Sequence[Path]) -> NoReturn:
    """Open the window with these files, and end the process when it closes."""
    if not has_screen():
        print(f"antipode: {_NO_SCREEN}", file=sys.stderr)
        leave(BAD_INPUT)
    application = start_application()
    sys.excepthook = _report_fault
    window = open_window()
    if paths:
        window.open_paths(paths)
    leave(application.exec())


def has_screen() -> bool:
    """Whether there is a display. Without one, Qt would abort the process."""
    names = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
    return sys.platform != "linux" or any(map(os.environ.get, names))


def start_application() -> QApplication:
    """Create Qt's application, and leave all garbage collection to its thread."""
    # Workers must never collect Qt objects, so a timer on this thread does all collecting.
    gc.disable()
    # A worker in pure Python then hands the interpreter back before the window feels slow.
    sys.setswitchinterval(_SWITCH_SECONDS)
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Antipode")
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("antipode")  # by which Linux desktops find its menu entry
    application.setWindowIcon(QIcon(str(RESOURCES / "icon.png")))
    application.setStyle("Fusion")
    application.styleHints().colorSchemeChanged.connect(lambda: apply_scheme(chosen_scheme()))
    collector = QTimer(application, interval=_COLLECT_MILLISECONDS)
    collector.timeout.connect(_collect_garbage)
    collector.start()
    return application


def open_window() -> MainWindow:
    """Show a new window, and start loading what its first result will need."""
    share_first_compilation()
    window = MainWindow(TABS)
    # Styled afterwards: under a style sheet, building takes twice as long.
    apply_scheme(chosen_scheme())
    window.show()
    preload(window)
    return window


def leave(status: int) -> NoReturn:
    """End now. Writes have ended with the window; abandoned computations are not waited for."""
    sys.stdout.flush()
    os._exit(status)


def _collect_garbage() -> None:
    """Collect as the interpreter would, but put off a full collection while a job runs."""
    counts, limits = gc.get_count(), gc.get_threshold()
    if counts[2] > limits[2] and not _any_job_runs():
        gc.collect()
    elif counts[0] > limits[0]:
        gc.collect(1 if counts[1] > limits[1] else 0)


def _any_job_runs() -> bool:
    windows = QApplication.topLevelWidgets()
    runners = (runner for window in windows for runner in window.findChildren(JobRunner))
    return not turns.idle() or any(runner.busy for runner in runners)


def _report_fault(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
    if isinstance(error, KeyboardInterrupt):
        QApplication.closeAllWindows()
    else:
        tell(QApplication.activeWindow(), explain(error) or log_fault(error))


def share_first_compilation() -> None:
    """On the first launch, start a second process: each compiles one kernel at a time."""
    if not has_kernels():
        fill_cache = deferred("engine.app.warm_up:fill_cache")
        multiprocessing.get_context("spawn").Process(target=fill_cache, daemon=True).start()


def preload(window: QObject) -> None:
    """Compile kernels and import libraries in the background, once the window is painted."""
    runner, timer = JobRunner(window), QTimer(window, interval=_FIRST_PAINT_MILLISECONDS)
    stages = [_load, *(deferred(f"engine.app.warm_up:warm_{one}") for one in _LATER_WARM_UPS)]

    def start_next() -> None:
        # The first stage is what a first job needs. The others would only slow that down.
        if stages[0] is _load or not _any_job_runs():
            # Modules live for ever; setting them aside keeps later collections short.
            runner.start(stages.pop(0), lambda _: gc.freeze())
        if not stages:
            timer.stop()

    timer.timeout.connect(start_next)
    timer.start()


def _load(progress: Progress) -> None:
    from engine.app import warm_up

    warm_up.warm_encoding(progress)
    warm_up.warm_scoring(progress)
    # Listing the fonts holds the GIL, so that is left to the second process.
    for child in multiprocessing.active_children():
        child.join()
    import_module(PLOTTING_MODULE)
