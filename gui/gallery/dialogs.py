"""The frame of the gallery's small dialogs, and those that ask for a passphrase."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.gallery.settings import NO_RECOVERY, require_strong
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


class PassphraseDialog(CheckedDialog):
    """Asks for a passphrase in one hidden field for each prompt. All must agree."""

    def __init__(self, parent: QWidget, text: str, action: str, *prompts: str) -> None:
        self.editors = [QLineEdit(placeholderText=prompt) for prompt in prompts]
        for editor in self.editors:
            editor.setEchoMode(QLineEdit.EchoMode.Password)
            editor.setAccessibleName(editor.placeholderText())
        super().__init__(parent, "Passphrase", action, label(text), *self.editors)
        self.editors[0].setFocus()

    def check(self) -> None:
        typed = {editor.text() for editor in self.editors}
        if len(typed) > 1:
            raise InputError("The two passphrases differ.")
        if "" in typed:
            raise InputError("Type a passphrase.")

    def answer(self) -> str | None:
        return self.editors[0].text() if self.confirmed() else None


class NewPassphraseDialog(PassphraseDialog):
    """Also refuses a weak passphrase."""

    def check(self) -> None:
        super().check()
        require_strong(self.editors[0].text())


def ask_passphrase(parent: QWidget, name: str, problem: str) -> str | None:
    """The passphrase of the gallery `name`, or None for Cancel. `problem` is the last try's."""
    dialog = PassphraseDialog(parent, f"{name} is encrypted.", "Open", "Passphrase")
    show_text(dialog.problem, problem)
    return dialog.answer()


def ask_new_passphrase(parent: QWidget, name: str) -> str | None:
    """A new passphrase, typed twice, or None for Cancel."""
    text = f"Choose a passphrase for {name}, such as five unrelated words.\n\n{NO_RECOVERY}"
    return NewPassphraseDialog(parent, text, "Encrypt", "New passphrase", "Once more").answer()
