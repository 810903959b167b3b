"""A small set's positive and negative templates and their score matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.app.analyses import TEMPLATES
from engine.core.deferred import deferred
from engine.data.sample import POPULATION
from engine.verification.settings import TEMPLATE_FORMATS, InspectionSettings
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.widgets.file_dialogs import choose_destination

if TYPE_CHECKING:
    from engine.verification.templates import TemplateInspection  # noqa: F401

_export_inspection = deferred("engine.verification.templates:export_inspection")


class TemplatesPage(AnalysisPage["TemplateInspection"]):
    """Shows and exports a small set's templates and their score matrix."""

    title = "Templates"
    purpose = (
        "See the method at work on a small set, as its authors do: positive templates, their "
        "negatives, and the score of each against each. Ready-made templates can be opened too."
    )
    action = "Make templates"
    help_page = "method-templates.md#looking-at-templates"
    analysis = TEMPLATES

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.add_inputs("data")
        self.form.add_settings(InspectionSettings)
        self.export_button = self.results.add_button(
            "Export templates…",
            self._export,
            "Save all templates and scores. The file is not encrypted.",
        )
        self.export_button.setEnabled(False)
        self.finding_changed.connect(lambda: self.export_button.setEnabled(bool(self.finding)))

    def try_sample(self) -> None:
        self.form.set_values({"data": self.workspace.sample(POPULATION), "rows_hold": "auto"})
        self.run()

    def _export(self) -> None:
        finding = self.finding
        if finding and (path := choose_destination(self, "Export", "templates", TEMPLATE_FORMATS)):
            self.export(lambda progress: _export_inspection(finding.result, path, progress), path)
