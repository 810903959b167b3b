"""What both capacity pages share: sliders, and a result that follows the form."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, TypeVar

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QBoxLayout, QSlider

from engine.app.analyses import Request
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.settings import Setting
from gui.capacity.thresholds import ThresholdChoice
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage, Finding
from gui.widgets.fields import TextField
from gui.widgets.jobs import JobRunner

_EDITOR_WIDTH = 100
_STEP = 0.005
Result = TypeVar("Result")


class _Slider(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel scrolls the form


class SliderField(TextField):
    """A number that is typed or dragged. The text holds it, even beyond the slider's ends."""

    def __init__(self, declared: Setting, low: float, high: float) -> None:
        super().__init__(declared)
        self._automatic = low
        self.slider = _Slider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName(f"{declared.label} slider")
        self.slider.setRange(round(low / _STEP), round(high / _STEP))
        self.slider.valueChanged.connect(lambda steps: self.set_value(round(steps * _STEP, 9)))
        self.editor.setFixedWidth(_EDITOR_WIDTH)
        self.editor.setClearButtonEnabled(declared.optional)
        layout = self.layout()
        assert isinstance(layout, QBoxLayout)
        layout.addWidget(self.slider, 1)
        self.changed.connect(self._place_handle)
        self._place_handle()

    def set_automatic(self, value: float) -> None:
        """Set where the handle rests while nothing is typed."""
        self._automatic = value
        self._place_handle()

    def _place_handle(self) -> None:
        try:
            value = self.value()
        except InputError:
            return
        steps = (self._automatic if value is None else value) / _STEP
        with QSignalBlocker(self.slider):
            self.slider.setValue(
                round(max(self.slider.minimum(), min(self.slider.maximum(), steps)))
            )


class LivePage(AnalysisPage[Result]):
    """A page whose result follows its `live_settings` without a new run.

    Subclasses set `thresholds` and define `revise`.
    """

    live_settings: ClassVar[tuple[str, ...]]
    thresholds: ThresholdChoice

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.sliders: dict[str, SliderField] = {}
        self._behind = False  # the form has changed since the last revision began
        self._reviser = JobRunner(self)
        self._reviser.failed.connect(self._fall_behind)
        self._completer = JobRunner(self)
        self._completer.failed.connect(self._fall_behind)
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._follow_form)
        self.runner.busy_changed.connect(self._follow_soon)

    @staticmethod
    def revise(shown: Finding[Result], request: Request[Result]) -> Result | None:
        """The result of `request`, if it can be had at once. Runs on a worker."""
        raise NotImplementedError

    def lags(self, result: Result) -> bool:
        """Whether a part of a revised result could not follow."""
        return False

    def completion(self, revision: Finding[Result]) -> Callable[[Progress], Result] | None:
        """The job that brings a lagging result up to date, if it needs no progress bar."""
        return None

    def add_slider(self, name: str, low: float, high: float) -> None:
        one = self.analysis.settings_type.declared()[name]
        self.sliders[name] = self.form.add(name, one.label, SliderField(one, low, high), one.help)

    def request(self) -> Request[Result]:
        inputs = self.form.inputs()
        settings = self.form.settings(self.analysis.settings_type, preset=self.thresholds.preset())
        return Request(self.analysis, inputs, settings)

    def restore(self, values: dict[str, Any]) -> None:
        super().restore(values)
        self.thresholds.restore(values)

    def on_changed(self, name: str) -> None:
        if name in self.live_settings and self.finding is not None:
            # Not marked stale yet: the banner would flicker while a slider is dragged.
            self.edited = True
        else:
            super().on_changed(name)
        self._follow_soon()

    def _follow_soon(self) -> None:
        self._behind = True
        self._completer.cancel()
        if not self._timer.isActive():
            self._timer.start()

    def _follow_form(self) -> None:
        """Start a revision of the newest values. One runs at a time, so a drag never piles up."""
        shown = self.finding
        if shown is None or not self.edited or self.runner.busy or self._reviser.busy:
            return
        self._behind = False
        try:
            request = self.request()
        except InputError:
            # Half-typed values pass through here. The primary button says what is wrong.
            self._show_revision(shown, None)
            return
        revise = self.revise
        self._reviser.start(
            lambda _: _revision(revise, shown, request), partial(self._show_revision, shown)
        )

    def _fall_behind(self, message: str, field: str) -> None:
        self.results.set_stale(True)
        if self._behind:
            self._follow_soon()
        else:
            self.show_problem(message, field)

    def _show_revision(self, shown: Finding[Result], revision: Finding[Result] | None) -> None:
        if self.finding is shown and not self.runner.busy:
            stale = revision is None or self.lags(revision.result)
            self.edited = stale or self._behind
            if revision is not None:
                self.form.clear_problems()
                self.show_finding(revision)
                stale = stale and not self._complete(revision)
            self.results.set_stale(stale)
        if self._behind:
            self._follow_soon()

    def _complete(self, revision: Finding[Result]) -> bool:
        """Start to bring a lagging revision up to date, if that is quick. Any change stops it."""
        job = self.completion(revision)
        if job is None:
            return False
        self._completer.start(
            lambda progress: Finding.of(revision.request, job(progress)),
            partial(self._show_completion, revision),
        )
        return True

    def _show_completion(self, shown: Finding[Result], completed: Finding[Result]) -> None:
        if self.finding is shown:
            self.edited = self.lags(completed.result)
            self.show_finding(completed)
            self.results.set_stale(self.edited)


def _revision(
    revise: Callable[[Finding[Result], Request[Result]], Result | None],
    shown: Finding[Result],
    request: Request[Result],
) -> Finding[Result] | None:
    result = revise(shown, request)
    return None if result is None else Finding.of(request, result)
