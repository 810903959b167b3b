"""A document's table for Qt's views, sorted and filtered without a Python call per comparison."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from engine.documents.document import Column, Table, cell_text
from gui.widgets.text import tooltip
from gui.widgets.thumbnails import Thumbnails

Index = QModelIndex | QPersistentModelIndex
PHOTO_SIDE = 56
_ROOT = QModelIndex()
_DISPLAY, _TOOLTIP = Qt.ItemDataRole.DisplayRole.value, Qt.ItemDataRole.ToolTipRole.value
_ALIGNMENT = Qt.ItemDataRole.TextAlignmentRole.value
_DECORATION = Qt.ItemDataRole.DecorationRole.value
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class TableModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.table = Table("", ())
        self.order: Sequence[int] = ()  # the table's row for each row shown
        self.thumbnails = Thumbnails(self, PHOTO_SIDE)
        self._search = ""
        self._sorting = (-1, Qt.SortOrder.AscendingOrder)

    def set_table(self, table: Table) -> None:
        self._arrange(table)

    def set_search(self, text: str) -> None:
        """Show only rows with this text, in any case, in one of their text columns."""
        self._search = text.strip().casefold()
        self._arrange(self.table)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = (column, order)
        self._arrange(self.table)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.table.columns)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _ALIGNMENT, _DECORATION, _TOOLTIP):
            return None
        column = self.table.columns[index.column()]
        if role == _ALIGNMENT:
            return _alignment(column)
        cell = column.cells[self.order[index.row()]]
        if column.format == "photo":
            return self.thumbnails.get(str(cell)) if role == _DECORATION and cell else None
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

    def _arrange(self, table: Table) -> None:
        order: Sequence[int] = range(table.row_count)
        if self._search:
            order = _matching(table, self._search)
        column, direction = self._sorting
        if 0 <= column < len(table.columns):
            order = _sorted(order, table.columns[column], direction == Qt.SortOrder.DescendingOrder)
        self.beginResetModel()
        self.table, self.order = table, order
        self.endResetModel()


def _alignment(column: Column) -> Qt.AlignmentFlag:
    return _LEFT if column.format in ("text", "photo") else _RIGHT


def _matching(table: Table, search: str) -> list[int]:
    rows: set[int] = set()
    for column in table.columns:
        if column.format == "text":
            cells = enumerate(column.cells)
            rows.update(row for row, cell in cells if cell and search in str(cell).casefold())
    return sorted(rows)


def _sorted(rows: Sequence[int], column: Column, descending: bool) -> list[int]:
    """Numbers come first, then text in any case, and missing cells last in both directions."""
    cells: list[Any] = column.cells
    texts = [row for row in rows if isinstance(cells[row], str)]
    others = [row for row in rows if not isinstance(cells[row], str)]
    numbers = [row for row in others if cells[row] is not None and cells[row] == cells[row]]
    missing = [row for row in others if cells[row] is None or cells[row] != cells[row]]
    numbers.sort(key=cells.__getitem__, reverse=descending)
    texts.sort(key=lambda row: cells[row].casefold(), reverse=descending)
    return numbers + texts + missing
