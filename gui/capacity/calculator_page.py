"""The page that computes a capacity from typed angles."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.app.analyses import CALCULATOR, Request
from engine.capacity.matchers import SINGLE_PRESETS
from engine.capacity.settings import CalculatorSettings
from engine.core.progress import SILENT
from gui.capacity.live_page import LivePage
from gui.capacity.thresholds import ThresholdChoice
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import Finding

if TYPE_CHECKING:
    from engine.capacity.estimates import Estimate

# The θ that gives the paper's figures for StyleGAN3.
_EXAMPLE = CalculatorSettings(inter_angle=0.920624, preset="arcface/lfw", as_published=True)


class CalculatorPage(LivePage["Estimate"]):
    """Computes a capacity from typed or dragged angles, anew at every change."""

    title = "Calculator"
    purpose = (
        "A capacity without data: type the dimension, the angles θ and φ, and the thresholds. Use "
        "it to check a published figure, or to see what a wider generator would gain."
    )
    action = "Calculate"
    help_page = "capacity.md#calculator"
    analysis = CALCULATOR
    live_settings = tuple(CalculatorSettings.declared())

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.form.add_settings(CalculatorSettings, "dimension")
        self.add_slider("inter_angle", 0.05, 1.57)
        self.add_slider("intra_angle", 0.05, 1.0)
        others = {"thresholds": "Typed cosines", "deltas": "Typed angles δ"}
        self.thresholds = ThresholdChoice(self.form, others, SINGLE_PRESETS)
        self.form.add_settings(CalculatorSettings)
        self.thresholds.reveal()
        self.finding_changed.connect(self._follow_finding)

    def try_sample(self) -> None:
        self.restore(_EXAMPLE.values())
        self.run()

    @staticmethod
    def revise(shown: Finding[Estimate], request: Request[Estimate]) -> Estimate:
        return request.run(SILENT)

    def _follow_finding(self) -> None:
        if self.finding is not None:
            self.sliders["intra_angle"].set_automatic(self.finding.result.intra_angle)
