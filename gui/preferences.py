"""What the window remembers between runs: choices and paths, never faces or passphrases."""

from PySide6.QtCore import QSettings


def _store() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "Antipode", "Antipode")


def recall(key: str, default: str = "") -> str:
    return str(_store().value(key, default))


def remember(key: str, value: str) -> None:
    _store().setValue(key, value)
