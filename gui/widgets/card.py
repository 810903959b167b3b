"""The titled frame around a plot or a table."""

from PySide6.QtWidgets import QFrame, QHBoxLayout, QMenu, QToolButton, QVBoxLayout, QWidget

from gui.widgets.text import label, show_text, tool_button


class Card(QFrame):
    """A frame around `content`, with a title and tools above it and a caption below."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._title, self._caption = label(role="heading"), label(role="faint")
        self.head = QHBoxLayout()
        self.head.setSpacing(0)
        self.head.addWidget(self._title, 1)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(10, 6, 10, 8)
        self.column.setSpacing(3)
        self.column.addLayout(self.head)
        self.column.addWidget(content, 1)
        self.column.addWidget(self._caption)
        self.column.addStretch()

    def set_texts(self, title: str, caption: str) -> None:
        self._title.setText(title)
        show_text(self._caption, caption)

    def add_tool(self, text: str, help: str, menu: QMenu | None = None) -> QToolButton:
        tool = tool_button(text, help, menu)
        tool.setAutoRaise(True)
        self.head.addWidget(tool)
        return tool
