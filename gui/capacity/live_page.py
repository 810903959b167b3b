"""What both capacity pages share: a choice of thresholds, and a result that follows the form."""

from typing import Any, ClassVar, TypeVar

from PySide6.QtCore import QTimer

from engine.errors import InputError
from engine.studies.analysis import Request
from gui.capacity.slider_field import SliderField
from gui.capacity.threshold_choice import ThresholdChoice
from gui.pages.analysis_page import AnalysisPage, Finding
from gui.workspace import Workspace

Result = TypeVar("Result")
_FOLLOW_MILLISECONDS = 30


class LivePage(AnalysisPage[Result]):
    """Subclasses set `thresholds` and define `revise`."""

    live_settings: ClassVar[tuple[str, ...]]
    thresholds: ThresholdChoice

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.sliders: dict[str, SliderField] = {}
        self._timer = QTimer(self, singleShot=True, interval=_FOLLOW_MILLISECONDS)
        self._timer.timeout.connect(self._follow_form)
        self.runner.busy_changed.connect(self._follow_soon)

    def revise(self, shown: Finding[Result], request: Request[Result]) -> Result | None:
        """The result of `request`, if it can be had at once on the GUI thread."""
        raise NotImplementedError

    def lags(self, result: Result) -> bool:
        """Whether a part of a revised result could not follow."""
        return False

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
        if not self._timer.isActive():
            self._timer.start()

    def _follow_form(self) -> None:
        if self.finding is None or not self.edited or self.runner.busy:
            return
        try:
            request = self.request()
            result = self.revise(self.finding, request)
        except InputError:
            # Half-typed values pass through here. The primary button says what is wrong.
            result = None
        if result is not None:
            self.edited = self.lags(result)
            self.show_finding(Finding.of(request, result))
        self.results.set_stale(self.edited)
