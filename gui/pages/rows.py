"""One row of a form: a field with its title, and further fields where systems are compared."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from engine.app.analyses import one_or_several
from engine.data.dataset import Dataset
from engine.verification.alignment import show_same_people
from gui.inputs.dataset_field import DatasetField
from gui.widgets.fields import FormField
from gui.widgets.guidance import TermsLabel
from gui.widgets.text import label, tool_button, tooltip


class FormRow(QWidget):
    """A field under its title, with room for a hint and for its problem."""

    changed = Signal()

    def __init__(self, title: str, field: FormField, help: str) -> None:
        super().__init__(toolTip=tooltip(help))
        self.title, self.field = title, field
        self.wanted = True  # by the page
        self.applies = True  # by the setting's declaration
        self.hint, self.problem = label(role="faint"), label(role="problem")
        self.terms = TermsLabel()
        self._head, self._column = QHBoxLayout(), vertical(self, spacing=3)
        if title:
            self._head.addWidget(label(title), 1)
            self._column.addLayout(self._head)
        for widget in (field, self.hint, self.terms, self.problem):
            self._column.addWidget(widget)
        self.hint.hide()
        self.problem.hide()
        _name(field, title, help)
        field.changed.connect(self.changed)

    @property
    def shown(self) -> bool:
        return self.wanted and self.applies

    @property
    def texts(self) -> list[str]:
        """The words that it shows."""
        chosen = (box.currentText() for box in self.findChildren(QComboBox))
        return [self.title, *chosen, *(box.text() for box in self.findChildren(QCheckBox))]

    @property
    def is_filled(self) -> bool:
        return self.value() not in (None, ())

    def value(self) -> Any:
        return self.field.value()

    def set_value(self, value: Any) -> None:
        self.field.set_value(value)


class SystemsRow(FormRow):
    """The row of an input that has a field for each system. Its value is one, or a tuple."""

    removed = Signal(int)  # by the user: the field at this place

    def __init__(self, title: str, make: Callable[[], FormField], help: str) -> None:
        super().__init__(title, make(), help)
        self._make, self._help = make, help
        self.fields: list[FormField] = [self.field]
        self._lines: list[QWidget] = []
        self.field.given_several.connect(partial(self._spread, self.field))
        self.add_button = tool_button("+ Compare", "Add another, to compare with this one.")
        self.add_button.setAutoRaise(True)
        self.add_button.clicked.connect(lambda: self.set_values([*self.values(), None]))
        self._head.addWidget(self.add_button)

    @property
    def is_filled(self) -> bool:
        return all(one is not None for one in self.values())

    def values(self) -> list[Any]:
        """What each field holds, the empty ones included."""
        return [field.value() for field in self.fields]

    def value(self) -> Any:
        return one_or_several([one for one in self.values() if one is not None])

    def set_value(self, value: Any) -> None:
        self.set_values(value or [None] if isinstance(value, tuple) else [value])

    def set_values(self, values: Sequence[Any]) -> None:
        """Have a field for each of these, and at least one."""
        before = self.values()
        with QSignalBlocker(self):
            self.pad(len(values))
            while len(self.fields) > max(1, len(values)):
                self.fields.pop().blockSignals(True)
                self._lines[-1].hide()
                self._lines.pop().deleteLater()
            for field, value in zip(self.fields, values, strict=False):
                field.set_value(value)
        if self.values() != before:
            self.changed.emit()

    def pad(self, count: int) -> None:
        """Have at least so many fields. Empty ones change no value."""
        while len(self.fields) < count:
            self._add_field()

    def remove(self, place: int) -> None:
        self.set_values([one for at, one in enumerate(self.values()) if at != place] or [None])

    def _add_field(self) -> None:
        place, field, line = len(self.fields), self._make(), QWidget()
        _name(field, f"{self.title} {place + 1}", self._help)
        field.changed.connect(self.changed)
        field.given_several.connect(partial(self._spread, field))
        remove = tool_button("×", "Take this one out of the comparison.")
        remove.setAccessibleName(f"Remove {self.title.lower()} {place + 1}")
        remove.setAutoRaise(True)
        remove.clicked.connect(lambda: self.removed.emit(place))
        layout = QHBoxLayout(line)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(field, 1)
        layout.addWidget(remove, 0, Qt.AlignmentFlag.AlignTop)
        self._column.insertWidget(self._column.indexOf(self.hint), line)
        self.fields.append(field)
        self._lines.append(line)

    def _spread(self, field: FormField, values: Sequence[Any]) -> None:
        """Take what was opened together, from the field that it was opened for on."""
        self.set_values([*self.values()[: self.fields.index(field)], *values])


class ComparedDatasetField(DatasetField):
    """A dataset field that passes on datasets of the same people, which are there to compare."""

    def take(self, opened: Sequence[Dataset]) -> None:
        if len(opened) > 1 and all(show_same_people(opened[0], one) for one in opened[1:]):
            self.given_several.emit(tuple(opened))
        else:
            super().take(opened)


def vertical(parent: QWidget | None, spacing: int = 9) -> QVBoxLayout:
    """A vertical layout without margins."""
    layout = QVBoxLayout() if parent is None else QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    return layout


def _name(field: QWidget, title: str, help: str) -> None:
    """Tell screen readers what the field's editor is for."""
    while (proxy := field.focusProxy()) is not None:
        field = proxy
    field.setAccessibleName(title)
    field.setAccessibleDescription(help)
