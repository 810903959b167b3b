"""The page that measures search accuracy on a labelled dataset."""

from typing import TYPE_CHECKING

from engine.app.analyses import IDENTIFICATION
from engine.data.sample import POPULATION
from engine.methods.registry import SCORES
from engine.verification.settings import IdentificationSettings
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.verification.method_fields import add_methods_field

if TYPE_CHECKING:
    from engine.verification.identification import Identification  # noqa: F401
    from engine.verification.several import Several  # noqa: F401


class IdentificationPage(AnalysisPage["Identification | Several[Identification]"]):
    """Measures closed-set and open-set search accuracy."""

    title = "Search accuracy"
    purpose = (
        "Measure how often a search of many people finds the right one first, and how often it "
        "names someone for a stranger."
    )
    action = "Measure"
    needs_people = True
    help_page = "verification.md#search-accuracy"
    analysis = IDENTIFICATION

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        form = self.form
        form.blockSignals(True)
        self.add_inputs("data", "probes")
        form.add_settings(IdentificationSettings, "strangers")
        add_methods_field(form, IdentificationSettings)
        self.add_inputs("fit")
        form.add_settings(IdentificationSettings, attributes_of=("fit", "data"))
        form.blockSignals(False)

    def try_sample(self) -> None:
        sample = self.workspace.sample(POPULATION)
        self.form.set_values({"data": sample, "probes": None, "fit": None})
        self.run()

    def on_changed(self, name: str) -> None:
        self.form.show_field("fit", not SCORES.keys().isdisjoint(self.form.value("methods")))
        super().on_changed(name)
