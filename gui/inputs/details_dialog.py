"""What an open dataset holds, with ways to correct how it was read, save it or close it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from engine.data.dataset import Dataset
from engine.data.saving import save_dataset
from engine.documents.document import Document
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.results import ResultView
from gui.widgets.text import button


class DetailsDialog(QDialog):
    """Shows a dataset's inspection, with buttons to correct, save or close the dataset."""

    correction_wanted = Signal()
    closing_wanted = Signal()

    def __init__(self, parent: QWidget, dataset: Dataset, document: Document) -> None:
        super().__init__(parent)
        self._dataset = dataset
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"Details of {dataset.title}")
        self.resize(1080, 640)
        self.results = ResultView("", "", lambda: None)
        self.results.show_document(document, {"data": dataset})
        correct = button(
            "Columns and labels…", self._correct, "Add a labels file, or change a column's role."
        )
        correct.setEnabled(bool(dataset.source and dataset.source.path))
        done = button("Done", self.accept, role="primary")
        buttons = QHBoxLayout()
        buttons.setContentsMargins(12, 0, 12, 0)
        buttons.addWidget(correct)
        buttons.addWidget(button("Save as .npz…", self._save, "The usable rows and their labels."))
        buttons.addWidget(
            button("Close dataset", self._close_dataset, "Its files stay as they are.")
        )
        buttons.addStretch()
        buttons.addWidget(done)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 12)
        layout.addWidget(self.results, 1)
        layout.addLayout(buttons)
        done.setDefault(True)

    def done(self, result: int) -> None:
        self.results.exporter.runner.shut_down()
        super().done(result)

    def _correct(self) -> None:
        self.accept()
        self.correction_wanted.emit()

    def _close_dataset(self) -> None:
        self.accept()
        self.closing_wanted.emit()

    def _save(self) -> None:
        dataset = self._dataset
        name = f"{dataset.title.rsplit('.', 1)[0]} clean"
        if path := choose_destination(self, "Save dataset", name, {".npz": "NumPy archive"}):
            self.results.exporter.start(lambda _: save_dataset(dataset, path), path)
