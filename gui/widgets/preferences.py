"""What the window remembers between runs: choices and paths, never faces or passphrases."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QSettings

from engine.core.files import OWNER_ONLY


def _store() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "Antipode", "Antipode")


def recall(key: str, default: str = "") -> str:
    """The text that was remembered under `key`, or `default`."""
    return str(_store().value(key, default))


def remember(key: str, value: str) -> None:
    """Keep a text for later runs, in a file that only its owner can read."""
    store = _store()
    _make_private(Path(store.fileName()))
    store.setValue(key, value)


def _make_private(path: Path) -> None:
    """Create the file for its owner only, or make it so. Qt keeps the mode that it finds."""
    with suppress(OSError):  # the window works without preferences
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(OWNER_ONLY)
        path.chmod(OWNER_ONLY)
