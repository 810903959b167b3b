"""Error rates over a grid of template lengths and bin counts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.app.analyses import SWEEP
from engine.data.sample import POPULATION
from engine.verification.settings import SweepSettings
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.verification.method_fields import add_methods_field

if TYPE_CHECKING:
    from engine.verification.sweep import Sweep  # noqa: F401


class SweepPage(AnalysisPage["Sweep"]):
    """Measures error rates for each template length and bin count."""

    title = "Length and bins"
    purpose = (
        "Find what protection costs in accuracy: error rates for each template length and bin "
        "count, against those of the unprotected embeddings."
    )
    action = "Sweep"
    needs_people = True
    help_page = "method-templates.md#choosing-l-and-k"
    analysis = SWEEP

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        form = self.form
        self.add_inputs("data")
        form.add_settings(SweepSettings, "lengths", "bins")
        add_methods_field(form, SweepSettings)
        self.add_inputs("fit")
        form.add_settings(SweepSettings, attributes_of=("fit", "data"))

    def try_sample(self) -> None:
        self.form.set_values({"data": self.workspace.sample(POPULATION), "fit": None})
        self.run()
