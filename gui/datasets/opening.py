"""From chosen or dropped paths to datasets in the workspace."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from engine.datasets.dataset import Dataset
from engine.datasets.source import Source
from engine.studies.analysis import deferred
from gui.jobs import JobRunner
from gui.widgets.file_dialogs import choose_files, choose_folder
from gui.widgets.text import tell

if TYPE_CHECKING:
    from gui.workspace import Workspace

Then = Callable[[list[Dataset]], object]
_load_dataset = deferred("engine.datasets.loading:load_dataset")


class DatasetOpener(QObject):
    """Each method ends by calling `then` with the datasets that were opened, if any were."""

    opened = Signal(Path)  # for the list of recent files

    def __init__(self, workspace: Workspace, window: QWidget) -> None:
        super().__init__(window)
        self._workspace, self._window = workspace, window
        self.runner = JobRunner(self)  # the window shows its progress in the status bar
        self.runner.failed.connect(lambda message, _: tell(window, message))

    def browse_files(self, then: Then) -> None:
        self.open_paths(choose_files(self._window, "Open data"), then)

    def browse_folder(self, then: Then) -> None:
        if folder := choose_folder(self._window, "Open a folder"):
            self.open_paths([folder], then)

    def open_paths(self, paths: Sequence[Path], then: Then) -> None:
        def finish(datasets: list[Dataset]) -> None:
            then([self._workspace.add(dataset) for dataset in datasets])
            for path in paths:
                self.opened.emit(path)

        if paths:
            self.runner.start(
                lambda progress: [_load_dataset(Source(path), progress) for path in paths], finish
            )

    def show_details(self, dataset: Dataset) -> None:
        """What was read and how, with ways to correct it, add labels, save or close it."""
        tell(self._window, dataset.title)
