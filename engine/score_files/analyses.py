"""The analysis of other systems' scores."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.score_files.settings import ScoreSettings
from engine.studies.analysis import Analysis, deferred

if TYPE_CHECKING:
    from engine.score_files.measuring import ScoreReport

SCORES: Analysis[ScoreReport] = Analysis(
    "scores",
    ScoreSettings,
    deferred("engine.score_files.measuring:measure_scores"),
    deferred("engine.reporting.score_files.scores:present_scores"),
    deferred("engine.reporting.score_files.scores:summarise_scores"),
)
