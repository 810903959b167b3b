"""The capacity estimate and the calculator, as the window, commands and studies run them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.capacity.settings import CalculatorSettings, CapacitySettings
from engine.studies.analysis import Analysis, deferred

if TYPE_CHECKING:
    from engine.capacity.estimates import Estimate
    from engine.capacity.results import CapacityResult

CAPACITY: Analysis[CapacityResult] = Analysis(
    "capacity",
    CapacitySettings,
    deferred("engine.capacity.job:estimate_capacity"),
    deferred("engine.reporting.capacity.document:present_capacity"),
    deferred("engine.reporting.capacity.summary:summarise_capacity"),
)
CALCULATOR: Analysis[Estimate] = Analysis(
    "calculator",
    CalculatorSettings,
    deferred("engine.capacity.calculator:calculate"),
    deferred("engine.reporting.capacity.calculator:present_calculation"),
    deferred("engine.reporting.capacity.summary:summarise_estimate"),
)
