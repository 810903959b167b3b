"""Reading a study's inputs when they are first needed, after checking that they are the same."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from engine.app.analyses import Input
from engine.app.studies.datasets import in_place_of, unread_dataset
from engine.app.studies.locations import StaleInput, find_moves, find_stale_inputs, moved
from engine.app.studies.provenance import (
    InputRecord,
    UnreadDataset,
    members,
    outline_of,
    record_input,
)
from engine.app.studies.replay import load_sources
from engine.app.studies.study import Study
from engine.core.progress import SILENT
from engine.data.dataset import Dataset
from engine.data.source import Source
from gui.widgets.file_dialogs import choose_file, choose_folder
from gui.widgets.jobs import JobRunner
from gui.widgets.text import ask, tell

Then = Callable[[], object]
Wanted = Callable[[], Iterable[Input]]
_FILE, _FOLDER, _GO_ON = "Locate file…", "Locate folder…", "Use the changed one"


class StudyInputs(QObject):
    """Checks and reads the inputs of the open study, one request after another."""

    replaced = Signal(object, object)  # an unread dataset, and what takes its place
    relocated = Signal(object)  # new paths by old ones
    doubted = Signal(Path)  # an input is missing or has changed

    def __init__(self, window: QWidget, datasets: list[Dataset]) -> None:
        super().__init__(window)
        self._window, self._datasets = window, datasets
        self._unchecked: dict[Path, InputRecord] = {}  # plain files, such as score files
        self._waiting: dict[Then, Wanted] = {}
        self.runner = JobRunner(self)  # the window shows its progress in the status bar
        self.runner.failed.connect(self._give_up)
        self.runner.cancelled.connect(self._waiting.clear)

    def begin(self, study: Study) -> None:
        """Forget the last study's inputs, and check this one's when they are needed."""
        self.runner.cancel()
        plain = (file for one in study.records if one.kind == "file" for file in one.files)
        self._unchecked = {file.path: InputRecord((file,)) for file in plain}

    def when_read(self, wanted: Wanted, then: Then) -> None:
        """Call `then` once the inputs that `wanted` gives are ready: at once, if they are.

        It is not called if the user gives up, or if they cannot be read.
        """
        if not self._records(wanted):
            then()
            return
        self._waiting[then] = wanted
        if not self.runner.busy:
            self._serve()

    def locate(self) -> None:
        """Ask where each moved input is now, and check it there. No dataset is read."""

        def ask_again(stale_inputs: list[StaleInput]) -> None:
            if self._ask_about(stale_inputs) == "moved":
                self.locate()
            else:
                if not stale_inputs:
                    tell(
                        self._window,
                        "No input that the study has yet to read is missing or changed.",
                    )
                self._serve()

        if not self.runner.busy:
            self.runner.start(partial(find_stale_inputs, self._unread_part()), ask_again)

    def _records(self, wanted: Wanted) -> tuple[InputRecord, ...]:
        needed = members(*wanted())
        files = (self._unchecked[one] for one in self._unchecked if one in needed)
        return *(one.record for one in needed if isinstance(one, UnreadDataset)), *files

    def _serve(self) -> None:
        """Let go on whoever has their inputs, and check those of the first who has not."""
        for then, wanted in list(self._waiting.items()):
            if not self._records(wanted):
                del self._waiting[then]
                then()
        if self._waiting and not self.runner.busy:
            part = Study(self._records(next(iter(self._waiting.values()))))
            self.runner.start(partial(find_stale_inputs, part), partial(self._resolve, part))

    def _resolve(self, part: Study, stale_inputs: list[StaleInput]) -> None:
        match self._ask_about(stale_inputs):
            case "given up":
                self._waiting.clear()
            case "moved":
                self._serve()
            case "accepted":
                sources = [source for record in part.datasets for source in record.sources]
                self.runner.start(partial(load_sources, sources), partial(self._take, part))

    def _ask_about(
        self, stale_inputs: list[StaleInput]
    ) -> Literal["given up", "moved", "accepted"]:
        """Ask about each, until one has moved: then all must be checked anew."""
        for stale in stale_inputs:
            self.doubted.emit(stale.path)
            place = _ask_location(self._window, stale)
            if place is None:
                return "given up"
            if place != stale.path or stale.missing:
                self._relocate(stale.path, place)
                return "moved"
        return "accepted"

    def _relocate(self, old: Path, new: Path) -> None:
        moves = find_moves(self._unread_part(), old, new)
        files = [moved(one, moves) for one in self._unchecked.values()]
        self._unchecked = {one.files[0].path: one for one in files}
        for dataset in self._unread():
            record = moved(record_input(dataset, SILENT), moves)
            self.replaced.emit(dataset, unread_dataset(record, outline_of(dataset)))
        self.relocated.emit(moves)

    def _take(self, part: Study, loaded: Mapping[Source, Dataset]) -> None:
        self._unchecked = {
            path: one for path, one in self._unchecked.items() if one not in part.datasets
        }
        for dataset in self._unread():
            if dataset.source and dataset.source in loaded:
                self.replaced.emit(dataset, in_place_of(dataset.source, loaded[dataset.source]))
        self._serve()

    def _unread(self) -> list[UnreadDataset]:
        return [one for one in self._datasets if isinstance(one, UnreadDataset)]

    def _unread_part(self) -> Study:
        return Study((*(one.record for one in self._unread()), *self._unchecked.values()))

    def _give_up(self, message: str) -> None:
        self._waiting.clear()
        tell(self._window, message)


def _ask_location(parent: QWidget, stale: StaleInput) -> Path | None:
    """The input's new place; its old one if the user takes it as it is; None to give up."""
    question = f"{stale}\n\nThe saved results stay, but cannot be repeated without it."
    while answer := ask(parent, question, _FILE, _FOLDER, *([] if stale.missing else [_GO_ON])):
        if answer == _GO_ON:
            return stale.path
        choose = choose_file if answer == _FILE else choose_folder
        if path := choose(parent, f"Locate {stale.path.name}"):
            return path
    return None
