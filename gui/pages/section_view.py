"""One section of a document: its notes, its plots two abreast, then its tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QVBoxLayout, QWidget

from engine.core.serialisation import to_json
from engine.documents.charts import Chart
from engine.documents.document import Note, Section
from gui.widgets.exporter import Exporter
from gui.widgets.table import TableCard
from gui.widgets.text import label
from gui.widgets.turns import importing, take_turns

if TYPE_CHECKING:
    from gui.widgets.plot import PlotCard

PLOTTING_MODULE = "engine.documents.chart_export"  # brings matplotlib, which loads slowly


class NotesView(QWidget):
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
                self._layout.addWidget(label(note.text, "warning" if note.warning else "faint"))
        self.setVisible(bool(notes))


class SectionView(QWidget):
    """Cards are reused from one section to the next, so that results fill in without flicker."""

    point_clicked = Signal(str)

    def __init__(self, exporter: Exporter) -> None:
        super().__init__()
        self._exporter = exporter
        self.plots: list[PlotCard] = []
        self.tables: list[TableCard] = []
        self._notes = NotesView()
        self._grid = QGridLayout()
        self._grid.setColumnStretch(0, 1)
        self._grid.setColumnStretch(1, 1)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(8)
        self._layout.addWidget(self._notes)
        self._layout.addLayout(self._grid, 1)
        self._layout.addStretch()

    def show_section(self, section: Section) -> None:
        self._notes.show_notes(section.notes)
        take_turns(self, self._fill(section))

    def _fill(self, section: Section) -> Iterator[None]:
        discard([*self.plots[len(section.charts) :], *self.tables[len(section.tables) :]])
        del self.plots[len(section.charts) :], self.tables[len(section.tables) :]
        if section.charts:
            yield from importing(PLOTTING_MODULE)
        for place, cell in enumerate(_grid_cells(section)):
            self._show_chart(place, section.charts[place])
            self._grid.addWidget(self.plots[place], *cell)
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
    for widget in widgets:
        widget.hide()
        widget.deleteLater()
