"""The menu of files that were opened last."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from gui.preferences import recall, remember
from gui.widgets.text import without_mnemonic

_KEY = "recent files"
_MOST = 10


def note_recent(path: Path) -> None:
    names = dict.fromkeys([str(path.absolute()), *recall(_KEY).splitlines()])
    remember(_KEY, "\n".join(list(names)[:_MOST]))


class RecentMenu(QMenu):
    def __init__(self, parent: QWidget, open_paths: Callable[[Sequence[Path]], None]) -> None:
        super().__init__("Open &recent", parent)
        self._open_paths = open_paths
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        names = recall(_KEY).splitlines()
        for name in names:
            self.addAction(without_mnemonic(name), partial(self._open_paths, [Path(name)]))
        self.addSeparator()
        self.addAction("Clear the list", partial(remember, _KEY, "")).setEnabled(bool(names))
