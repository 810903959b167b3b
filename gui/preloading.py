"""Once the window is up, load in the background what the first result will need."""

import gc
from importlib import import_module

from PySide6.QtCore import QObject

from engine.progress import Progress
from gui.jobs import JobRunner


def preload(parent: QObject) -> None:
    # Modules live for ever; setting them aside keeps later collections short.
    JobRunner(parent).start(_load, lambda _: gc.freeze())


def _load(progress: Progress) -> None:
    import_module("engine.reporting.chart_export")
