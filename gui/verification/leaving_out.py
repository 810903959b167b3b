"""Leaving samples out from the tables of worst pairs, and putting them back."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu

from engine.core.wording import counted
from engine.verification.several import each_of
from gui.pages.analysis_page import AnalysisPage
from gui.widgets.fields import ChecklistField
from gui.widgets.text import without_mnemonic

if TYPE_CHECKING:
    from engine.verification.evaluation import WorstPair
    from engine.verification.protocols import Sample

_SECTION = "Worst pairs"
_MAX_OFFERED = 8


class LeftOutField(ChecklistField):
    """The samples that are left out, each with a tick that puts it back."""

    def __init__(self) -> None:
        super().__init__({}, columns=1)

    def set_value(self, value: Sequence[str]) -> None:
        self.set_options({key: key for key in value})
        super().set_value(value)


class LeaveOutMenu(QMenu):
    """Offers the samples of the selected worst pairs, or else those that turn up most often."""

    def __init__(self, page: AnalysisPage[Any]) -> None:
        super().__init__(page)
        self._page, results = page, page.results
        self.button = results.add_button(
            "Leave out", lambda: None, "Leave a misfiled sample out, and evaluate again."
        )
        self.button.setMenu(self)
        self.aboutToShow.connect(self._fill)
        results.section.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        results.section.customContextMenuRequested.connect(self._pop_up)
        for signal in (results.section_tabs.currentChanged, page.finding_changed):
            signal.connect(lambda *_: self.button.setVisible(self._is_at_hand))
        self.button.hide()

    @property
    def _is_at_hand(self) -> bool:
        tabs = self._page.results.section_tabs
        return tabs.tabText(tabs.currentIndex()) == _SECTION

    def _pop_up(self, place: QPoint) -> None:
        if self._is_at_hand:
            self.popup(self._page.results.section.mapToGlobal(place))

    def _fill(self) -> None:
        self.clear()
        page = self._page
        if page.finding is None or page.results.stale:
            self.addAction("Evaluate again, to choose among its samples", page.trigger)
            return
        left_out: tuple[str, ...] = page.form.value("leave_out")
        for sample, count in self._samples(page.finding.result).most_common(_MAX_OFFERED):
            text = f"Leave out {sample.key}" + f", filed as {sample.identity}" * bool(
                sample.identity
            )
            self._offer(f"{text} (in {counted(count, 'worst pair')})", (*left_out, sample.key))
        self.addSeparator()
        for key in left_out:
            self._offer(f"Put back {key}", tuple(one for one in left_out if one != key))

    def _samples(self, found: Any) -> "Counter[Sample]":
        """The samples to offer, each with the number of different worst pairs that it is in."""
        from engine.verification.reports.evaluation import worst_rows

        tables = [rows for result in each_of(found) for rows in worst_rows(result)]
        pairs = dict.fromkeys(_sides(pair) for rows in tables for _, pair in rows)
        counts = Counter(sample for sides in pairs for sample in sides)
        selected = [
            sample
            for rows, card in zip(tables, self._page.results.section.tables, strict=False)
            for row in card.view.selected_rows()
            for sample in _sides(rows[row][1])
        ]
        return Counter({sample: counts[sample] for sample in selected}) or counts

    def _offer(self, text: str, keys: tuple[str, ...]) -> None:
        self.addAction(without_mnemonic(text), partial(self._run_without, keys))

    def _run_without(self, keys: tuple[str, ...]) -> None:
        self._page.form.set_values({"leave_out": keys})
        self._page.trigger()


def _sides(pair: "WorstPair") -> "tuple[Sample, Sample]":
    return pair.reference, pair.probe
