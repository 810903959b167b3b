"""Once the window is up, load and compile in the background what the first result will need."""

import gc
import multiprocessing
from importlib import import_module

from PySide6.QtCore import QObject

from engine.caches import compile_scoring, has_kernels
from engine.progress import Progress
from gui.jobs import JobRunner


def preload(parent: QObject) -> None:
    # Modules live for ever; setting them aside keeps later collections short.
    JobRunner(parent).start(_load, lambda _: gc.freeze())


def _load(progress: Progress) -> None:
    helper = multiprocessing.get_context("spawn").Process(target=compile_scoring, daemon=True)
    if not has_kernels():
        # A process compiles one kernel at a time. A second one halves the first launch's wait.
        helper.start()
    warm_up = import_module("engine.warm_up")
    warm_up.warm_encoding(progress)
    import_module("engine.reporting.chart_export")
    warm_up.warm_evaluation(progress)
    warm_up.warm_scoring(progress)
    if helper.pid is not None:
        helper.join()
