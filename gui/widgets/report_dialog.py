"""Choosing what goes into a report, and where to."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from engine.app.report import REPORT_FORMATS, distinct_titles
from engine.documents.document import Document
from engine.documents.report_layout import APPENDIX, ReportSettings, has_faces, section_names
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.text import button, label, tooltip, without_mnemonic

_OPENING = "After what was found, the date and the contents, include:"
_MAX_LIST_HEIGHT = 420


class ReportDialog(QDialog):
    """Offers the sections of one result or several, and calls `save` with what is chosen."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        documents: Sequence[Document],
        save: Callable[[Path, ReportSettings], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Save report")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(440)
        self._title, self._save = title, save
        self.sections: dict[str, QCheckBox] = {}
        declared = ReportSettings.declared()["report_faces"]
        self.faces = QCheckBox(declared.label)
        self.faces.setToolTip(tooltip(declared.help))
        self.faces.setEnabled(any(map(has_faces, documents)))
        self.save_button = button("Save…", self._choose_file, "As PDF or HTML.", role="primary")
        buttons = QHBoxLayout()
        buttons.addWidget(self.faces, 1)
        buttons.addWidget(button("Cancel", self.reject))
        buttons.addWidget(self.save_button)
        layout = QVBoxLayout(self)
        layout.addWidget(label(_OPENING, wrap=False))
        layout.addWidget(self._checklist(distinct_titles(documents)), 1)
        layout.addLayout(buttons)
        self.save_button.setDefault(True)

    def _checklist(self, documents: Sequence[Document]) -> QScrollArea:
        content = QWidget()
        column = QVBoxLayout(content)
        column.setSpacing(4)
        titles = sorted((one.title for one in documents), key=len, reverse=True)
        heading = ""
        for name in section_names(documents):
            owner = next((one for one in titles if name.startswith(f"{one}: ")), "")
            if owner != heading:
                heading = owner
                column.addWidget(label(owner or "At the end", "heading"))
            text = "Appendix of long lists" if name == APPENDIX else name.removeprefix(f"{owner}: ")
            box = self.sections[name] = QCheckBox(without_mnemonic(text))
            box.setChecked(True)
            box.toggled.connect(lambda: self.save_button.setEnabled(bool(self._chosen())))
            column.addWidget(box)
        column.addStretch()
        area = QScrollArea(widgetResizable=True)
        area.setWidget(content)
        area.setMinimumHeight(min(_MAX_LIST_HEIGHT, content.sizeHint().height() + 8))
        return area

    def _chosen(self) -> tuple[str, ...]:
        return tuple(name for name, box in self.sections.items() if box.isChecked())

    def _choose_file(self) -> None:
        if path := choose_destination(self, "Save report", self._title, REPORT_FORMATS):
            chosen = self._chosen()
            sections = chosen if len(chosen) < len(self.sections) else ()
            self._save(path, ReportSettings(sections, self.faces.isChecked()))
            self.accept()
