"""The one table widget: it sorts, searches, copies and exports."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtGui import QFont, QKeyEvent, QKeySequence, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QSizePolicy, QTableView

from engine.core.wording import natural_key
from engine.core.workers import blocks
from engine.documents.document import Column, FaceRow, Photo, Table, cell_text
from engine.documents.text_export import TABLE_FORMATS, save_table, table_csv
from gui.widgets.card import Card
from gui.widgets.exporter import Exporter
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.jobs import JobRunner
from gui.widgets.photos import PhotoViewer, Thumbnails
from gui.widgets.text import tooltip
from gui.widgets.turns import aside, take_turns

Index = QModelIndex | QPersistentModelIndex
PHOTO_SIDE = 56
_ROOT = QModelIndex()
_DISPLAY, _TOOLTIP = Qt.ItemDataRole.DisplayRole.value, Qt.ItemDataRole.ToolTipRole.value
_ALIGNMENT = Qt.ItemDataRole.TextAlignmentRole.value
_DECORATION = Qt.ItemDataRole.DecorationRole.value
_FONT = Qt.ItemDataRole.FontRole.value
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_ROWS_IN_VIEW, _MAX_ROWS_IN_VIEW = 12, 100
_ROWS_MEASURED = 40
_SORTED_AT_ONCE = 4000
_MAX_COLUMN_WIDTH = 340  # where room is short


class TableModel(QAbstractTableModel):
    """A document's table for Qt, sorted and filtered without a Python call per comparison."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.table = Table("", ())
        self.order: Sequence[int] = ()  # the table's row for each row shown
        self.thumbnails = Thumbnails(self, PHOTO_SIDE)
        self._search = ""
        self._sorting = (-1, Qt.SortOrder.AscendingOrder)
        self._ranking: Sequence[int] = ()  # all rows, as they are sorted

    def set_table(self, table: Table) -> None:
        self._show(table, range(table.row_count))
        self.sort(*self._sorting)

    def set_search(self, text: str) -> None:
        """Show only rows with this text, in any case, in one of their text columns."""
        self._search = text.strip().casefold()
        self._show(self.table, self._ranking)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """A long table is sorted on another thread, and keeps its order meanwhile."""
        self._sorting, table = (column, order), self.table
        if not 0 <= column < len(table.columns):
            if not isinstance(self._ranking, range):
                self._show(table, range(table.row_count))
            return
        rank = partial(_ranked, table.columns[column], order == Qt.SortOrder.DescendingOrder)

        def steps() -> Iterator[None]:
            ranking = yield from aside(rank)
            if self.table is table and self._sorting == (column, order):
                self._show(table, ranking)

        if table.row_count > _SORTED_AT_ONCE:
            take_turns(self, steps())
        else:
            self._show(table, rank())

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.table.columns)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _ALIGNMENT, _DECORATION, _TOOLTIP, _FONT):
            return None
        column = self.table.columns[index.column()]
        if role == _ALIGNMENT:
            return _alignment(column)
        cell = column.cells[self.order[index.row()]]
        if column.format == "photo":
            return self.thumbnails.get(str(cell)) if role == _DECORATION and cell else None
        if role == _FONT:
            return _bold() if column.is_best(cell) else None
        if role == _TOOLTIP:
            return tooltip(cell) if isinstance(cell, str) and len(cell) > 30 else None
        return cell_text(column, cell) if role == _DISPLAY else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TOOLTIP, _ALIGNMENT) or orientation == Qt.Orientation.Vertical:
            return None
        column = self.table.columns[section]
        if role == _ALIGNMENT:
            return _alignment(column)
        return column.title if role == _DISPLAY else tooltip(column.help)

    def _show(self, table: Table, ranking: Sequence[int]) -> None:
        order = _matching(table, ranking, self._search) if self._search else ranking
        self.beginResetModel()
        self.table, self._ranking, self.order = table, ranking, order
        self.endResetModel()


def _bold() -> QFont:
    font = QFont()
    font.setBold(True)
    return font


def _alignment(column: Column) -> Qt.AlignmentFlag:
    return _LEFT if column.format in ("text", "photo") else _RIGHT


def _matching(table: Table, rows: Sequence[int], search: str) -> list[int]:
    found = np.zeros(table.row_count, bool)
    for column in table.columns:
        if column.format == "text":
            matches = [search in str(cell or "").casefold() for cell in column.cells]
            found |= np.frombuffer(bytes(matches), bool)
    order = np.asarray(rows, np.intp)
    return cast(list[int], order[found[order]].tolist())


def _ranked(column: Column, descending: bool) -> list[int]:
    """Sort the rows: numbers first, then text in any case, and missing cells last either way."""
    keys: list[Any] = [natural_key(one) if isinstance(one, str) else one for one in column.cells]
    texts = [row for row, key in enumerate(keys) if isinstance(key, str)]
    others = [row for row, key in enumerate(keys) if not isinstance(key, str)]
    numbers = [row for row in others if keys[row] is not None and keys[row] == keys[row]]
    missing = [row for row in others if keys[row] is None or keys[row] != keys[row]]

    def in_order(rows: list[int]) -> Iterable[int]:
        # In parts, since one sort holds the interpreter until it ends.
        parts = (rows[part] for part in blocks(len(rows), _SORTED_AT_ONCE))
        runs = [sorted(part, key=keys.__getitem__, reverse=descending) for part in parts]
        return heapq.merge(*runs, key=keys.__getitem__, reverse=descending)

    return [*in_order(numbers), *in_order(texts), *missing]


class TableView(QTableView):
    """Shows a table whose rows can be sorted, selected and copied."""

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAlternatingRowColors(True)
        self.rows = TableModel(self)
        self.setModel(self.rows)
        self._copier = JobRunner(self)
        self._widths: list[int] = []  # that the columns' texts need
        self.rows.thumbnails.arrived.connect(self.viewport().update)
        self.clicked.connect(self._open_clicked)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        # To paint itself, it would ask of every row whether it is selected. So it sees none.
        header.setSelectionModel(QItemSelectionModel(self.rows, header))
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)

    def show_table(self, table: Table) -> None:
        if table.title != self.rows.table.title:
            self.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        self.rows.set_table(table)
        self.setAccessibleName(table.title)
        metrics = self.fontMetrics()
        has_photos = len(table.text_columns) < len(table.columns)
        self.verticalHeader().setDefaultSectionSize(
            PHOTO_SIDE + 4 if has_photos else metrics.height() + 8
        )
        # Measured here, from a few cells: Qt would ask the model for every role of a thousand.
        step, self._widths = max(1, table.row_count // _ROWS_MEASURED), []
        for column in table.columns:
            texts = [cell_text(column, cell) for cell in column.cells[::step] + column.cells[:20]]
            widths = (
                [PHOTO_SIDE] if column.format == "photo" else map(metrics.horizontalAdvance, texts)
            )
            width = max([metrics.horizontalAdvance(column.title) + 2, *widths])
            width += 0 if column.best is None else width // 8  # bold is wider
            self._widths.append(width + 22)
        self._spread_columns()

    def paintEvent(self, event: QPaintEvent) -> None:
        # Called from here, Qt keeps the interpreter. It would else queue for it at every cell.
        super().paintEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._spread_columns()

    def _spread_columns(self) -> None:
        """Fill the width: share out any spare room, or else cut the longest texts."""
        room, widths = self.viewport().width(), self._widths
        most = max(widths, default=0)
        while most > _MAX_COLUMN_WIDTH and sum(min(most, one) for one in widths) > room:
            most = max(_MAX_COLUMN_WIDTH, most * 19 // 20)
        widths = [min(most, one) for one in widths]
        growing = [column.format != "photo" for column in self.rows.table.columns]
        spare = max(0, room - sum(widths)) // max(1, sum(growing))
        for place, (width, grows) in enumerate(zip(widths, growing, strict=False)):
            self.setColumnWidth(place, width + spare * grows)

    def height_for(self, rows: int) -> int:
        """The height that shows that many rows, above a scroll bar."""
        header, bar = self.horizontalHeader().sizeHint(), self.horizontalScrollBar().sizeHint()
        return (
            header.height() + rows * self.verticalHeader().defaultSectionSize() + bar.height() + 2
        )

    def selected_rows(self) -> list[int]:
        """Places in the table as it was given, whatever the sorting."""
        selection = self.selectionModel().selection()
        spans = map(selection.at, range(selection.count()))
        shown = {row for span in spans for row in range(span.top(), span.bottom() + 1)}
        return [self.rows.order[row] for row in sorted(shown)]

    def shown_table(self) -> Table:
        return _with_rows(self.rows.table, self.rows.order)

    def copy(self) -> None:
        """Copy the selected rows, or all, as text that pastes into a spreadsheet."""
        table, rows = self.rows.table, self.selected_rows() or self.rows.order
        self._copier.start(
            lambda _: table_csv(_with_rows(table, rows), "\t"), QApplication.clipboard().setText
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif not (_is_enter(event) and self._open_photos(self.currentIndex())):
            super().keyPressEvent(event)

    def _open_clicked(self, index: QModelIndex) -> None:
        if index.isValid() and self.rows.table.columns[index.column()].format == "photo":
            self._open_photos(index)

    def _open_photos(self, index: QModelIndex) -> bool:
        """Show the row's photos large, that of this cell first. False if the row has none."""
        if not index.isValid():
            return False
        row = self.rows.order[index.row()]
        photos = {
            place: Photo(str(column.cells[row]), column.title)
            for place, column in enumerate(self.rows.table.columns)
            if column.format == "photo" and column.cells[row]
        }
        if photos:
            first = [*photos].index(index.column()) if index.column() in photos else 0
            PhotoViewer(self, FaceRow(self.rows.table.title, (*photos.values(),)), first).open()
        return bool(photos)


def _is_enter(event: QKeyEvent) -> bool:
    return event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)


def _with_rows(table: Table, rows: Sequence[int]) -> Table:
    columns = [replace(one, cells=[one.cells[row] for row in rows]) for one in table.columns]
    return replace(table, columns=tuple(columns))


class TableCard(Card):
    """A `TableView` in a card, with tools to search, copy and export."""

    def __init__(self, exporter: Exporter) -> None:
        self.view = TableView()
        super().__init__(self.view)
        self._exporter = exporter
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the table")
        self.search.setFixedWidth(170)
        self.search.textChanged.connect(self.view.rows.set_search)
        self.head.addWidget(self.search)
        self.add_tool("Copy", "Copy the selected rows, or all.").clicked.connect(self.view.copy)
        self.export_button = self.add_tool("Export…", "Save as CSV or LaTeX.")
        self.export_button.clicked.connect(self._save)

    def show_table(self, table: Table) -> None:
        # A card is reused for other tables, whose rows an old search would hide.
        long = table.row_count > _ROWS_IN_VIEW
        if not long or table.title != self.view.rows.table.title:
            self.search.clear()
        self.set_texts(table.title, table.caption)
        self.view.show_table(table)
        self.view.setMinimumHeight(self.view.height_for(min(table.row_count, _ROWS_IN_VIEW)))
        self.view.setMaximumHeight(self.view.height_for(min(table.row_count, _MAX_ROWS_IN_VIEW)))
        policy = self.sizePolicy()
        policy.setVerticalPolicy(
            QSizePolicy.Policy.Preferred if long else QSizePolicy.Policy.Maximum
        )
        self.setSizePolicy(policy)
        self.search.setVisible(long)

    def _save(self) -> None:
        table = self.view.shown_table()
        # The window owns the dialog: a result that arrives meanwhile may discard this card.
        if path := choose_destination(self.window(), "Save table", table.title, TABLE_FORMATS):
            self._exporter.start(lambda _: save_table(table, path), path)
