"""The experiments of this package, as the window, the command line and studies run them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.privacy.settings import AuditSettings, TradeoffSettings
from engine.studies.analysis import Analysis, deferred

if TYPE_CHECKING:
    from engine.privacy.audit import Audit
    from engine.privacy.tradeoff import Tradeoff

AUDIT: Analysis[Audit] = Analysis(
    "audit",
    AuditSettings,
    deferred("engine.privacy.audit:audit"),
    deferred("engine.reporting.privacy.audit:present_audit"),
    deferred("engine.reporting.privacy.summaries:summarise_audit"),
)
TRADEOFF: Analysis[Tradeoff] = Analysis(
    "tradeoff",
    TradeoffSettings,
    deferred("engine.privacy.tradeoff:compare_schemes"),
    deferred("engine.reporting.privacy.tradeoff:present_tradeoff"),
    deferred("engine.reporting.privacy.summaries:summarise_tradeoff"),
)
