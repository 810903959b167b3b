"""A page's kept results: a tab for each beside the latest, and one that compares them."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QInputDialog, QTabBar, QVBoxLayout, QWidget

from engine.app.report import Reported
from engine.app.studies.kept import KeptComparison, same_result
from engine.app.studies.reporting import reported
from engine.app.studies.study import Entry
from engine.core.progress import Progress
from gui.widgets.jobs import JobRunner
from gui.widgets.results import ResultView
from gui.widgets.text import ask, tool_button, tooltip, without_mnemonic

Recorder = Callable[[Progress], Entry]
_Compared = tuple[Entry | None, list[str], Reported | None]
_LATEST, _COMPARISON, _FIRST_KEPT = range(3)


class KeptResults(QWidget):
    """The tabs above a page's result. They take room only once a result is kept."""

    changed = Signal()
    failed = Signal(str, str)

    def __init__(self, latest: ResultView, holder: QWidget, column: QVBoxLayout) -> None:
        super().__init__(visible=False)
        self.entries: list[Entry] = []
        self._latest_view, self._holder, self._column = latest, holder, column
        self._view: ResultView | None = None  # of all but the latest, made when first needed
        self._latest: Recorder | None = None
        self._names: list[str] = []
        self._comparison: Reported | None = None
        self._outdated = False
        self._keeper, self._comparer = JobRunner(self), JobRunner(self)
        for runner in (self._keeper, self._comparer):
            runner.failed.connect(self.failed)
        self._keeper.failed.connect(lambda *_: self._allow_keeping(self._latest is not None))
        help = "Keep the result in the study, to compare the next ones with."
        self.keep_button = latest.add_button("Keep", self.keep, help)
        self._keep_tool = tool_button("Keep latest", help)
        self._keep_tool.clicked.connect(self.keep)
        self._allow_keeping(False)
        self.tabs = QTabBar(expanding=False, drawBase=False, elideMode=Qt.TextElideMode.ElideRight)
        self.tabs.setAccessibleName("Kept results")
        self.tabs.currentChanged.connect(self._on_chosen)
        self.tabs.tabBarDoubleClicked.connect(self._rename)
        self._tools = tool_button("Rename…"), tool_button("Remove")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 2, 12, 0)
        layout.addWidget(self.tabs, 1)
        layout.addWidget(self._keep_tool)
        for tool, action in zip(self._tools, (self._rename, self._remove), strict=True):
            tool.clicked.connect(partial(self._act_on_current, action))
            layout.addWidget(tool)
        column.insertWidget(0, self)

    @property
    def shown_view(self) -> ResultView:
        return self._view if self._view and self._holder.isHidden() else self._latest_view

    def set_latest(self, record: Recorder | None) -> None:
        """Bring the page's own result to the front. `record` is None unless it is complete."""
        self._latest, self._outdated = record, True
        self._comparer.cancel()
        self._allow_keeping(record is not None)
        self.tabs.setCurrentIndex(_LATEST)
        if self.entries:
            self.tabs.setTabText(_LATEST, "Latest")
            self.tabs.setTabVisible(_COMPARISON, len(self.entries) + (record is not None) > 1)

    def set_entries(self, entries: Sequence[Entry]) -> None:
        """Have these kept results in place of all others."""
        self._keeper.cancel()
        self.entries = list(entries)
        self.compare()

    def keep(self) -> None:
        if self._latest and not self._keeper.busy:
            self._allow_keeping(False)
            self._keeper.start(self._latest, self._add)

    def compare(self, *, show: bool = False) -> None:
        """Bring the tabs up to date. With `show`, go to the comparison if it overlays curves."""
        self._comparer.cancel()
        self._outdated = False
        if self.entries:
            job = partial(_compare, tuple(self.entries), self._latest)
            self._comparer.start(job, partial(self._take, show))
        else:
            self._take(False, (None, [], None))

    def _allow_keeping(self, allowed: bool) -> None:
        for button in (self.keep_button, self._keep_tool):
            button.setEnabled(allowed)

    def _add(self, entry: Entry) -> None:
        if not any(same_result(entry, one) for one in self.entries):
            self.entries.append(replace(entry, kept=True))
            self.changed.emit()
        self.compare()

    def _take(self, show: bool, compared: _Compared) -> None:
        latest, names, self._comparison = compared
        self._names = names[: len(self.entries)]
        is_new = len(names) > len(self.entries)
        self._allow_keeping(is_new if self.entries else self._latest is not None)
        if latest is not None:
            self._latest = lambda _: latest
        current = self.tabs.currentIndex()
        titles = ["Latest" + f": {names[-1]}" * is_new if names else "", "Comparison", *self._names]
        with QSignalBlocker(self.tabs):
            while self.tabs.count():
                self.tabs.removeTab(0)
            for place, title in enumerate(titles):
                self.tabs.addTab(without_mnemonic(title))
                self.tabs.setTabToolTip(place, tooltip(title))
            self.tabs.setTabVisible(_COMPARISON, self._comparison is not None)
            if show and self._comparison and any(one.systems for one in self.entries):
                current = _COMPARISON
            self.tabs.setCurrentIndex(current if self.tabs.isTabVisible(current) else _LATEST)
        self.setVisible(bool(self.entries))
        self._show_current()

    def _on_chosen(self, place: int) -> None:
        if place == _COMPARISON and self._outdated:
            self.compare()
        elif not self._comparer.busy or place == _LATEST:
            self._show_current()

    def _show_current(self) -> None:
        place, shown = self.tabs.currentIndex(), self._comparison
        self._keep_tool.setVisible(place == _COMPARISON)
        for tool in self._tools:
            tool.setVisible(place >= _FIRST_KEPT)
        if place >= _FIRST_KEPT:
            entry = self.entries[place - _FIRST_KEPT]
            shown = reported(entry)
        if place != _LATEST and shown:
            if self._view is None:
                self._view = ResultView("", "", lambda: None)
                self._column.addWidget(self._view, 1)
            self._view.show_stored(shown, "")
        self._holder.setVisible(place == _LATEST or not shown)
        if self._view:
            self._view.setVisible(self._holder.isHidden())

    def _act_on_current(self, action: Callable[[int], None]) -> None:
        action(self.tabs.currentIndex())

    def _rename(self, place: int) -> None:
        if (at := place - _FIRST_KEPT) < 0 or self._comparer.busy:
            return
        question = "Its name in tables and legends. Without one, it is named by its settings:"
        typed, confirmed = QInputDialog.getText(self, "Rename", question, text=self._names[at])
        if confirmed:
            self.entries[at] = replace(self.entries[at], name=" ".join(typed.split()))
            self.changed.emit()
            self.compare()

    def _remove(self, place: int) -> None:
        if (at := place - _FIRST_KEPT) < 0 or self._comparer.busy:
            return
        if ask(self, f"Remove the kept result “{self._names[at]}”?", "Remove"):
            self.tabs.setCurrentIndex(_LATEST)
            del self.entries[at]
            self.changed.emit()
            self.compare()


def _compare(kept: tuple[Entry, ...], record: Recorder | None, progress: Progress) -> _Compared:
    """The latest entry, the names of all different results, and their comparison."""
    latest = record(progress) if record else None
    is_new = latest is not None and not any(same_result(latest, one) for one in kept)
    compared = KeptComparison([*kept, latest] if latest and is_new else kept)
    shown = compared.reported() if len(compared.names) > 1 else None
    return latest, compared.names, shown
