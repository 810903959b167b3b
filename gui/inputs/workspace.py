"""The open datasets, which all pages share, and opening them from chosen or dropped paths."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary, WeakSet

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QInputDialog, QWidget

from engine.app.studies.datasets import renamed
from engine.core.deferred import deferred
from engine.core.errors import InputError
from engine.data.dataset import Dataset, Extractor, fingerprints
from engine.data.photo_settings import PhotoSettings
from engine.data.sample import sample_dataset
from engine.data.source import Source
from engine.readers.preview import Preview
from gui.inputs.folder_queue import FolderQueue
from gui.inputs.photo_options import ask_how_to_read
from gui.inputs.preview_dialog import PreviewDialog
from gui.inputs.study_inputs import StudyInputs
from gui.widgets.file_dialogs import choose_files, choose_folder
from gui.widgets.jobs import JobRunner
from gui.widgets.recent_files import forget_recent, note_dataset
from gui.widgets.text import tell

Shared = TypeVar("Shared")
Then = Callable[[list[Dataset]], object]
_group_paths = deferred("engine.readers.previewing:group_paths")
_open_or_preview = deferred("engine.readers.previewing:open_or_preview")


class Workspace(QObject):
    """What all pages share: the open datasets, and objects such as the open gallery."""

    datasets_changed = Signal()
    dataset_replaced = Signal(object, object)  # old and new, after `datasets_changed`
    dataset_swapped = Signal(object, object)  # the same data, now read or renamed
    own_data_opened = Signal()  # the samples have just been put away
    encoder_chosen = Signal(object, object)  # EncoderSettings to enroll with, and the fitting set

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.datasets: list[Dataset] = []
        self.opener = DatasetOpener(self, window)
        self.study_inputs = StudyInputs(window, self.datasets)
        self.study_inputs.replaced.connect(self._swap)
        self.window = window
        self._successors: WeakKeyDictionary[Dataset, Dataset] = WeakKeyDictionary()
        self.unlisted: WeakSet[Dataset] = WeakSet()  # offered only where they are chosen
        self.gallery_extractor: Callable[[], Extractor | None] = lambda: None
        self._shared: dict[Any, object] = {}

    @property
    def own_datasets(self) -> list[Dataset]:
        """The open datasets that are neither built-in samples nor unlisted."""
        return [one for one in self.datasets if not (one.is_sample or one in self.unlisted)]

    def add(self, dataset: Dataset, replacing: Dataset | None = None) -> Dataset:
        """Offer a dataset on every page. Pages that had chosen `replacing` now have this one.

        The user's own data puts the samples away.
        """
        if (current := self.current(dataset)) is not None:
            dataset = current
        else:
            staying = [one for one in self.datasets if dataset.is_sample or not one.is_sample]
            self.datasets[:] = [*staying, dataset]
            self.datasets_changed.emit()
            if not dataset.is_sample:
                self.own_data_opened.emit()
        if replacing is not None and replacing is not dataset:
            self.dataset_replaced.emit(self.current(replacing), dataset)
            self.close(replacing)
        return dataset

    def close(self, dataset: Dataset) -> None:
        """Take a dataset off every page. Results that were computed from it stay."""
        if (current := self.current(dataset)) is not None:
            self.datasets.remove(current)
            self.datasets_changed.emit()

    def unlist(self, dataset: Dataset) -> None:
        """Offer a dataset only on the pages that have chosen it."""
        self.unlisted.add(dataset)
        self.datasets_changed.emit()

    def reopen(self, datasets: Iterable[Dataset]) -> None:
        """Offer these datasets in place of all that are open."""
        self.datasets[:] = datasets
        self.datasets_changed.emit()

    def rename(self, dataset: Dataset) -> None:
        """Ask for a dataset's new name."""
        question = "Results keep the old name until they are run again.\n\nNew name:"
        typed, confirmed = QInputDialog.getText(
            self.window, "Rename dataset", question, text=dataset.title
        )
        title = " ".join(typed.split())
        # It may have been read while the question was open.
        current = self.current(dataset)
        if not confirmed or current is None or title in ("", current.title):
            return
        if any(one.title == title for one in self.datasets):
            tell(self.window, f"Another open dataset is called “{title}”. Choose another name.")
        else:
            self._swap(current, renamed(current, title))

    def follow_photos(self, dataset: Dataset, located: Dataset) -> None:
        """Take the same dataset with its photos in their new place. That outdates no result."""
        if dataset in self.datasets:
            self._swap(dataset, located)
            old = dataset.photo_folder
            self.study_inputs.relocated.emit({old: located.photo_folder} if old else {})

    def current(self, dataset: Dataset) -> Dataset | None:
        """The open dataset that this one has become by reading or renaming, if there is one."""
        while dataset not in self.datasets and dataset in self._successors:
            dataset = self._successors[dataset]
        return dataset if dataset in self.datasets else None

    def _swap(self, old: Dataset, new: Dataset) -> None:
        self.datasets[self.datasets.index(old)] = new
        self._successors[old] = new
        self.dataset_swapped.emit(old, new)

    def sample(self, name: str) -> Dataset:
        """Open a built-in sample, which takes milliseconds."""
        return self.add(sample_dataset(name))

    def shared(self, make: Callable[[Workspace], Shared]) -> Shared:
        """The one instance of a class that several pages use, made at the first request."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return cast(Shared, self._shared[make])


@dataclass
class _Batch:
    """Paths that were chosen together. Their sources open one after another."""

    paths: Sequence[Path]
    then: Then
    waiting: deque[Source] = field(default_factory=deque)
    reading: Source | None = None
    folders: list[Source] = field(default_factory=list)  # of photos, with their questions answered
    opened: list[Dataset] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class DatasetOpener(QObject):
    """Opens files and folders into the workspace, one request after another.

    Folders of photos only ask their questions in turn, and are then left to the `FolderQueue`.
    Each method ends by calling `then` with the datasets that were opened, if any were.
    """

    handed_over = Signal(object)  # the datasets that a request opened, which may be none

    def __init__(self, workspace: Workspace, window: QWidget) -> None:
        super().__init__(window)
        self._workspace, self._window = workspace, window
        self._batch: _Batch | None = None
        self._handing_over = False
        self._queued: deque[Callable[[], None]] = deque()
        self._opened_as: WeakKeyDictionary[Dataset, Path] = WeakKeyDictionary()
        self.runner = JobRunner(self)  # the window shows its progress in the status bar
        self.runner.failed.connect(self._on_failed)
        self.runner.cancelled.connect(self._on_cancelled)
        self.folders = FolderQueue(self)
        self.folders.read.connect(workspace.add)
        self.folders.emptied.connect(self._report_folders)

    @property
    def opening(self) -> bool:
        return self._batch is not None or self._handing_over

    def browse_files(self, then: Then) -> None:
        self.open_paths(choose_files(self._window, "Open data, and its labels if any"), then)

    def browse_folder(self, then: Then) -> None:
        if folder := choose_folder(self._window, "Open a folder"):
            self.open_paths([folder], then)

    def open_paths(self, paths: Sequence[Path], then: Then) -> None:
        def begin() -> None:
            batch = self._batch = _Batch(paths, then)
            self.runner.start(partial(_group_paths, paths), partial(self._open_all, batch))

        if paths:
            self._queue(begin)

    def keep_private(self, dataset: Dataset) -> None:
        """Keep a dataset out of the recent files."""
        if path := self._opened_as.pop(dataset, None):
            forget_recent(path)

    def _queue(self, begin: Callable[[], None]) -> None:
        """Let a request wait its turn."""
        self._queued.append(begin)
        self._begin_next()

    def _begin_next(self) -> None:
        if self._queued and not self.runner.busy and self._batch is None:
            self._queued.popleft()()

    def _open_all(self, batch: _Batch, sources: list[Source]) -> None:
        batch.waiting.extend(sources)
        self._open_next(batch)

    def _open_next(self, batch: _Batch, question: InputError | None = None) -> None:
        while batch.waiting:
            source = batch.reading = self._with_photo_settings(batch.waiting.popleft(), question)
            question = None
            if source and source.photos and source.paths[0].is_dir():
                batch.folders.append(source)
            elif source:
                self.runner.start(partial(_open_or_preview, source), partial(self._take, batch))
                return
        self._end_batch()
        self._begin_next()

    def _with_photo_settings(self, source: Source, question: InputError | None) -> Source | None:
        if source.photos is None:
            return source
        # A few loose photos say too little about a model, so they follow what is open.
        followed = () if source.paths[0].is_dir() else self._workspace.datasets
        like = fingerprints(
            self._workspace.gallery_extractor(), *(one.extractor for one in followed)
        )
        return ask_how_to_read(self._window, replace(source, like=like), question)

    def _take(self, batch: _Batch, result: Dataset | Preview) -> None:
        dataset = self._confirm(result) if isinstance(result, Preview) else result
        if dataset is not None:
            batch.opened.append(dataset)
        self._open_next(batch)

    def _on_failed(self, message: str, setting: str) -> None:
        if self._batch is None:
            tell(self._window, message)
            self._begin_next()
        elif (
            self._batch.reading
            and self._batch.reading.photos
            and setting in PhotoSettings.declared()
        ):
            self._batch.waiting.appendleft(self._batch.reading)
            self._open_next(self._batch, InputError(message, setting))
        else:
            self._batch.problems.append(message)
            self._open_next(self._batch)

    def _on_cancelled(self) -> None:
        self._queued.clear()
        if self._batch:
            self._batch.folders.clear()
        self._end_batch()

    def _end_batch(self) -> None:
        """Hand over what has been opened, also if the rest was cancelled."""
        batch, self._batch = self._batch, None
        if batch is None:
            return
        for dataset in batch.opened:
            self._workspace.add(dataset)
        if batch.folders:
            self.folders.add(batch.folders, partial(self._hand_over, batch))
            self.handed_over.emit([])
        else:
            self._hand_over(batch)
        if batch.problems:
            tell(self._window, "\n\n".join(batch.problems))

    def _hand_over(self, batch: _Batch, folders: Sequence[Dataset] = ()) -> None:
        # While the last folder was read, the others may have been renamed or closed.
        current = map(self._workspace.current, (*batch.opened, *folders))
        opened = [one for one in current if one is not None]
        for dataset in opened:
            if path := _chosen_path(dataset, batch.paths):
                self._opened_as[dataset] = path
        if opened:
            self._handing_over = True
            try:
                batch.then(opened)
            finally:
                self._handing_over = False
        for dataset in filter(self._opened_as.__contains__, opened):
            note_dataset(dataset, self._opened_as[dataset])
        self.handed_over.emit(opened)

    def _report_folders(self, problems: list[str], previews: list[Preview]) -> None:
        for dataset in map(self._confirm, previews):
            if dataset is not None:
                self._workspace.add(dataset)
        if problems:
            tell(self._window, "\n\n".join(problems))

    def _confirm(self, preview: Preview) -> Dataset | None:
        dialog = PreviewDialog(self._window, preview)
        dialog.exec()
        dialog.deleteLater()
        return dialog.dataset

    def correct(self, dataset: Dataset) -> None:
        """Let the user change how a dataset is read, or add labels to it."""
        corrected = self._confirm(Preview(dataset.source)) if dataset.source else None
        if corrected is not None:
            if path := self._opened_as.get(dataset):
                self._opened_as[corrected] = path
            self.handed_over.emit([self._workspace.add(corrected, replacing=dataset)])


def _chosen_path(dataset: Dataset, chosen: Sequence[Path]) -> Path | None:
    """The one path that opens the dataset again. Loose files have none."""
    own, *others = dataset.source.paths if dataset.source else [Path()]
    holders = [path for path in chosen if own.is_relative_to(path.absolute())]
    return None if others else max(holders, default=None)
