"""Where the user has been: the menu of recent files, and the folder in which dialogs start.

A path often bears a name, as Ada.npy and photos/Ada do. So what outlasts the program is only
galleries, studies and datasets of many people.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QMenu, QWidget

from engine.app.studies.study import STUDY_SUFFIX
from engine.core.files import GALLERY_SUFFIX
from engine.data.dataset import Dataset
from gui.widgets.preferences import recall, remember
from gui.widgets.text import without_mnemonic

_KEY = "recent"
_UNSCREENED_FILES, _UNSCREENED_FOLDER = "recent files", "last folder"  # as 0.1.0 kept them
_MAX_FILES = 10
_MIN_UNLABELLED = 100  # fewer samples without identities may well be one person's
_browsed: list[Path] = []  # in this run


def note_recent(path: Path) -> None:
    """Put a path at the top of the recent files."""
    _keep([path.absolute(), *_recent()])


def last_gallery() -> Path | None:
    """The gallery that was last opened or saved."""
    return next((path for path in _recent() if path.suffix.lower() == GALLERY_SUFFIX), None)


def note_dataset(dataset: Dataset, path: Path) -> None:
    """List the path by which a dataset was opened, unless it may be one person's."""
    if dataset.people > 1 or (not dataset.people and len(dataset) >= _MIN_UNLABELLED):
        note_recent(path)


def forget_recent(path: Path) -> None:
    """Take a path out of the recent files."""
    _keep(one for one in _recent() if one != path.absolute())


def screen_old_entries() -> None:
    """Keep only galleries and studies of what 0.1.0 listed: its data may be one person's."""
    if old := [*map(Path, recall(_UNSCREENED_FILES).splitlines())]:
        _keep([*_recent(), *(one for one in old if one.suffix in (GALLERY_SUFFIX, STUDY_SUFFIX))])
        remember(_UNSCREENED_FILES, "")
    if recall(_UNSCREENED_FOLDER):
        remember(_UNSCREENED_FOLDER, "")
        _clear_dialog_history()


def start_folder() -> Path:
    """The folder of the file last chosen in this run, or else of the newest recent file."""
    return next((path.parent for path in (*_browsed, *_recent())), Path.home())


def note_browsed(names: Iterable[str]) -> list[Path]:
    """The paths that a file dialog has returned. Call after every dialog, also a cancelled one."""
    _clear_dialog_history()
    paths = [Path(name) for name in names if name]
    _browsed[:] = paths[:1] or _browsed
    return paths


def _clear_dialog_history() -> None:
    """Remove the folders that Qt's file dialog has noted in a settings file of Qt's own."""
    settings = QSettings(QSettings.Scope.UserScope, "QtProject")
    for key in ("history", "lastVisited"):
        settings.remove(f"FileDialog/{key}")


def _recent() -> list[Path]:
    return [*map(Path, recall(_KEY).splitlines())]


def _keep(paths: Iterable[Path]) -> None:
    listed = [*dict.fromkeys(paths)]
    # However many datasets follow it, the last gallery stays on offer.
    gallery = [path for path in listed if path.suffix.lower() == GALLERY_SUFFIX][:1]
    remember(_KEY, "\n".join(map(str, dict.fromkeys([*listed[:_MAX_FILES], *gallery]))))


class RecentMenu(QMenu):
    """The menu of recent files, filled each time that it opens."""

    def __init__(self, parent: QWidget, open_paths: Callable[[Sequence[Path]], None]) -> None:
        super().__init__("Open &recent", parent)
        self._open_paths = open_paths
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        paths = _recent()
        for path in paths:
            self.addAction(without_mnemonic(str(path)), partial(self._open_paths, [path]))
        self.addSeparator()
        self.addAction("Clear the list", partial(_keep, ())).setEnabled(bool(paths))
