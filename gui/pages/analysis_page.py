"""A page that runs one `Analysis` on its form, and whose result a study can keep."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent

from engine.app.analyses import Analysis, Request
from engine.app.studies.study import Entry, record_entry
from engine.core.progress import Progress
from engine.documents.document import Document
from gui.inputs.workspace import Workspace
from gui.pages.kept import KeptResults
from gui.pages.page import Page
from gui.widgets.results import ResultView

Result = TypeVar("Result")


@dataclass(frozen=True)
class Finding(Generic[Result]):
    """A result with the request that gave it and its wording."""

    request: Request[Result]
    result: Result
    document: Document
    found_at: float = field(default_factory=time.time)

    @staticmethod
    def of(request: Request[Result], result: Result) -> "Finding[Result]":
        return Finding(request, result, request.analysis.present(result))

    def entry(self, progress: Progress) -> Entry:
        """As a study keeps it. This hashes the inputs, so it belongs on a worker."""
        return record_entry(self.request, (self.result, self.document), self.found_at, progress)


class AnalysisPage(Page, Generic[Result]):
    """A page that runs an analysis on its form and shows the result as it fills in.

    Subclasses set `analysis`, fill the form, and define `try_sample`.
    """

    analysis: Analysis[Result]
    finding_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.finding: Finding[Result] | None = None  # the last complete result
        # Behind the result on show, also one that is filling in or that a study kept:
        self.shown_request: Request[Result] | None = None
        self.edited = False  # whether the form has moved on from the result or running job
        self.kept = KeptResults(self.results, self.front, self.result_column)
        self.kept.failed.connect(self.show_problem)
        self.finding_changed.connect(self._offer_to_keep)
        self.form.changed.connect(self._show_applying)
        self.runner.cancelled.connect(self._break_off)
        self.runner.failed.connect(self._break_off)

    @property
    def shown_results(self) -> ResultView:
        return self.kept.shown_view

    def add_inputs(self, *names: str) -> None:
        """Add the fields for the named inputs of the analysis, in this order."""
        for name in names:
            self.form.add_input(self.analysis.input_named(name))

    def request(self) -> Request[Result]:
        """What the form asks for now. Raises InputError."""
        inputs = self.form.inputs()
        return Request(self.analysis, inputs, self.form.settings(self.analysis.settings_type))

    def restore(self, values: dict[str, Any]) -> None:
        """Set the form from a request's inputs and settings, so that `request` gives it again.

        A page with fields of its own, such as a choice of mode, sets those here too.
        """
        self.form.set_values(values)

    def run(self) -> None:
        request = self.request()
        self.edited = False
        self.runner.start(lambda progress: _find(request, progress), self._finish, self._fill_in)

    def show_finding(self, finding: Finding[Result]) -> None:
        """Show a complete result; also one that the page derived from the last without a job."""
        self.finding = finding
        request = self.shown_request = finding.request
        self.results.show_document(finding.document, request.inputs, request.settings)
        self.finding_changed.emit()

    def forget_finding(self) -> None:
        self.runner.cancel()
        self.finding = self.shown_request = None
        self.results.clear()
        self.finding_changed.emit()

    def on_changed(self, name: str) -> None:
        self.edited = True
        super().on_changed(name)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._show_applying()

    def _show_applying(self) -> None:
        self.form.show_applying(self.analysis.settings_type)

    def _finish(self, finding: Finding[Result]) -> None:
        self.show_finding(finding)
        self.results.set_stale(self.edited)
        self.kept.compare(show=True)

    def _offer_to_keep(self) -> None:
        self.kept.set_latest(self.finding.entry if self.finding else None)

    def _break_off(self) -> None:
        self.edited |= self.results.stale or self.finding is None
        self.results.mark_incomplete()

    def _fill_in(self, finding: Finding[Result]) -> None:
        self.finding, self.shown_request = None, finding.request
        self.results.show_document(finding.document, finding.request.inputs, partial=True)
        self.finding_changed.emit()


def _find(request: Request[Result], progress: Progress) -> Finding[Result]:
    """Run the request and word its results, on the worker, since tables can be long."""

    def publish(partial: Any) -> None:
        progress.publish(Finding.of(request, partial))

    return Finding.of(request, request.run(replace(progress, on_partial=publish)))
