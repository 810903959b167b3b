"""Saying what each level of a folder's sub-folders means."""

from collections.abc import Sequence

from PySide6.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from engine.errors import InputError
from engine.photos.folders import FolderOutline
from engine.photos.settings import IDENTITY, IGNORE
from engine.reporting.wording import counted, listed
from gui.widgets.fields import ChoiceField
from gui.widgets.text import label

_ATTRIBUTE = "attribute"
_MEANINGS = {IDENTITY: "People", _ATTRIBUTE: "An attribute", IGNORE: "Nothing"}
_EXAMPLES = 3


class LevelRow(QWidget):
    def __init__(self, title: str, folders: Sequence[str], meaning: str) -> None:
        super().__init__()
        self.name: QLineEdit = QLineEdit(placeholderText="Its name, such as gender")
        self.name.setMinimumWidth(240)
        self.name.setAccessibleName(f"Name of the attribute in {title}")
        self.meaning = ChoiceField(_MEANINGS, self.name)
        self.meaning.editor.setAccessibleName(f"Meaning of {title}")
        self.meaning.set_value(meaning)
        self.name.hide()
        self.meaning.changed.connect(lambda: self.name.setVisible(self._is_attribute()))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(label(f"What do the {title} stand for?"))
        layout.addWidget(self.meaning)
        layout.addWidget(label(listed(folders, _EXAMPLES), "faint"))

    def value(self) -> str:
        if not self._is_attribute():
            return str(self.meaning.value())
        if not self.name.text().strip():
            raise InputError("Give the attribute a name, such as gender.", "folder_levels")
        return self.name.text().strip()

    def _is_attribute(self) -> bool:
        return bool(self.meaning.value() == _ATTRIBUTE)


class LevelsEditor(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[LevelRow] = []
        self._guess: tuple[str, ...] = ()
        self._summary = label("Counting the photos…", "faint")
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addWidget(self._summary)

    def show_outline(self, outline: FolderOutline) -> None:
        self._guess = outline.guess
        flat = "" if outline.levels else ", with no sub-folders and so no identities"
        self._summary.setText(f"{counted(outline.photos, 'photo')}{flat}.")
        for number, (folders, meaning) in enumerate(
            zip(outline.levels, outline.guess, strict=True)
        ):
            title = f"folders at level {number + 1}" if len(outline.levels) > 1 else "sub-folders"
            self.rows.append(LevelRow(title, folders, meaning))
            self._column.addWidget(self.rows[-1])

    def value(self) -> tuple[str, ...]:
        """People who were merely left as offered remain a guess, which capacity asks about."""
        meanings = tuple(row.value() for row in self.rows)
        return () if meanings == self._guess and IDENTITY in meanings else meanings
