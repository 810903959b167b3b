"""The experiments of this package, as the window, the command line and studies run them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.studies.analysis import Analysis, deferred
from engine.verification.settings import EvaluationSettings, IdentificationSettings

if TYPE_CHECKING:
    from engine.verification.evaluation import Evaluation
    from engine.verification.identification import Identification

EVALUATION: Analysis[Evaluation] = Analysis(
    "evaluation",
    EvaluationSettings,
    deferred("engine.verification.evaluation:evaluate"),
    deferred("engine.reporting.verification.evaluation:present_evaluation"),
    deferred("engine.reporting.verification.evaluation_summary:summarise_evaluation"),
)
IDENTIFICATION: Analysis[Identification] = Analysis(
    "identification",
    IdentificationSettings,
    deferred("engine.verification.identification:measure_identification"),
    deferred("engine.reporting.verification.identification:present_identification"),
    deferred("engine.reporting.verification.identification:summarise_identification"),
)
