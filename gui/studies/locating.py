"""Asking where a study's missing or changed inputs are."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.studies.whereabouts import Trouble
from gui.widgets.file_dialogs import choose_file, choose_folder
from gui.widgets.text import ask

_FILE, _FOLDER = "Locate file…", "Locate folder…"


def ask_whereabouts(parent: QWidget, trouble: Trouble) -> Path | None:
    """The input's new place; its old one if the user goes on as things are; None to give up."""
    go_on = "Open without it" if trouble.missing else "Use the changed one"
    question = (
        f"{trouble}\n\nThe saved results are shown in any case, but cannot be repeated without it."
    )
    while answer := ask(parent, question, _FILE, _FOLDER, go_on):
        if answer == go_on:
            return trouble.path
        choose = choose_file if answer == _FILE else choose_folder
        if path := choose(parent, f"Locate {trouble.path.name}"):
            return path
    return None
