"""Loading and compiling in the background what the first result will need."""

import gc
import multiprocessing
from importlib import import_module

from PySide6.QtCore import QObject, QTimer

from engine.core.caches import fill_cache, has_kernels
from engine.core.progress import Progress
from gui.pages.section_view import PLOTTING_MODULE
from gui.widgets.jobs import JobRunner

_FIRST_PAINT_MILLISECONDS = 80


def share_first_compilation() -> None:
    """A process compiles one kernel at a time, so on the first launch a second one helps."""
    if not has_kernels():
        multiprocessing.get_context("spawn").Process(target=fill_cache, daemon=True).start()


def preload(window: QObject) -> None:
    runner = JobRunner(window)
    # Modules live for ever; setting them aside keeps later collections short.
    QTimer.singleShot(_FIRST_PAINT_MILLISECONDS, lambda: runner.start(_load, lambda _: gc.freeze()))


def _load(progress: Progress) -> None:
    warm_up = import_module("engine.app.warm_up")
    warm_up.warm_encoding(progress)
    warm_up.warm_scoring(progress)
    warm_up.warm_evaluation(progress)
    # Listing the fonts holds the GIL, so that is left to the second process.
    for child in multiprocessing.active_children():
        child.join()
    import_module(PLOTTING_MODULE)
