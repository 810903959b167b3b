"""Asking how photos are to be read."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.photos.settings import PhotoSettings
from gui.preferences import recall, remember
from gui.widgets.file_dialogs import choose_file

_MODELS = ("recognizer", "detector")


def ask_photo_settings(parent: QWidget, path: Path) -> PhotoSettings | None:
    """The settings with which to read a photo or a folder, or None for Cancel."""
    if not recall("photos/recognizer"):
        edit_photo_settings(parent)
    models = {name: recall(f"photos/{name}") or None for name in _MODELS}
    return PhotoSettings.from_values(models) if models["recognizer"] else None


def edit_photo_settings(parent: QWidget) -> None:
    for name in _MODELS:
        if path := choose_file(parent, PhotoSettings.declared()[name].label):
            remember(f"photos/{name}", str(path))
