"""What an open dataset holds, with ways to correct how it was read, save it or close it."""

from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTabBar, QVBoxLayout, QWidget

from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.photo_files import with_photos_in
from engine.data.saving import save_dataset
from engine.documents.document import Document, Note
from engine.readers.inspection import inspect_dataset, present_inspection
from gui.inputs.workspace import Workspace
from gui.widgets.file_dialogs import choose_destination, choose_folder
from gui.widgets.jobs import JobBar, JobRunner
from gui.widgets.results import ResultView
from gui.widgets.text import tell, without_mnemonic

_inspected: WeakKeyDictionary[Dataset, Document] = WeakKeyDictionary()


class DatasetOverview(QWidget):
    """Shows the inspection of one dataset, with a tab for each if there are several."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._datasets: Sequence[Dataset] = ()
        self.dataset: Dataset | None = None
        self.runner = JobRunner(self)
        self.runner.failed.connect(lambda message, _: tell(self, message))
        self.tabs = QTabBar(expanding=False, drawBase=False, elideMode=Qt.TextElideMode.ElideMiddle)
        self.tabs.setAccessibleName("Datasets")
        self.tabs.currentChanged.connect(lambda place: self._show(self._datasets[place]))
        self.results = ResultView("", "", lambda: None)
        add = self.results.add_button
        self._locating = add("Locate photos…", self._locate, "Choose the folder of its photos.")
        self._correcting = add(
            "Columns and labels…", self._correct, "Add a labels file, or change a column's role."
        )
        add("Save as .npz…", self._save, "The embeddings and their labels, which open at once.")
        add("Close dataset", self._close, "Its files stay as they are.")
        bar = JobBar(self.runner, patience=0.3)
        bar.setContentsMargins(12, 0, 12, 6)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.tabs)
        layout.addWidget(self.results, 1)
        layout.addWidget(bar)

    def show_datasets(self, datasets: Sequence[Dataset], front: Dataset | None = None) -> None:
        """Offer these, and show `front`, or else the one that is shown already, or the first."""
        self._datasets = datasets
        shown = next((one for one in (front, self.dataset, *datasets) if one in datasets), None)
        with QSignalBlocker(self.tabs):
            while self.tabs.count():
                self.tabs.removeTab(0)
            for dataset in datasets:
                place = self.tabs.addTab(without_mnemonic(dataset.title))
                if dataset is shown:
                    self.tabs.setCurrentIndex(place)
        self.tabs.setVisible(len(datasets) > 1)
        self._show(shown)

    def _show(self, dataset: Dataset | None) -> None:
        if dataset is self.dataset:
            return
        self.dataset = dataset
        self.runner.cancel()
        if dataset is None:
            self.results.clear()
        elif dataset in _inspected:
            self._take(dataset, _inspected[dataset])
        else:
            notes = tuple(Note(text, warning=True) for text in dataset.warnings)
            self._take(dataset, Document(dataset.title, notes=notes), complete=False)
            self.runner.start(partial(_inspect, dataset), partial(self._take, dataset))

    def _take(self, dataset: Dataset, document: Document, complete: bool = True) -> None:
        if complete:
            _inspected[dataset] = document
        lead = replace(document, notes=(*map(Note, document.findings), *document.notes))
        self.results.show_document(lead, {"data": dataset}, partial=not complete)
        source, faces = (
            dataset.source,
            document.photos or any(one.faces for one in document.sections),
        )
        self._correcting.setEnabled(bool(source and source.path))
        from_file = bool(source and source.path and not source.photos)
        self._locating.setVisible(complete and from_file and bool(dataset.names) and not faces)

    def _correct(self) -> None:
        assert self.dataset is not None
        self._workspace.opener.correct(self.dataset)

    def _close(self) -> None:
        assert self.dataset is not None
        self._workspace.close(self.dataset)

    def _locate(self) -> None:
        dataset = self.dataset
        assert dataset is not None
        if folder := choose_folder(self.window(), f"Locate the photos of {dataset.title}"):
            follow = partial(self._workspace.follow_photos, dataset)
            self.runner.start(partial(with_photos_in, dataset, folder), follow)

    def _save(self) -> None:
        dataset = self.dataset
        assert dataset is not None
        name = f"{dataset.title.rsplit('.', 1)[0]} clean"
        if path := choose_destination(self, "Save dataset", name, {".npz": "NumPy archive"}):
            self.results.exporter.start(lambda _: save_dataset(dataset, path), path)


class DetailsDialog(QDialog):
    """The overview of one dataset in a window of its own, for as long as that dataset is open."""

    def __init__(self, workspace: Workspace, dataset: Dataset) -> None:
        super().__init__(workspace.window)
        self._workspace = workspace
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"Details of {dataset.title}")
        self.resize(1080, 640)
        self.overview = DatasetOverview(workspace)
        buttons = QDialogButtonBox()
        buttons.addButton("Done", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        buttons.setContentsMargins(12, 0, 12, 0)
        buttons.accepted.connect(self.accept)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 12)
        layout.addWidget(self.overview, 1)
        layout.addWidget(buttons)
        self.overview.show_datasets([dataset])
        workspace.dataset_replaced.connect(self._follow)
        workspace.dataset_swapped.connect(self._follow)
        workspace.datasets_changed.connect(self._end_with_dataset)

    def done(self, result: int) -> None:
        for runner in self.findChildren(JobRunner):
            runner.shut_down()
        super().done(result)

    def _follow(self, old: Dataset, new: Dataset) -> None:
        if old is self.overview.dataset:
            self.overview.show_datasets([new])

    def _end_with_dataset(self) -> None:
        if self.overview.dataset not in self._workspace.datasets:
            self.accept()


def show_details(workspace: Workspace, dataset: Dataset) -> None:
    """Open a dataset's overview in a window of its own, once a study's dataset has been read."""

    def show() -> None:
        DetailsDialog(workspace, workspace.current(dataset) or dataset).show()

    workspace.study_inputs.when_read(lambda: [workspace.current(dataset)], show)


def _inspect(dataset: Dataset, progress: Progress) -> Document:
    return present_inspection(inspect_dataset(dataset, progress))
