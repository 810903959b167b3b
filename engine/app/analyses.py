"""The analyses that the window, the command line, studies and the Python API all run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from engine.capacity.settings import CalculatorSettings, CapacitySettings
from engine.core.deferred import deferred
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.serialisation import Summary
from engine.core.settings import Settings
from engine.data.dataset import Dataset
from engine.documents.document import Document
from engine.privacy.settings import AuditSettings, TradeoffSettings
from engine.readers.scores.settings import ScoreSettings
from engine.verification.settings import (
    EvaluationSettings,
    IdentificationSettings,
    InspectionSettings,
    SweepSettings,
)

if TYPE_CHECKING:
    from engine.capacity.estimates import Estimate
    from engine.capacity.results import CapacityResult
    from engine.privacy.audit import Audit
    from engine.privacy.tradeoff import Tradeoff
    from engine.verification.evaluation import Evaluation
    from engine.verification.identification import Identification
    from engine.verification.scores import ScoreReport
    from engine.verification.sweep import Sweep
    from engine.verification.templates import TemplateInspection


Result = TypeVar("Result")
Input: TypeAlias = Dataset | tuple[Dataset, ...] | Path | None


@dataclass(frozen=True)
class Analysis(Generic[Result]):
    """An experiment that the window, the command line and studies all run in the same way."""

    name: str  # stored in studies, so it never changes
    settings_type: type[Settings]
    job: Callable[..., Result]  # called as job(**inputs, settings=…, progress=…)
    present: Callable[[Result], Document]
    summarise: Callable[[Result], Summary]


@dataclass(frozen=True)
class Request(Generic[Result]):
    analysis: Analysis[Result]
    inputs: Mapping[str, Input]
    settings: Settings

    def run(self, progress: Progress) -> Result:
        return self.analysis.job(**self.inputs, settings=self.settings, progress=progress)


EVALUATION: Analysis[Evaluation] = Analysis(
    "evaluation",
    EvaluationSettings,
    deferred("engine.verification.evaluation:evaluate"),
    deferred("engine.verification.reports.evaluation:present_evaluation"),
    deferred("engine.verification.reports.evaluation:summarise_evaluation"),
)
IDENTIFICATION: Analysis[Identification] = Analysis(
    "identification",
    IdentificationSettings,
    deferred("engine.verification.identification:measure_identification"),
    deferred("engine.verification.reports.identification:present_identification"),
    deferred("engine.verification.reports.identification:summarise_identification"),
)

TEMPLATES: Analysis[TemplateInspection] = Analysis(
    "templates",
    InspectionSettings,
    deferred("engine.verification.templates:inspect_templates"),
    deferred("engine.verification.reports.templates:present_inspection"),
    deferred("engine.verification.reports.templates:summarise_inspection"),
)
SWEEP: Analysis[Sweep] = Analysis(
    "sweep",
    SweepSettings,
    deferred("engine.verification.sweep:sweep_encoders"),
    deferred("engine.verification.reports.sweep:present_sweep"),
    deferred("engine.verification.reports.sweep:summarise_sweep"),
)

SCORES: Analysis[ScoreReport] = Analysis(
    "scores",
    ScoreSettings,
    deferred("engine.verification.scores:measure_scores"),
    deferred("engine.verification.reports.scores:present_scores"),
    deferred("engine.verification.reports.scores:summarise_scores"),
)

AUDIT: Analysis[Audit] = Analysis(
    "audit",
    AuditSettings,
    deferred("engine.privacy.audit:audit"),
    deferred("engine.privacy.reports.audit:present_audit"),
    deferred("engine.privacy.reports.audit:summarise_audit"),
)
TRADEOFF: Analysis[Tradeoff] = Analysis(
    "tradeoff",
    TradeoffSettings,
    deferred("engine.privacy.tradeoff:compare_schemes"),
    deferred("engine.privacy.reports.tradeoff:present_tradeoff"),
    deferred("engine.privacy.reports.tradeoff:summarise_tradeoff"),
)

CAPACITY: Analysis[CapacityResult] = Analysis(
    "capacity",
    CapacitySettings,
    deferred("engine.capacity.job:estimate_capacity"),
    deferred("engine.capacity.reports.document:present_capacity"),
    deferred("engine.capacity.reports.document:summarise_capacity"),
)
CALCULATOR: Analysis[Estimate] = Analysis(
    "calculator",
    CalculatorSettings,
    deferred("engine.capacity.estimates:calculate"),
    deferred("engine.capacity.reports.document:present_calculation"),
    deferred("engine.capacity.reports.document:summarise_estimate"),
)


ANALYSES: tuple[Analysis[Any], ...] = (
    EVALUATION,
    IDENTIFICATION,
    TEMPLATES,
    SWEEP,
    SCORES,
    AUDIT,
    TRADEOFF,
    CAPACITY,
    CALCULATOR,
)


def analysis_named(name: str) -> Analysis[Any]:
    for analysis in ANALYSES:
        if analysis.name == name:
            return analysis
    raise InputError(f"This Antipode has no analysis “{name}”. Open the study with a newer one.")
