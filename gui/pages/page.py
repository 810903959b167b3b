"""The frame of every page: inputs and one primary button on the left, results on the right."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from engine.app.studies.datasets import only_samples
from engine.app.studies.provenance import UnreadDataset, members
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from gui.inputs.overview import DatasetOverview
from gui.inputs.workspace import Workspace
from gui.pages.form import Form
from gui.pages.rows import vertical
from gui.widgets.guidance import NextStep, NextStepBar
from gui.widgets.jobs import JobBar, JobRunner
from gui.widgets.results import ResultView
from gui.widgets.text import button, label, show_text, without_options

Result = TypeVar("Result")
_COLUMN_WIDTH = 290


class Page(QWidget):
    """A form with one primary button on the left, and results on the right.

    Subclasses fill `form` in `__init__`, and define `run` and `try_sample`.
    """

    title: ClassVar[str]  # on its tab
    purpose: ClassVar[str]  # shown while there is no result
    action: ClassVar[str]  # on the primary button
    help_page: ClassVar[str]  # the file in docs/ that F1 opens, and any #heading
    needs_people = False  # whether its first dataset should have identities

    wants_attention = Signal()  # asks the window to bring this page to the front

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.runner = JobRunner(self)
        self.form = Form(workspace)
        self.problem = label(role="problem")
        self.primary_button = button(self.action, self.trigger, "Ctrl+Enter", role="primary")
        self.job_bar = JobBar(self.runner)
        self.results = ResultView(self.title, self.purpose, lambda: self.guarded(self.try_sample))
        self.next_step = NextStepBar()
        self.after_sample: NextStep | None = None  # what its sample's result leads to
        self.overview: DatasetOverview | None = None  # made when first needed
        self._fresh: Dataset | None = None  # just opened, and so shown before an older result
        self.front, self._blank = QStackedWidget(), QWidget()  # the result, the data, or nothing
        self.results.explained_beside = lambda: self.form.last_terms
        self._lay_out()
        self.runner.failed.connect(self.show_problem)
        self.runner.busy_changed.connect(self._follow_runner)
        self.form.changed.connect(self.on_changed)
        self.results.changed.connect(self._put_result_first)
        workspace.opener.handed_over.connect(self._put_data_first)
        self.form.changed.connect(self._arrange)
        # Queued, so that the result has arrived, or the fields have followed.
        for signal in (self.runner.busy_changed, workspace.dataset_swapped):
            signal.connect(self._arrange, Qt.ConnectionType.QueuedConnection)

    @property
    def shown_results(self) -> ResultView:
        """The view in front, which may be of an earlier result."""
        return self.results

    @property
    def awaits_result(self) -> bool:
        """Whether a result is so near that showing anything else would only flash."""
        return False

    def step_with(self, datasets: Sequence[Dataset]) -> str:
        """What to do next, now that these are chosen."""
        if missing := self.form.first_missing():
            return f"Choose “{missing}” on the left, and press {self.action}."
        lists_pairs = any(
            isinstance(one, Path) for one in members(*self.form.chosen_inputs().values())
        )
        if self.needs_people and not (datasets[0].people or lists_pairs):
            return (
                f"This page needs to know who each {datasets[0].noun} shows. Add that with "
                "“Columns and labels…”."
            )
        aim = re.split(r"(?<=[.?]) ", self.purpose)[0]
        return f"Check the settings on the left, and press {self.action}. {aim}"

    def run(self) -> None:
        """The primary action. It may raise InputError, which is shown beside its field."""
        raise NotImplementedError

    def try_sample(self) -> None:
        """Fill the form from the synthetic sample and give a full result."""
        raise NotImplementedError

    def on_changed(self, name: str) -> None:
        """React to a change of the field `name`: by default, mark the result as out of date."""
        self.results.set_stale(True)

    def take_drop(self, paths: Sequence[Path]) -> bool:
        """Whether the page took these files, which are otherwise opened as datasets."""
        return False

    def may_close(self) -> bool:
        """Whether the window may close. This is the place to ask about unsaved work."""
        return True

    def trigger(self) -> None:
        """Run, once those of the inputs that a study left unread have been read."""
        inputs = self.workspace.study_inputs
        inputs.when_read(lambda: self.form.chosen_inputs().values(), self._run_guarded)

    def _run_guarded(self) -> None:
        self.guarded(self.run)

    def guarded(self, action: Callable[[], object]) -> None:
        """Do something that the user asked for, showing bad input beside its cause."""
        self.form.clear_problems()
        show_text(self.problem, "")
        try:
            action()
        except InputError as error:
            self.show_problem(str(error), error.field or "")

    def export(self, job: Callable[[Progress], Result], *paths: Path) -> None:
        """Run a job that writes `paths`, beside the page's own, and say when it is done."""
        self.results.exporter.start(job, *paths)

    def show_problem(self, message: str, field: str = "") -> None:
        message = without_options(message)
        if not self.form.show_problem(message, field):
            show_text(self.problem, message)

    def showEvent(self, event: QShowEvent) -> None:
        self.results.drop_hint.setVisible(self.form.first_dataset_field() is not None)
        self._arrange()

    def _put_data_first(self, opened: Sequence[Dataset]) -> None:
        self._fresh = next((one for one in self._own_datasets() if one in opened), self._fresh)
        self._arrange()

    def _put_result_first(self) -> None:
        self._fresh = None
        self._arrange()

    def _own_datasets(self) -> list[Dataset]:
        """The chosen datasets, but for samples and those that a study has not read yet."""
        chosen = dict.fromkeys(members(*self.form.chosen_inputs().values()))
        read = (
            one for one in chosen if isinstance(one, Dataset) and not isinstance(one, UnreadDataset)
        )
        return [one for one in read if not one.is_sample]

    def _arrange(self, *_: object) -> None:
        """Show the result, or else the chosen data, or else the invitation; and the next step."""
        datasets, has_result = self._own_datasets(), self.results.document is not None
        if self.overview and self.overview.dataset not in datasets:
            self.overview.show_datasets(())  # so that a closed dataset is freed
        if not self.isVisible():
            return
        step = None
        if self.awaits_result and not has_result:
            overview = self.overview
            if overview is None or overview.dataset is None or overview.isHidden():
                self.front.setCurrentWidget(self._blank)
        elif datasets and (self._fresh in datasets or not has_result):
            self._show_overview(datasets)
            back = "Back to the result" * has_result
            step = NextStep(self.step_with(datasets), back, self._put_result_first)
        else:
            self.front.setCurrentWidget(self.results)
            inputs = self.form.chosen_inputs().values()
            if has_result and (not inputs or only_samples(inputs)):
                step = self.after_sample
        self.next_step.show_step(step)

    def _show_overview(self, datasets: Sequence[Dataset]) -> None:
        if self.overview is None:
            self.overview = DatasetOverview(self.workspace)
            self.front.addWidget(self.overview)
        self.overview.show_datasets(datasets, self._fresh)
        self.front.setCurrentWidget(self.overview)

    def _follow_runner(self) -> None:
        self.primary_button.setEnabled(not self.runner.writing)

    def _lay_out(self) -> None:
        foot = QVBoxLayout()
        foot.setContentsMargins(12, 6, 12, 12)
        for widget in (self.problem, self.job_bar, self.primary_button):
            foot.addWidget(widget)
        self.problem.hide()
        column = QFrame()
        column.setProperty("role", "inputs")
        column.setFixedWidth(_COLUMN_WIDTH)
        inputs = QVBoxLayout(column)
        inputs.setContentsMargins(0, 0, 0, 0)
        inputs.setSpacing(0)
        inputs.addWidget(self.form, 1)
        inputs.addLayout(foot)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(column)
        self.result_column = vertical(None, spacing=0)
        self.front.addWidget(self.results)
        self.front.addWidget(self._blank)
        self.result_column.addWidget(self.front, 1)
        right = vertical(None, spacing=0)
        right.addLayout(self.result_column, 1)
        right.addWidget(self.next_step)
        layout.addLayout(right, 1)
