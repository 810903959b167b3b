"""The right side of a page: an invitation while it is empty, and then a document."""

import functools
import time
from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from engine.app.analyses import Input
from engine.app.studies.provenance import Provenance, record_result
from engine.core.progress import Progress
from engine.core.settings import Settings
from engine.documents.document import Document, Section
from engine.documents.report import REPORT_FORMATS, write_report
from gui.pages.headlines import HeadlinesView
from gui.pages.section_view import NotesView, SectionView
from gui.widgets.exporter import Exporter
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.text import button, label, show_text, without_mnemonic

_STALE = "The inputs or settings have changed since this result. Run again to bring it up to date."
_DROP_HINT = "Drop embeddings or photos anywhere in this window, or open them on the left."
_INCOMPLETE = "The job did not finish, so this result is incomplete."


class ResultView(QWidget):
    def __init__(self, title: str, purpose: str, try_sample: Callable[[], None]) -> None:
        super().__init__()
        self.document: Document | None = None
        self._provenance: Callable[[Progress], Provenance] | None = None
        self._partial = False
        self.exporter = Exporter()
        self.banner = label(role="warning")
        self.drop_hint = label(_DROP_HINT, "faint")
        self.sample_button = button("Try with sample data", try_sample, "The sample is synthetic.")
        self.report_button = button("Report…", self.save_report, "Save all of this as HTML or PDF.")
        self.section_tabs = QTabBar(expanding=False, drawBase=False)
        self.section_tabs.setAccessibleName("Sections")
        self.section_tabs.currentChanged.connect(self._show_section)
        self.section = SectionView(self.exporter)
        self._title = label(role="title")
        self._headlines, self._notes = HeadlinesView(), NotesView()
        self._head = QHBoxLayout()
        self._stack = QStackedWidget()
        self._stack.addWidget(_invitation(title, purpose, self.drop_hint, self.sample_button))
        self._stack.addWidget(self._document_area())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 8, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.banner)
        layout.addWidget(self._stack, 1)
        layout.addWidget(self.exporter)
        self.banner.hide()

    @property
    def stale(self) -> bool:
        return self.banner.text() == _STALE

    def add_button(self, text: str, action: Callable[[], object], help: str = "") -> QPushButton:
        """An action on the result, such as an export, beside "Report…"."""
        widget = button(text, action, help)
        self._head.insertWidget(self._head.count() - 1, widget)
        return widget

    def show_document(
        self,
        document: Document,
        inputs: Mapping[str, Input] | None = None,
        settings: Settings | None = None,
        *,
        partial: bool = False,
    ) -> None:
        """`inputs` and `settings` tell a report how to repeat the result."""
        self.document, self._partial = document, partial
        self._provenance = functools.partial(
            record_result, inputs or {}, settings, since=time.time()
        )
        self._title.setText(document.title)
        self._headlines.show_headlines(document.headlines, document.photos)
        self._notes.show_notes(document.notes)
        self._list_sections([without_mnemonic(section.title) for section in document.sections])
        self._show_section()
        self.report_button.setEnabled(not partial)
        show_text(self.banner, "")
        self._stack.setCurrentIndex(1)

    def show_stored(self, document: Document, provenance: Provenance, warning: str) -> None:
        """Show a result that a study kept, with the inputs that it had then."""
        self.show_document(document)
        self._provenance = lambda _: provenance
        show_text(self.banner, warning)

    def clear(self) -> None:
        self.document = self._provenance = None
        self._headlines.show_headlines((), ())
        self._show_section()
        show_text(self.banner, "")
        self._stack.setCurrentIndex(0)

    def set_stale(self, stale: bool) -> None:
        show_text(self.banner, _STALE if stale and self.document else "")

    def mark_incomplete(self) -> None:
        if self._partial and self.document:
            show_text(self.banner, _INCOMPLETE)

    def save_report(self) -> None:
        document, provenance = self.document, self._provenance
        if document is None or provenance is None or self._partial:
            return
        if path := choose_destination(self, "Save report", document.title, REPORT_FORMATS):
            self.exporter.start(
                lambda progress: write_report(path, document, provenance(progress), progress), path
            )

    def _list_sections(self, titles: list[str]) -> None:
        tabs = self.section_tabs
        current = tabs.tabText(tabs.currentIndex())
        tabs.blockSignals(True)
        while tabs.count():
            tabs.removeTab(0)
        for title in titles:
            tabs.addTab(title)
        tabs.setCurrentIndex(titles.index(current) if current in titles else 0)
        tabs.blockSignals(False)
        tabs.setVisible(len(titles) > 1)

    def _show_section(self) -> None:
        sections = self.document.sections if self.document else ()
        self.section.show_section(
            sections[self.section_tabs.currentIndex()] if sections else Section("")
        )

    def _document_area(self) -> QScrollArea:
        self._head.addWidget(self._title, 1)
        self._head.addWidget(self.report_button)
        content = QWidget()
        column = QVBoxLayout(content)
        column.setContentsMargins(0, 0, 12, 12)
        column.setSpacing(8)
        column.addLayout(self._head)
        for widget in (self._headlines, self._notes, self.section_tabs, self.section):
            column.addWidget(widget)
        column.setStretchFactor(self.section, 1)
        column.addStretch()
        area = QScrollArea(widgetResizable=True)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setWidget(content)
        return area


def _invitation(title: str, purpose: str, hint: QLabel, sample_button: QPushButton) -> QWidget:
    widget = QWidget()
    layout = QVBoxLayout(widget)
    layout.setContentsMargins(140, 0, 152, 60)
    layout.setSpacing(12)
    layout.addStretch()
    for text in (label(title, "title"), label(purpose), hint):
        text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout.addWidget(text)
    layout.addWidget(sample_button, 0, Qt.AlignmentFlag.AlignCenter)
    layout.addStretch()
    return widget
