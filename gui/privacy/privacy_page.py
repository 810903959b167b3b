"""The page that measures what templates leak."""

from typing import TYPE_CHECKING, Any

from engine.app.analyses import AUDIT
from engine.data.sample import POPULATION
from engine.methods.settings import EncoderSettings
from engine.privacy.settings import PROTECTION_TITLES, AuditSettings
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.pages.form import Form
from gui.widgets.fields import ChoiceField

if TYPE_CHECKING:
    from engine.privacy.audit import Audit  # noqa: F401


def add_people(page: AnalysisPage[Any]) -> None:
    """Add the fields with which audits and trade-offs both begin."""
    page.add_inputs("data")
    page.form.add_settings(page.analysis.settings_type, "attribute")
    page.add_inputs("fit", "outside")


def add_own_templates(page: AnalysisPage[Any]) -> None:
    page.add_inputs("protected")
    page.form.add_settings(page.analysis.settings_type, "protected_metric")


def choose_sample(form: Form, workspace: Workspace) -> None:
    """Fill the form with the synthetic population, and an attribute if it has none."""
    others = dict.fromkeys(("fit", "outside", "protected"))
    form.set_values({"data": workspace.sample(POPULATION), **others})
    if not (unset := form.value("attribute")):
        form.set_values({"attribute": "gender" if unset is None else ("gender",)})


def enroll_with(page: AnalysisPage[Any], settings: EncoderSettings) -> None:
    """Hand an encoder's settings to enrollment, with the data that the result on show fitted on."""
    if page.shown_request is None:
        page.show_problem("The data of this result is missing. Open it, and run again.")
        return
    inputs = page.shown_request.inputs
    page.workspace.encoder_chosen.emit(settings, inputs.get("fit") or inputs["data"])


class PrivacyPage(AnalysisPage["Audit"]):
    """Audits one protection, and can hand its encoder's settings to enrollment."""

    title = "Privacy"
    purpose = (
        "Measure what somebody could learn from stolen templates: an attribute such as gender or "
        "age, the face itself, and which templates show the same person."
    )
    action = "Audit"
    help_page = "privacy.md"
    analysis = AUDIT

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        scheme = AuditSettings.declared()["scheme"]
        add_people(self)
        self.form.add("scheme", scheme.label, ChoiceField(PROTECTION_TITLES), scheme.help)
        add_own_templates(self)
        self.form.add_settings(AuditSettings, attributes_of=("fit", "data"))
        self.enroll_button = self.results.add_button(
            "Enroll with this", self._enroll, "Enroll with the audited settings and fitting set."
        )
        self.enroll_button.setEnabled(False)
        self.finding_changed.connect(lambda: self.enroll_button.setEnabled(bool(self._audited())))

    def try_sample(self) -> None:
        choose_sample(self.form, self.workspace)
        self.run()

    def _audited(self) -> EncoderSettings | None:
        """The encoder of the result on show, which the form may no longer match."""
        result = self.finding.result if self.finding else None
        return result.settings.encoder if result and result.method.encoded else None

    def _enroll(self) -> None:
        if settings := self._audited():
            enroll_with(self, settings)
