"""The dialog that previews a file, in which users correct its format and its columns' roles."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QDialog, QFormLayout, QHBoxLayout, QVBoxLayout, QWidget

from engine.core.deferred import deferred
from engine.core.settings import Setting
from engine.core.wording import counted
from engine.data.dataset import Dataset
from engine.data.source import Layout, Role, Source, TableFormat
from engine.documents.document import Column, Table
from engine.readers.files import joint_title
from engine.readers.formats.registry import suffixes, table_options
from engine.readers.preview import ColumnPreview, Preview, without_roles
from gui.widgets.fields import FileField, FormField, setting_field
from gui.widgets.file_dialogs import ANY_FILE
from gui.widgets.jobs import JobBar, JobRunner
from gui.widgets.table import TableView
from gui.widgets.text import button, label, show_text, tooltip

DATA_FILTERS = f"Data ({' '.join(f'*{suffix}' for suffix in suffixes())});;{ANY_FILE}"
_HELP = {
    Role.FEATURES: "The numbers of the embedding.",
    Role.IDENTITY: "Who the row shows.",
    Role.FILE_NAME: "What the row is called; labels and pair lists find it by this.",
    Role.ATTRIBUTE: "Something to group by or to audit, such as gender or age.",
    Role.IGNORED: "Left out.",
}
_ONE_PER_FILE = (Role.IDENTITY, Role.FILE_NAME)
_preview_source = deferred("engine.readers.previewing:preview_source")
_open_confirmed = deferred("engine.readers.previewing:open_confirmed")
_TYPING_PAUSE_MILLISECONDS = 250


class LabelsFiles(QWidget):
    """A field for each labels file, and an empty one for the next."""

    changed = Signal()

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__()
        self.fields: list[FileField] = []
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        for path in (*paths, None):
            self._add(path)

    def value(self) -> tuple[Path, ...]:
        return tuple(filter(None, (field.value() for field in self.fields)))

    def _add(self, path: Path | None) -> None:
        field = FileField("Labels file", DATA_FILTERS, "Add another" if self.fields else "None")
        field.set_value(path)
        field.editor.setAccessibleName(f"Labels file {len(self.fields) + 1}")
        field.changed.connect(self._on_changed)
        self._column.addWidget(field)
        if self.fields:
            self.setTabOrder(self.fields[-1].browse_button, field.editor)
            self.setTabOrder(field.editor, field.browse_button)
        self.fields.append(field)

    def _on_changed(self) -> None:
        if self.fields[-1].value():
            self._add(None)
        self.changed.emit()


class FileOptions(QWidget):
    """The options for reading a file and its labels, as far as they apply to its kind."""

    changed = Signal(bool)  # whether the change leaves the data's own columns as they are

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._path = None if source.others else source.path
        layout = Layout.declared()
        self._form.addRow(label("Embeddings" if source.photos is None else "Photos", "heading"))
        self.data_format = self._add_format(source.table_format, labels_only=False)
        self.samples_in = self._add(layout["samples_in"], source.layout.samples_in, False)
        self._form.setRowVisible(self.samples_in, not (source.photos or source.others))
        self.person_folder = self._add(layout["person_folder"], source.layout.person_folder, True)
        self._form.setRowVisible(self.person_folder, bool(source.photos or not source.others))
        self._form.addRow(label("Labels files", "heading"))
        self.labels = LabelsFiles(source.labels)
        self.labels.changed.connect(self._show_relevant)
        self.labels.changed.connect(lambda: self.changed.emit(True))
        self._form.addRow(self.labels)
        self.labels_format = self._add_format(source.labels_format, labels_only=True)
        self.join_by = self._add(layout["join_by"], source.layout.join_by, True)
        self._show_relevant()

    def applied_to(self, source: Source) -> Source:
        data, labels = (
            TableFormat.from_values({name: field.value() for name, field in fields.items()})
            for fields in (self.data_format, self.labels_format)
        )
        layout = replace(
            source.layout,
            samples_in=self.samples_in.value(),
            join_by=self.join_by.value(),
            person_folder=self.person_folder.value(),
        )
        return replace(
            source,
            labels=self.labels.value(),
            layout=layout,
            table_format=data,
            labels_format=labels,
        )

    def _add_format(self, table_format: TableFormat, *, labels_only: bool) -> dict[str, FormField]:
        return {
            name: self._add(declared, getattr(table_format, name), labels_only)
            for name, declared in TableFormat.declared().items()
        }

    def _add(self, declared: Setting, value: object, labels_only: bool) -> FormField:
        field = setting_field(declared)
        field.set_value(value)
        field.setToolTip(tooltip(declared.help))
        field.changed.connect(lambda: self.changed.emit(labels_only))
        self._form.addRow(declared.label, field)
        return field

    def _show_relevant(self) -> None:
        labels = self.labels.value()
        self._form.setRowVisible(self.join_by, bool(labels))
        data = [self._path] if self._path else []
        for fields, paths in ((self.data_format, data), (self.labels_format, labels)):
            for name, field in fields.items():
                self._form.setRowVisible(field, any(name in table_options(one) for one in paths))


class RoleTable(QWidget):
    """Lists a file's columns, and lets users change the role of each."""

    def __init__(self) -> None:
        super().__init__()
        self.roles: list[Role] = []  # in the order of the columns given
        self._columns: Sequence[ColumnPreview] = ()
        self._listed: list[int] = []
        self.view = TableView()
        self.view.horizontalHeader().setStretchLastSection(True)
        self.summary = label(role="faint")
        self.buttons = {
            role: button(role.capitalize(), partial(self._assign, role), _HELP[role])
            for role in Role
        }
        tools = QHBoxLayout()
        tools.addWidget(label("Use the selected as", wrap=False))
        for one in self.buttons.values():
            one.setAutoDefault(False)
            tools.addWidget(one)
        tools.addStretch()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(tools)
        layout.addWidget(self.view, 1)
        layout.addWidget(self.summary)
        self.view.selectionModel().selectionChanged.connect(self._enable_buttons)

    def show_columns(self, columns: Sequence[ColumnPreview]) -> None:
        self._columns, self.roles = columns, [column.role for column in columns]
        # Labels first: behind hundreds of features, nobody would see them.
        self._listed = sorted(range(len(columns)), key=lambda at: self.roles[at] is Role.FEATURES)
        self._fill()
        self.view.selectRow(0)

    def _assign(self, role: Role) -> None:
        for place in [self._listed[row] for row in self.view.selected_rows()]:
            if role in _ONE_PER_FILE:
                self._vacate(role, self._columns[place].prefix)
            self.roles[place] = role
        scrolled = self.view.verticalScrollBar().value()
        self._fill()
        self.view.verticalScrollBar().setValue(scrolled)
        self.view.setFocus()

    def _vacate(self, role: Role, prefix: str) -> None:
        for place, column in enumerate(self._columns):
            if self.roles[place] is role and column.prefix == prefix:
                self.roles[place] = Role.ATTRIBUTE

    def _fill(self) -> None:
        listed = [self._columns[place] for place in self._listed]
        files = (Column("File", [one.file for one in listed]),)
        columns = (
            *(files if any(one.prefix for one in listed) else ()),
            Column("Column", [one.name for one in listed]),
            Column("Role", [self.roles[place].value for place in self._listed]),
            Column("First values", [one.examples for one in listed]),
        )
        self.view.show_table(Table("Columns", columns))
        self.view.setColumnWidth(len(columns) - 2, 10 * self.fontMetrics().horizontalAdvance("n"))
        counts = [
            f"{role}: {counted(self.roles.count(role), 'column')}"
            for role in Role
            if role in self.roles
        ]
        self.summary.setText(" · ".join(counts))
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        selected = len(self.view.selected_rows())
        for role, one in self.buttons.items():
            one.setEnabled(selected == 1 or (selected > 1 and role not in _ONE_PER_FILE))


class PreviewDialog(QDialog):
    """Shows how a file would be read. Once it is accepted, `dataset` is what was opened.

    An empty preview is filled in first.
    """

    def __init__(self, parent: QWidget, preview: Preview) -> None:
        super().__init__(parent)
        self.dataset: Dataset | None = None
        self._preview = preview
        self._pending = preview.source  # with the options that are about to be previewed
        self._outdated = False
        self.runner = JobRunner(self)
        self.options, self.table = FileOptions(preview.source), RoleTable()
        self.doubts, self.problem = label(role="warning"), label(role="problem")
        self.open_button = button("Open", self._open, role="primary")
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        self._lay_out()
        self.options.changed.connect(self._on_options_changed)
        self._pause.timeout.connect(self._refresh)
        self.runner.failed.connect(
            lambda message, _: self._take(Preview(self._pending, problem=message))
        )
        self.runner.busy_changed.connect(self._enable)
        self.finished.connect(self._stop)
        self._take(preview)
        if not (preview.columns or preview.problem):
            self._refresh()

    def _lay_out(self) -> None:
        self.setWindowTitle(f"Open {joint_title(self._preview.source.paths)}")
        self.resize(960, 560)
        self.options.setFixedWidth(260)
        right = QVBoxLayout()
        right.addWidget(self.doubts)
        right.addWidget(self.table, 1)
        middle = QHBoxLayout()
        middle.setSpacing(16)
        middle.addWidget(self.options)
        middle.addLayout(right, 1)
        bottom = QHBoxLayout()
        bottom.addWidget(JobBar(self.runner), 3)
        bottom.addStretch(1)
        bottom.addWidget(button("Cancel", self.reject))
        bottom.addWidget(self.open_button)
        layout = QVBoxLayout(self)
        layout.addLayout(middle, 1)
        layout.addWidget(self.problem)
        layout.addLayout(bottom)
        self.open_button.setDefault(True)
        self.table.view.setFocus()

    def _take(self, result: Dataset | Preview) -> None:
        if isinstance(result, Dataset):
            self.dataset = result
            self.accept()
            return
        self._preview, self._outdated = result, False
        self.table.show_columns(result.columns)
        advice = ["Check the roles below, and correct them before you open it."] * result.asks_roles
        show_text(self.doubts, " ".join([*result.doubts, *advice]) if result.doubts else "")
        show_text(self.problem, result.problem)
        self._enable()

    def _on_options_changed(self, labels_only: bool) -> None:
        source = self._pending if self._outdated else self._preview.with_roles(self.table.roles)
        self._pending = self.options.applied_to(without_roles(source, labels_only=labels_only))
        self._outdated = True
        self.runner.cancel()
        self._pause.start()
        self._enable()

    def _refresh(self) -> None:
        self.runner.start(partial(_preview_source, self._pending), self._take)

    def _open(self) -> None:
        if self._outdated:  # its preview was cancelled
            self._refresh()
        else:
            self._pending = self._preview.with_roles(self.table.roles)
            self.runner.start(partial(_open_confirmed, self._pending), self._take)

    def _enable(self) -> None:
        waiting = self.runner.busy or self._pause.isActive()
        self.open_button.setEnabled(not waiting)
        self.table.setEnabled(not (waiting or self._outdated))

    def _stop(self) -> None:
        self._pause.stop()
        self.runner.cancel()
