"""Choosing rows of a dataset: typed as ranges, or picked from a list."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.errors import InputError
from engine.core.settings import Setting
from engine.core.wording import counted
from engine.data.dataset import Dataset
from engine.gallery.reports.probes import rows_table
from engine.gallery.rows import as_spans
from gui.gallery.dialog import CheckedDialog
from gui.widgets.fields import TextField
from gui.widgets.table import TableView
from gui.widgets.text import label, tool_button


class RowsField(TextField):
    def __init__(self, declared: Setting, dataset: Callable[[], Dataset | None]) -> None:
        super().__init__(declared)
        self._dataset = dataset
        self.editor.setClearButtonEnabled(True)
        self.editor.setMaxLength(2**31 - 1)  # Qt would cut a long list of rows short
        self.choose_button = tool_button("Choose…", "Pick rows from a list.")
        self.choose_button.clicked.connect(self._choose)
        self.choose_button.setEnabled(False)
        layout = self.layout()
        assert layout is not None
        layout.addWidget(self.choose_button)

    def follow_dataset(self) -> None:
        """Row numbers mean nothing in another dataset."""
        self.set_value(())
        self.choose_button.setEnabled(self._dataset() is not None)

    def _choose(self) -> None:
        if (dataset := self._dataset()) is not None:
            dialog = RowsDialog(self, dataset)
            if dialog.confirmed():
                self.set_value(as_spans(dataset.input_rows[dialog.rows()]))


class RowsDialog(CheckedDialog):
    def __init__(self, parent: QWidget, dataset: Dataset) -> None:
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.view = TableView()
        hint = label("Select with Ctrl or Shift, or double-click one row.", "faint")
        super().__init__(parent, f"Rows of {dataset.title}", "", self.search, self.view, hint)
        self.resize(720, 480)
        self.view.show_table(rows_table(dataset))
        self.view.horizontalHeader().setStretchLastSection(True)
        self.view.doubleClicked.connect(self.accept)
        self.view.selectionModel().selectionChanged.connect(self._count)
        self.view.rows.modelReset.connect(self._count)
        self.search.textChanged.connect(self.view.rows.set_search)
        self._count()

    def rows(self) -> list[int]:
        """The selected rows, or else all that the search shows."""
        return self.view.selected_rows() or list(self.view.rows.order)

    def check(self) -> None:
        if not self.rows():
            raise InputError("No row has that text.")

    def _count(self) -> None:
        self.action_button.setText(f"Use {counted(len(self.rows()), 'row')}")
