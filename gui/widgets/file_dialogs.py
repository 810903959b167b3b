"""File dialogs that start in the folder last used and never replace a file without asking."""

import re
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtWidgets import QFileDialog, QWidget

from engine.core.paths import portable_name
from gui.widgets.recent_files import note_browsed, start_folder
from gui.widgets.text import ask

ANY_FILE = "All files (*)"


def choose_file(parent: QWidget, title: str, filters: str = ANY_FILE) -> Path | None:
    """Ask for an existing file. None for Cancel."""
    return _remembered(QFileDialog.getOpenFileName(parent, title, _start(), filters)[0])


def choose_files(parent: QWidget, title: str, filters: str = ANY_FILE) -> list[Path]:
    """Ask for existing files. Empty for Cancel."""
    return note_browsed(QFileDialog.getOpenFileNames(parent, title, _start(), filters)[0])


def choose_folder(parent: QWidget, title: str) -> Path | None:
    """Ask for an existing folder. None for Cancel."""
    return _remembered(QFileDialog.getExistingDirectory(parent, title, _start()))


def choose_destination(
    parent: QWidget, title: str, name: str, formats: Mapping[str, str]
) -> Path | None:
    """A path that ends as one of `formats`, such as {".csv": "CSV"}; `name` is the suggestion."""
    suffixes = {f"{kind} (*{suffix})": suffix for suffix, kind in formats.items()}
    suggestion = Path(_start(), portable_name(re.sub(r"\W+", "-", name).strip("-").lower()))
    typed, chosen = QFileDialog.getSaveFileName(parent, title, str(suggestion), ";;".join(suffixes))
    path = _remembered(typed)
    if path is None or path.suffix.lower() in formats:
        return path
    # The dialog asked about the name as typed, not about this one.
    path = path.with_name(path.name + suffixes.get(chosen, next(iter(formats))))
    if path.exists() and not ask(parent, f"{path.name} exists. Replace it?", "Replace"):
        return None
    return path


def dropped_paths(content: QMimeData) -> list[Path]:
    """The local files and folders that a drag carries."""
    return [Path(url.toLocalFile()) for url in content.urls() if url.isLocalFile()]


def _start() -> str:
    return str(start_folder())


def _remembered(name: str) -> Path | None:
    return next(iter(note_browsed([name])), None)
