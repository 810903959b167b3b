"""The analyses of templates."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.studies.analysis import Analysis, deferred
from engine.templates.settings import InspectionSettings

if TYPE_CHECKING:
    from engine.templates.inspection import Inspection

TEMPLATES: Analysis[Inspection] = Analysis(
    "templates",
    InspectionSettings,
    deferred("engine.templates.inspection:inspect_templates"),
    deferred("engine.reporting.templates.inspection:present_inspection"),
    deferred("engine.reporting.templates.inspection:summarise_inspection"),
)
