"""The frame of every page: inputs and one primary button on the left, results on the right."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.core.progress import Progress
from gui.inputs.workspace import Workspace
from gui.pages.form import Form
from gui.pages.rows import vertical
from gui.widgets.jobs import JobBar, JobRunner
from gui.widgets.results import ResultView
from gui.widgets.text import button, label, show_text

Result = TypeVar("Result")
_COLUMN_WIDTH = 290
_OPTION_HINT = re.compile(
    r" \(--[\w-]+( [\w.-]+)?\)"
)  # such as " (--claim)", meant for the command line


class Page(QWidget):
    """A form with one primary button on the left, and results on the right.

    Subclasses fill `form` in `__init__`, and define `run` and `try_sample`.
    """

    title: ClassVar[str]  # on its tab
    purpose: ClassVar[str]  # shown while there is no result
    action: ClassVar[str]  # on the primary button
    help_page: ClassVar[str]  # the file in docs/ that F1 opens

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
        self._lay_out()
        self.runner.failed.connect(self.show_problem)
        self.runner.busy_changed.connect(self._follow_runner)
        self.form.changed.connect(self.on_changed)

    @property
    def shown_results(self) -> ResultView:
        """The view in front, which may be of an earlier result."""
        return self.results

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
        message = _OPTION_HINT.sub("", message)
        if not self.form.show_problem(message, field):
            show_text(self.problem, message)

    def showEvent(self, event: QShowEvent) -> None:
        self.results.drop_hint.setVisible(self.form.first_dataset_field() is not None)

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
        self.result_column.addWidget(self.results, 1)
        layout.addLayout(self.result_column, 1)
