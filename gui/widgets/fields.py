"""Editors for one value each, which a form reads and writes in one way."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QWidget,
)

from engine.core.paths import with_home
from engine.core.settings import Setting
from gui.widgets.file_dialogs import ANY_FILE, choose_file, choose_files, dropped_paths
from gui.widgets.text import label, show_text, tool_button, tooltip, without_mnemonic

_CHECKLIST_PIXELS = 190  # of text, in the input column


class FormField(QWidget):
    """An editor for one value. `value` raises InputError for text that it cannot read."""

    changed = Signal()
    given_several = Signal(object)  # inputs that came together, for its row to spread over fields
    is_input = False  # a dataset or file that the job takes, as opposed to a setting

    def value(self) -> Any:
        raise NotImplementedError

    def set_value(self, value: Any) -> None:
        raise NotImplementedError

    def hold(self, editor: QWidget, *beside: QWidget) -> None:
        """Lay out the editor, which takes the focus, and any buttons beside it."""
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(editor, 1)
        for widget in beside:
            layout.addWidget(widget, 0, Qt.AlignmentFlag.AlignTop)
        self.setFocusProxy(editor)


class TextField(FormField):
    """A setting typed as text, which its declaration parses."""

    def __init__(self, declared: Setting) -> None:
        super().__init__()
        self._declared = declared
        self.editor = QLineEdit(declared.format(declared.default))
        if declared.optional or declared.many:
            self.editor.setPlaceholderText(declared.unset)
        self.editor.textChanged.connect(self.changed)
        self.hold(self.editor)

    def value(self) -> Any:
        text = self.editor.text()
        if self._declared.percent:
            # The field shows percentages, so a bare number is one too.
            parts = text.split(",") if self._declared.many else [text]
            text = ",".join(f"{part.strip(' %')}%" for part in parts if part.strip())
        return self._declared.parse(text)

    def set_value(self, value: Any) -> None:
        self.editor.setText(self._declared.format(value))


class SwitchField(FormField):
    """A setting that is on or off."""

    def __init__(self, text: str, on: bool = False) -> None:
        super().__init__()
        self.editor = QCheckBox(text)
        self.editor.setChecked(on)
        self.editor.toggled.connect(self.changed)
        self.hold(self.editor)

    def value(self) -> bool:
        return self.editor.isChecked()

    def set_value(self, value: bool) -> None:
        self.editor.setChecked(value)


class _ComboBox(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling the form must not change a setting that passes under the pointer.
        event.ignore()


class ChoiceField(FormField):
    """One of several values, given as {value: text}."""

    def __init__(self, options: Mapping[Any, str], *beside: QWidget) -> None:
        super().__init__()
        self._values: list[Any] = []
        self.editor = _ComboBox(minimumContentsLength=8)
        self.editor.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.set_options(options)
        self.editor.currentIndexChanged.connect(self.changed)
        self.hold(self.editor, *beside)

    def set_options(self, options: Mapping[Any, str]) -> None:
        """Keep the choice if it is still offered; else take the first."""
        before = self.value()
        self.editor.blockSignals(True)
        self._values = list(options)
        self.editor.clear()
        self.editor.addItems(list(options.values()))
        self.editor.setCurrentIndex(self._values.index(before) if before in options else 0)
        self.editor.blockSignals(False)
        if self.value() != before:
            self.changed.emit()

    def value(self) -> Any:
        index = self.editor.currentIndex()
        return self._values[index] if index >= 0 else None

    def set_value(self, value: Any) -> None:
        if value in self._values:
            self.editor.setCurrentIndex(self._values.index(value))


class ChecklistField(FormField):
    """Any number of several values, given as {value: text}."""

    def __init__(self, options: Mapping[Any, str], empty: str = "", columns: int = 2) -> None:
        super().__init__()
        self.boxes: dict[Any, QCheckBox] = {}
        self._columns = columns
        self._empty_text, self._empty = empty, label(role="faint")
        self.grid = QGridLayout(self)
        self.grid.setContentsMargins(0, 0, 0, 0)
        self.grid.setSpacing(3)
        self.grid.addWidget(self._empty, 0, 0, 1, columns)
        self.set_options(options)

    def set_options(self, options: Mapping[Any, str]) -> None:
        before = self.value()
        for box in self.boxes.values():
            box.hide()
            box.deleteLater()
        self.boxes = {}
        for place, (value, text) in enumerate(options.items()):
            room = _CHECKLIST_PIXELS // self._columns
            short = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, room)
            box = self.boxes[value] = QCheckBox(without_mnemonic(short))
            box.setMinimumWidth(1)
            box.setToolTip(tooltip(text) if short != text else "")
            box.setChecked(value in before)
            box.toggled.connect(self.changed)
            self.grid.addWidget(box, 1 + place // self._columns, place % self._columns)
        show_text(self._empty, "" if options else self._empty_text)
        if self.value() != before:
            self.changed.emit()

    def value(self) -> tuple[Any, ...]:
        return tuple(value for value, box in self.boxes.items() if box.isChecked())

    def set_value(self, value: Sequence[Any]) -> None:
        for option, box in self.boxes.items():
            box.setChecked(option in value)


class FileField(FormField):
    """A path that is typed, browsed for or dropped."""

    is_input = True

    def __init__(
        self, title: str, filters: str = ANY_FILE, unset: str = "", *, several: bool = False
    ) -> None:
        super().__init__()
        self._title, self._filters, self._several = title, filters, several
        self.editor = QLineEdit(placeholderText=unset, clearButtonEnabled=True)
        self.editor.setAcceptDrops(False)
        self.editor.textChanged.connect(self.changed)
        self.browse_button = tool_button("Open…", f"Choose a file: {title}")
        self.browse_button.clicked.connect(self._browse)
        self.hold(self.editor, self.browse_button)
        self.setAcceptDrops(True)

    def value(self) -> Path | None:
        text = self.editor.text().strip()
        if text.startswith('"'):  # as from Explorer's “Copy as path”
            text = text.strip('"')
        return with_home(Path(text)) if text else None

    def set_value(self, value: Path | None) -> None:
        self.editor.setText(str(value or ""))
        self.editor.setToolTip(tooltip(self.editor.text()))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        count = len(dropped_paths(event.mimeData()))
        event.setAccepted(count == 1 or (count > 1 and self._several))

    def dropEvent(self, event: QDropEvent) -> None:
        self.take(dropped_paths(event.mimeData()))

    def take(self, paths: Sequence[Path]) -> None:
        """Choose one file, or pass on several."""
        if len(paths) > 1:
            self.given_several.emit(tuple(paths))
        elif paths:
            self.set_value(paths[0])

    def _browse(self) -> None:
        if self._several:
            self.take(choose_files(self, self._title, self._filters))
        elif path := choose_file(self, self._title, self._filters):
            self.set_value(path)


def choice_options(declared: Setting, choices: Sequence[str]) -> dict[str | None, str]:
    """The choices of a setting, led by its "unset" entry where it may be None."""
    unset: dict[str | None, str] = {None: declared.unset} if declared.optional else {}
    return unset | {choice: choice for choice in choices}


def setting_field(declared: Setting) -> FormField:
    """The editor that suits a declared setting, showing its default."""
    field: FormField
    options = choice_options(declared, declared.choices)
    if declared.kind is bool:
        field = SwitchField(declared.label)
    elif not (declared.choices or declared.attribute):
        field = TextField(declared)
    elif declared.many:
        field = ChecklistField(options, empty="The data has no attributes.")
    else:
        field = ChoiceField(options)
    field.set_value(declared.default)
    return field
