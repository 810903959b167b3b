"""The page that compares protections, and hands one of Antipode's own to enrollment."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu

from engine.app.analyses import TRADEOFF
from engine.core.serialisation import from_json
from engine.documents.charts import Points
from engine.methods.settings import EncoderSettings
from engine.privacy.settings import PROTECTION_TITLES, TradeoffSettings
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.privacy.privacy_page import add_own_templates, add_people, choose_sample, enroll_with
from gui.widgets.fields import ChecklistField
from gui.widgets.text import without_mnemonic

if TYPE_CHECKING:
    from engine.privacy.tradeoff import Tradeoff  # noqa: F401


class TradeoffPage(AnalysisPage["Tradeoff"]):
    """Plots the error rate of several protections against what they leak."""

    title = "Trade-off"
    purpose = (
        "Compare protection schemes by their error rate and by what the strongest test reads from "
        "them. Click a point of negative templates to enroll with its settings."
    )
    action = "Compare"
    needs_people = True
    help_page = "privacy.md#compare-protections"
    analysis = TRADEOFF

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        form, schemes = self.form, TradeoffSettings.declared()["schemes"]
        add_people(self)
        form.add(
            "schemes", schemes.label, ChecklistField(PROTECTION_TITLES, columns=1), schemes.help
        )
        add_own_templates(self)
        form.add_settings(TradeoffSettings)
        form.set_values({"schemes": schemes.default})
        self.enroll_menu = QMenu(self)
        self.enroll_menu.aboutToShow.connect(self._list_points)
        explanation = "Enroll with a point's settings and fitting set, as a click on it does."
        self.enroll_button = self.results.add_button("Enroll with", lambda: None, explanation)
        self.enroll_button.setMenu(self.enroll_menu)
        self.results.section.point_clicked.connect(self._enroll_with)

    def try_sample(self) -> None:
        choose_sample(self.form, self.workspace)
        self.run()

    def _list_points(self) -> None:
        """Fill the menu from the plot, which a partial or a stored result has too."""
        self.enroll_menu.clear()
        document = self.results.document
        for layer in document.sections[0].charts[0].layers if document else ():
            if isinstance(layer, Points) and layer.keys:
                for name, key in zip(layer.names, layer.keys, strict=True):
                    choose = partial(self._enroll_with, key)
                    self.enroll_menu.addAction(without_mnemonic(name), choose)
        if self.enroll_menu.isEmpty():
            self.enroll_menu.addAction("No negative templates are plotted").setEnabled(False)

    def _enroll_with(self, key: str) -> None:
        enroll_with(self, from_json(key.encode(), EncoderSettings))
