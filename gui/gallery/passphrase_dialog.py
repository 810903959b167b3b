"""Asking for a gallery's passphrase, or twice for a new one."""

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.errors import InputError
from engine.gallery.settings import NO_RECOVERY, require_strong
from gui.gallery.dialog import CheckedDialog
from gui.widgets.text import label, show_text


class PassphraseDialog(CheckedDialog):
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
    def check(self) -> None:
        super().check()
        require_strong(self.editors[0].text())


def ask_passphrase(parent: QWidget, name: str, problem: str) -> str | None:
    dialog = PassphraseDialog(parent, f"{name} is encrypted.", "Open", "Passphrase")
    show_text(dialog.problem, problem)
    return dialog.answer()


def ask_new_passphrase(parent: QWidget, name: str) -> str | None:
    text = f"Choose a passphrase for {name}, such as five unrelated words.\n\n{NO_RECOVERY}"
    return NewPassphraseDialog(parent, text, "Encrypt", "New passphrase", "Once more").answer()
