"""The frame of the gallery's small dialogs."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QVBoxLayout, QWidget

from engine.core.errors import InputError
from gui.widgets.text import label, show_text


class CheckedDialog(QDialog):
    """Widgets in a column above two buttons. It stays open while `check` raises InputError."""

    def __init__(self, parent: QWidget, title: str, action: str, *widgets: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(400)
        self.problem = label(role="problem")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.action_button = buttons.addButton(action, QDialogButtonBox.ButtonRole.AcceptRole)
        self.action_button.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (*widgets, self.problem, buttons):
            layout.addWidget(widget)
        self.problem.hide()

    def check(self) -> None:
        raise NotImplementedError

    def accept(self) -> None:
        try:
            self.check()
        except InputError as error:
            show_text(self.problem, str(error))
            self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
        else:
            super().accept()

    def confirmed(self) -> bool:
        """Show the dialog and wait. Its widgets can be read until the event loop next runs."""
        accepted = self.exec() == QDialog.DialogCode.Accepted
        self.deleteLater()
        return accepted
