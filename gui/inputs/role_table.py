"""A file's columns, each with a role that the user can change."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from engine.core.wording import counted
from engine.data.source import Role
from engine.documents.document import Column, Table
from engine.readers.preview import ColumnPreview
from gui.widgets.table import TableView
from gui.widgets.text import button, label

_HELP = {
    Role.FEATURES: "The numbers of the embedding.",
    Role.IDENTITY: "Who the row shows.",
    Role.FILE_NAME: "What the row is called; labels and pair lists find it by this.",
    Role.ATTRIBUTE: "Something to group by or to audit, such as gender or age.",
    Role.IGNORED: "Left out.",
}
_ONE_PER_FILE = (Role.IDENTITY, Role.FILE_NAME)


class RoleTable(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.roles: list[Role] = []  # in the order of the columns given
        self._columns: Sequence[ColumnPreview] = ()
        self._listed: list[int] = []
        self.view = TableView()
        self.view.horizontalHeader().setStretchLastSection(True)
        self.summary = label(role="faint")
        self.buttons = {
            role: button(role.capitalize(), partial(self._assign, role), _HELP[role])
            for role in Role
        }
        tools = QHBoxLayout()
        tools.addWidget(label("Use the selected as", wrap=False))
        for one in self.buttons.values():
            one.setAutoDefault(False)
            tools.addWidget(one)
        tools.addStretch()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(tools)
        layout.addWidget(self.view, 1)
        layout.addWidget(self.summary)
        self.view.selectionModel().selectionChanged.connect(self._enable_buttons)

    def show_columns(self, columns: Sequence[ColumnPreview]) -> None:
        self._columns, self.roles = columns, [column.role for column in columns]
        # Labels first: behind hundreds of features, nobody would see them.
        self._listed = sorted(range(len(columns)), key=lambda at: self.roles[at] is Role.FEATURES)
        self._fill()
        self.view.selectRow(0)

    def _assign(self, role: Role) -> None:
        for place in [self._listed[row] for row in self.view.selected_rows()]:
            if role in _ONE_PER_FILE:
                self._vacate(role, self._columns[place].prefix)
            self.roles[place] = role
        scrolled = self.view.verticalScrollBar().value()
        self._fill()
        self.view.verticalScrollBar().setValue(scrolled)
        self.view.setFocus()

    def _vacate(self, role: Role, prefix: str) -> None:
        for place, column in enumerate(self._columns):
            if self.roles[place] is role and column.prefix == prefix:
                self.roles[place] = Role.ATTRIBUTE

    def _fill(self) -> None:
        listed = [self._columns[place] for place in self._listed]
        files = (Column("File", [one.file for one in listed]),)
        columns = (
            *(files if any(one.prefix for one in listed) else ()),
            Column("Column", [one.name for one in listed]),
            Column("Role", [self.roles[place].value for place in self._listed]),
            Column("First values", [one.examples for one in listed]),
        )
        self.view.show_table(Table("Columns", columns))
        self.view.setColumnWidth(len(columns) - 2, 10 * self.fontMetrics().horizontalAdvance("n"))
        counts = [
            f"{role}: {counted(self.roles.count(role), 'column')}"
            for role in Role
            if role in self.roles
        ]
        self.summary.setText(" · ".join(counts))
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        selected = len(self.view.selected_rows())
        for role, one in self.buttons.items():
            one.setEnabled(selected == 1 or (selected > 1 and role not in _ONE_PER_FILE))
