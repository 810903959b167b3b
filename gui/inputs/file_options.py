"""The inputs that say how a source's files are cut into columns."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QWidget

from engine.core.settings import Setting
from engine.data.source import FORMATS, Layout, Source, TableFormat
from engine.readers.loading import SUFFIXES
from engine.readers.preview import is_table
from gui.widgets.fields import FileField, FormField, setting_field
from gui.widgets.file_dialogs import ANY_FILE
from gui.widgets.text import label, tooltip

DATA_FILTERS = f"Data ({' '.join(f'*{suffix}' for suffix in SUFFIXES)});;{ANY_FILE}"


class FileOptions(QWidget):
    """Only the options that apply to the kinds of file at hand are shown."""

    changed = Signal(bool)  # whether the change concerns the labels file alone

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
        self._form.addRow(label("Labels file", "heading"))
        self.labels = FileField("Labels file", DATA_FILTERS, "None")
        self.labels.set_value(source.labels)
        self.labels.editor.setAccessibleName("Labels file")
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
            source.layout, samples_in=self.samples_in.value(), join_by=self.join_by.value()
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
        self._form.setRowVisible(self.join_by, labels is not None)
        for fields, path in ((self.data_format, self._path), (self.labels_format, labels)):
            for name, field in fields.items():
                self._form.setRowVisible(field, name in _options_for(path))


def _options_for(path: Path | None) -> tuple[str, ...]:
    if path is None or not is_table(path):
        return ()
    workbook = path.suffix.lower() in FORMATS["workbook"]
    return ("header", "sheet") if workbook else ("header", "delimiter", "encoding")
