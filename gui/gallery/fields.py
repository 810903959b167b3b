"""The fields that every gallery page has: the open gallery, and the rows to take from a dataset."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QHBoxLayout, QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.core.settings import Setting
from engine.core.wording import counted
from engine.data.dataset import Dataset
from engine.gallery.gallery import Gallery
from engine.gallery.reports.probes import rows_table
from engine.gallery.rows import as_spans
from gui.gallery.dialogs import CheckedDialog
from gui.gallery.session import GallerySession
from gui.widgets.fields import FormField, TextField
from gui.widgets.jobs import JobBar
from gui.widgets.recent_files import last_gallery
from gui.widgets.table import TableView
from gui.widgets.text import button, label, tool_button, tooltip, without_mnemonic


class GalleryField(FormField):
    """The box at the top of a form that says which gallery is open, and opens or saves one."""

    def __init__(self, session: GallerySession) -> None:
        super().__init__()
        self._session = session
        self._title, self._status = label(role="heading"), label(role="faint")
        buttons = QHBoxLayout()
        buttons.setSpacing(4)
        self._new = tool_button("New", "Start an empty gallery, in memory until you save it.")
        self._open = tool_button("Open…", "Open a gallery file. You can also drop one here.")
        self._save = tool_button("Save…", "Write the gallery to an encrypted file.")
        self._leave = tool_button("Leave sample", "Go back to your own gallery.")
        actions = session.new, session.leave_sample, session.browse, session.save_as
        for tool, act in zip(
            (self._new, self._leave, self._open, self._save), actions, strict=True
        ):
            tool.clicked.connect(act)
            buttons.addWidget(tool)
        buttons.addStretch()
        self.reopen_button = button("", self._reopen)
        # A long name must not widen the form.
        self.reopen_button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        card = QFrame()
        card.setProperty("role", "card")
        column = QVBoxLayout(card)
        column.setContentsMargins(9, 6, 9, 8)
        column.setSpacing(3)
        column.addWidget(self._title)
        column.addWidget(self._status)
        column.addWidget(self.reopen_button)
        column.addLayout(buttons)
        column.addWidget(JobBar(session.runner))
        self.hold(card)
        self.setFocusProxy(self._open)
        session.switched.connect(self.changed)
        session.changed.connect(self._describe)
        self._describe()

    def value(self) -> Gallery:
        return self._session.gallery

    def _reopen(self) -> None:
        if path := last_gallery():
            self._session.open(path)

    def _describe(self) -> None:
        gallery, sample = self._session.gallery, self._session.showing_sample
        people = counted(
            len(gallery.contents.people) if gallery.contents else 0, "person", "people"
        )
        place = "every change is saved" if gallery.path else "in memory only"
        self._title.setText(gallery.title)
        self._title.setToolTip(tooltip(str(gallery.path or "")))
        self._status.setText(f"{people} · {place}")
        last = None if gallery.contents else last_gallery()
        self.reopen_button.setVisible(last is not None)
        if last is not None:
            self.reopen_button.setText(without_mnemonic(f"Open {last.name}"))
            self.reopen_button.setToolTip(tooltip(str(last)))
        self._new.setVisible(not sample)
        self._leave.setVisible(sample)
        self._save.setText("Save as…" if gallery.path else "Save…")
        self._save.setEnabled(gallery.contents is not None)


class RowsField(TextField):
    """Rows of a dataset, typed as ranges or picked from a list."""

    def __init__(self, declared: Setting, dataset: Callable[[], Dataset | None]) -> None:
        super().__init__(declared)
        self._dataset = dataset
        self.editor.setClearButtonEnabled(True)
        self.editor.setMaxLength(2**31 - 1)  # Qt would cut a long list of rows short
        self.choose_button = tool_button("Choose…", "Pick samples from a list.")
        self.choose_button.clicked.connect(self._choose)
        self.choose_button.setEnabled(False)
        layout = self.layout()
        assert layout is not None
        layout.addWidget(self.choose_button)

    def follow_dataset(self) -> None:
        """Clear the rows, since their numbers mean nothing in another dataset."""
        self.set_value(())
        self.choose_button.setEnabled(self._dataset() is not None)

    def _choose(self) -> None:
        if (dataset := self._dataset()) is not None:
            dialog = RowsDialog(self, dataset)
            if dialog.confirmed():
                self.set_value(as_spans(dataset.input_rows[dialog.rows()]))


class RowsDialog(CheckedDialog):
    """A searchable list of a dataset's rows to pick from."""

    def __init__(self, parent: QWidget, dataset: Dataset) -> None:
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.view = TableView()
        hint = label("Select with Ctrl or Shift, or double-click one sample.", "faint")
        super().__init__(parent, f"Samples of {dataset.title}", "", self.search, self.view, hint)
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
            raise InputError("No sample has that text.")

    def _count(self) -> None:
        self.action_button.setText(f"Use {counted(len(self.rows()), 'sample')}")
