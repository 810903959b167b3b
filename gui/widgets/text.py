"""Labels, tooltips and questions that show text as it is. Qt would otherwise guess at markup."""

import html
import re
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMenu, QMessageBox, QPushButton, QToolButton, QWidget


def label(text: str = "", role: str = "", *, wrap: bool = True) -> QLabel:
    """A plain-text label. The roles are styled in resources/window.qss."""
    widget = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setText(text)
    widget.setProperty("role", role)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    if wrap:
        # A long path must not push its column wider.
        widget.setMinimumWidth(1)
    return widget


def show_text(widget: QLabel, text: str) -> None:
    """Set a label that takes room only while it has something to say."""
    widget.setText(text)
    widget.setVisible(bool(text))


def tooltip(text: str) -> str:
    """Text for `setToolTip`, which always parses markup. Being rich also makes it wrap."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def without_mnemonic(text: str) -> str:
    """Text for a menu entry, tab or button, where a lone & would vanish."""
    return text.replace("&", "&&")


def without_options(text: str) -> str:
    """Text without its hints for the command line, such as " (--claim)"."""
    return re.sub(r" \((gallery \w+ )?--[\w-]+( [\w.-]+)?\)", "", text)


def button(text: str, action: Callable[[], object], help: str = "", role: str = "") -> QPushButton:
    """A push button that calls `action`, with `help` as its tooltip."""
    widget = QPushButton(text)
    widget.setToolTip(tooltip(help))
    widget.setProperty("role", role)
    widget.clicked.connect(lambda: action())
    return widget


def tool_button(text: str, help: str = "", menu: QMenu | None = None) -> QToolButton:
    """A small button, which opens `menu` if it has one."""
    widget = QToolButton()
    widget.setText(text)
    widget.setToolTip(tooltip(help))
    widget.setAccessibleDescription(help)
    if menu is not None:
        widget.setMenu(menu)
        widget.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return widget


def ask(parent: QWidget, question: str, *answers: str) -> str | None:
    """Which of the answers the user chose, or None for Cancel, which is the default."""
    box = _message_box(parent, QMessageBox.Icon.Question, question)
    buttons = {box.addButton(text, QMessageBox.ButtonRole.AcceptRole): text for text in answers}
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    return next((text for one, text in buttons.items() if one is box.clickedButton()), None)


def tell(parent: QWidget | None, message: str) -> None:
    """Report a problem that belongs beside no input."""
    box = _message_box(parent, QMessageBox.Icon.Warning, message)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def _message_box(parent: QWidget | None, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(icon, "Antipode", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    return box
