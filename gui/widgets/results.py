"""A document on screen: headlines, notes, and a tab of plots and tables for each section."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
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
from engine.app.assumptions import with_assumptions
from engine.app.report import Reported, write_report
from engine.core.progress import Progress
from engine.core.serialisation import to_json
from engine.core.settings import Settings
from engine.core.wording import unbroken
from engine.documents.charts import Chart
from engine.documents.document import Document, Headline, Note, Photo, Section
from engine.documents.glossary import table_texts, texts_above_tables
from engine.documents.report_layout import ReportSettings
from gui.widgets.exporter import Exporter
from gui.widgets.faces import FacesCard
from gui.widgets.guidance import TermsLabel
from gui.widgets.photos import PhotoView
from gui.widgets.report_dialog import ReportDialog
from gui.widgets.table import TableCard
from gui.widgets.text import button, label, show_text, without_mnemonic, without_options
from gui.widgets.turns import aside, take_turns

if TYPE_CHECKING:
    from gui.widgets.plot import PlotCard


PLOTTING_MODULE = "engine.documents.chart_export"  # brings matplotlib, which loads slowly
_MAX_ABREAST = 4
_INVITATION_WIDTH = 760
_TILE_WIDTH = 540  # at most
_PHOTO_SIDE = 240
_MAX_LINE_LENGTH = 24  # characters
_STALE = "The inputs or settings have changed since this result. Run again to bring it up to date."
_DROP_HINT = "Drop embeddings or photos anywhere in this window, or open them on the left."
_INCOMPLETE = "The job did not finish, so this result is incomplete."


class NotesView(QWidget):
    """A column of notes and warnings, hidden while there are none."""

    def __init__(self) -> None:
        super().__init__()
        self._notes: tuple[Note, ...] = ()
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(4)

    def show_notes(self, notes: tuple[Note, ...]) -> None:
        if notes != self._notes:
            self._notes = notes
            discard(self.findChildren(QLabel))
            for note in notes:
                self._layout.addWidget(
                    label(without_options(note.text), "warning" if note.warning else "faint")
                )
        self.setVisible(bool(notes))


class SectionView(QWidget):
    """One section of a document: its notes, its faces, its plots two abreast, then its tables.

    Cards are reused from one section to the next, so that results fill in without flicker.
    """

    point_clicked = Signal(str)

    def __init__(self, exporter: Exporter) -> None:
        super().__init__()
        self._exporter = exporter
        self.plots: list[PlotCard] = []
        self.faces: list[FacesCard] = []
        self.tables: list[TableCard] = []
        self._notes = NotesView()
        self._upper_terms, self._table_terms = TermsLabel(), TermsLabel()
        self._grid, self._sheets = QGridLayout(), QVBoxLayout()
        self._grid.setColumnStretch(0, 1)
        self._grid.setColumnStretch(1, 1)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(8)
        self._layout.addWidget(self._notes)
        self._layout.addWidget(self._upper_terms)
        self._layout.addLayout(self._sheets)
        self._layout.addLayout(self._grid, 1)
        self._layout.addWidget(self._table_terms)
        self._layout.addStretch()

    def show_section(self, section: Section, explained: TermsLabel | None = None) -> None:
        self._notes.show_notes(section.notes)
        self._upper_terms.explain(texts_above_tables(section), explained)
        self._table_terms.explain(table_texts(section), self._upper_terms)
        take_turns(self, self._fill(section))

    def _fill(self, section: Section) -> Iterator[None]:
        plots, faces, tables = len(section.charts), len(section.faces), len(section.tables)
        discard([*self.plots[plots:], *self.faces[faces:], *self.tables[tables:]])
        del self.plots[plots:], self.faces[faces:], self.tables[tables:]
        if section.charts:
            yield from aside(lambda: import_module(PLOTTING_MODULE))
        for place, cell in enumerate(_grid_cells(section)):
            yield
            self._show_chart(place, section.charts[place])
            self._grid.addWidget(self.plots[place], *cell)
        for place, sheet in enumerate(section.faces):
            yield
            if place == len(self.faces):
                self.faces.append(FacesCard())
                self._sheets.addWidget(self.faces[place])
            self.faces[place].show_sheet(sheet)
        for place, table in enumerate(section.tables):
            yield
            if place == len(self.tables):
                self.tables.append(TableCard(self._exporter))
                self._layout.insertWidget(self._layout.count() - 1, self.tables[place], 1)
            self.tables[place].show_table(table)

    def _show_chart(self, place: int, chart: Chart) -> None:
        if place == len(self.plots):
            from gui.widgets.plot import PlotCard

            self.plots.append(PlotCard(self._exporter))
            self.plots[place].setParent(self)
            self.plots[place].canvas.point_clicked.connect(self.point_clicked)
            self.plots[place].show()
        elif to_json(self.plots[place].chart) == to_json(chart):
            return
        self.plots[place].show_chart(chart)


def _grid_cells(section: Section) -> Iterator[tuple[int, int, int, int]]:
    """Each chart's row, column and their spans."""
    for row, charts in enumerate(section.chart_rows):
        for column in range(len(charts)):
            yield row, column, 1, 2 // len(charts)


def discard(widgets: Sequence[QWidget]) -> None:
    """Hide widgets now, and delete them when the event loop next runs."""
    for widget in widgets:
        widget.hide()
        widget.deleteLater()


class HeadlinesView(QWidget):
    """The row of headline figures, led by any photos."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[tuple[Headline, ...], tuple[Photo, ...]] = ((), ())
        self._parts: list[QWidget] = []
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)

    def show_headlines(self, headlines: tuple[Headline, ...], photos: tuple[Photo, ...]) -> None:
        if (headlines, photos) != self._shown:
            self._shown = (headlines, photos)
            discard(self._parts)
            self._parts = [PhotoView(photo, _PHOTO_SIDE) for photo in photos]
            self._parts.append(_tiles(headlines, 1 if photos else _MAX_ABREAST))
            for part in self._parts:
                self._layout.addWidget(part)
                part.show()
        self.setVisible(bool(headlines or photos))


def _tiles(headlines: tuple[Headline, ...], abreast: int) -> QWidget:
    tiles = QWidget()
    grid = QGridLayout(tiles)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setSpacing(8)
    rows = -(-len(headlines) // abreast)
    for place, headline in enumerate(headlines):
        row, column = divmod(place, -(-len(headlines) // rows))
        grid.addWidget(_tile(headline), row, column)
        grid.setColumnStretch(column, _TILE_WIDTH)
    grid.setColumnStretch(grid.columnCount(), 1)  # these take what the tiles leave
    grid.setRowStretch(rows, 1)
    return tiles


def _tile(headline: Headline) -> QFrame:
    tile = QFrame()
    tile.setMaximumWidth(_TILE_WIDTH)
    tile.setAccessibleName(f"{headline.label}: {headline.value}")
    tile.setProperty("role", "card")
    layout = QVBoxLayout(tile)
    layout.setContentsMargins(12, 7, 12, 7)
    layout.setSpacing(1)
    layout.addWidget(label(headline.label, "faint"))
    layout.addWidget(label(_breaking_at_commas(headline.value), headline.tone))
    if headline.detail:
        layout.addWidget(label(unbroken(headline.detail), "faint"))
    layout.addStretch()
    return tile


def _breaking_at_commas(text: str) -> str:
    """Break a long text such as "at least 57 seen, at most 1.4 × 10¹⁰" between its halves."""
    first, comma, second = text.partition(", ")
    return f"{first},\n{second}" if comma and len(text) > _MAX_LINE_LENGTH else text


class ResultView(QWidget):
    """The right side of a page: an invitation while it is empty, and then a document."""

    changed = Signal()  # a document was shown or taken away

    def __init__(self, title: str, purpose: str, try_sample: Callable[[], None]) -> None:
        super().__init__()
        self.document: Document | None = None
        self._record: Callable[[Progress], Reported] | None = None
        self._partial = False
        self.exporter = Exporter()
        self.banner = label(role="warning")
        self.drop_hint = label(_DROP_HINT, "faint")
        self.sample_button = button("Try with sample data", try_sample, "The sample is synthetic.")
        self.report_button = button("Report…", self.save_report, "Save this as HTML or PDF.")
        self.section_tabs = QTabBar(expanding=False, drawBase=False)
        self.section_tabs.setAccessibleName("Sections")
        self.section_tabs.currentChanged.connect(self._show_section)
        self.section = SectionView(self.exporter)
        self._title = label(role="title")
        self._headlines, self._notes = HeadlinesView(), NotesView()
        self._terms = TermsLabel()
        self.explained_beside: Callable[[], TermsLabel | None] = lambda: None
        self._head = QHBoxLayout()
        self._stack = QStackedWidget()
        self._invitation = _Invitation(title, purpose, self.drop_hint, self.sample_button)
        self._stack.addWidget(self._invitation)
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

    def introduce(self, widget: QWidget) -> None:
        """Put a welcome above the invitation."""
        self._invitation.introduce(widget)

    def add_button(self, text: str, action: Callable[[], object], help: str = "") -> QPushButton:
        """Add an action on the result, such as an export, beside "Report…"."""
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
        """Show a result. `inputs` and `settings` tell a report how to repeat it."""
        document = with_assumptions(document, inputs or {})
        self.document, self._partial = document, partial
        self._record = functools.partial(
            Reported.recorded, document, inputs or {}, settings, since=time.time()
        )
        self._title.setText(document.title)
        self._headlines.show_headlines(document.headlines, document.photos)
        self._notes.show_notes(document.all_notes)
        notes = (note.text for note in document.all_notes)
        self._terms.explain([*map(str, document.headlines), *notes], self.explained_beside())
        self._list_sections([without_mnemonic(section.title) for section in document.sections])
        self._show_section()
        self.report_button.setEnabled(not partial)
        show_text(self.banner, "")
        self._stack.setCurrentIndex(1)
        self.changed.emit()

    def show_stored(self, result: Reported, warning: str) -> None:
        """Show a result that a study kept, with the inputs that it had then."""
        self.show_document(result.document)
        self._record = lambda _: result
        show_text(self.banner, warning)

    def clear(self) -> None:
        self.document = self._record = None
        self._headlines.show_headlines((), ())
        self._show_section()
        show_text(self.banner, "")
        self._stack.setCurrentIndex(0)
        self.changed.emit()

    def set_stale(self, stale: bool) -> None:
        show_text(self.banner, _STALE if stale and self.document else "")

    def mark_incomplete(self) -> None:
        if self._partial and self.document:
            show_text(self.banner, _INCOMPLETE)

    def save_report(self) -> None:
        document, record = self.document, self._record
        if document is None or record is None or self._partial:
            return

        def save(path: Path, chosen: ReportSettings) -> None:
            self.exporter.start(
                lambda progress: write_report(path, [record(progress)], progress, chosen), path
            )

        ReportDialog(self, document.title, [document], save).open()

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
        section = sections[self.section_tabs.currentIndex()] if sections else Section("")
        self.section.show_section(section, self._terms)

    def _document_area(self) -> QScrollArea:
        self._head.addWidget(self._title, 1)
        self._head.addWidget(self.report_button)
        content = QWidget()
        column = QVBoxLayout(content)
        column.setContentsMargins(0, 0, 12, 12)
        column.setSpacing(8)
        column.addLayout(self._head)
        for widget in (self._headlines, self._notes, self._terms, self.section_tabs, self.section):
            column.addWidget(widget)
        column.setStretchFactor(self.section, 1)
        column.addStretch()
        area = QScrollArea(widgetResizable=True)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setWidget(content)
        return area


class _Invitation(QWidget):
    def __init__(self, title: str, purpose: str, hint: QLabel, sample_button: QPushButton) -> None:
        super().__init__()
        terms, middle = TermsLabel(), QWidget(maximumWidth=_INVITATION_WIDTH)
        self._column = QVBoxLayout(middle)
        self._column.setSpacing(12)
        self._column.addStretch(1)
        for text in (label(title, "title"), label(purpose), terms, hint):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self._column.addWidget(text)
        terms.explain([purpose])
        self._column.addWidget(sample_button, 0, Qt.AlignmentFlag.AlignCenter)
        self._column.addStretch(1)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 12, 60)
        layout.addWidget(middle)

    def introduce(self, widget: QWidget) -> None:
        self._column.insertWidget(1, widget)
        self._column.insertSpacing(2, 36)
