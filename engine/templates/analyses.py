"""The analyses of templates."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.studies.analysis import Analysis, deferred
from engine.templates.settings import InspectionSettings, SweepSettings

if TYPE_CHECKING:
    from engine.templates.inspection import Inspection
    from engine.templates.sweeping import Sweep

TEMPLATES: Analysis[Inspection] = Analysis(
    "templates",
    InspectionSettings,
    deferred("engine.templates.inspection:inspect_templates"),
    deferred("engine.reporting.templates.inspection:present_inspection"),
    deferred("engine.reporting.templates.inspection:summarise_inspection"),
)
SWEEP: Analysis[Sweep] = Analysis(
    "sweep",
    SweepSettings,
    deferred("engine.templates.sweeping:sweep_encoders"),
    deferred("engine.reporting.templates.sweep:present_sweep"),
    deferred("engine.reporting.templates.sweep:summarise_sweep"),
)
