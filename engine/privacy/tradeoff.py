"""Error rate against leakage, for several protections on the same people."""

from __future__ import annotations

from dataclasses import dataclass, replace

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.methods.cosine import COSINE
from engine.methods.fitting import FittedMethods, fit_methods
from engine.methods.registry import MethodSettings
from engine.methods.settings import EncoderSettings
from engine.privacy.audit import fit_protection, has_small_fit
from engine.privacy.cohort import CohortFacts, split_cohort
from engine.privacy.exposure import expose, expose_embeddings
from engine.privacy.findings import AttackSuite, Findings
from engine.privacy.settings import LISTS, AuditSettings, TradeoffSettings


@dataclass(frozen=True, eq=False)
class TradeoffPoint:
    """One protection at one choice of its settings."""

    settings: AuditSettings  # with which an audit gives the same findings
    findings: Findings


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """The findings on unprotected embeddings, and the points measured so far."""

    settings: TradeoffSettings
    facts: CohortFacts
    chance: float
    small_fit: bool
    unprotected: Findings
    points: tuple[TradeoffPoint, ...] = ()


def compare_schemes(
    data: Dataset, fit: Dataset | None = None, *, settings: TradeoffSettings, progress: Progress
) -> Tradeoff:
    """Audit every candidate of the settings on one cohort. Publishes after each point."""
    candidates = list(settings.candidates())
    data.require_identities("the error rate of a trade-off", "data")
    costs = [3 if one.method.encoded else 2 for one in candidates]
    first, fitting, *shares = progress.split(1, 0.15 * len(costs), *costs)
    cohort = split_cohort(data, fit, settings.attribute, settings.seed, first)
    suite = AttackSuite(cohort, settings.seed)
    bare = fit_methods((), cohort.fit, EncoderSettings(), MethodSettings(), settings.seed, first)
    unprotected = suite.run(COSINE, bare, expose_embeddings(cohort), _ignore, first)
    small_fit = any(has_small_fit(cohort, one) for one in candidates)
    result = Tradeoff(settings, cohort.facts, suite.metric.chance, small_fit, unprotected)
    progress.publish(result)
    # Everything is fitted first, so that a bad setting shows before minutes are spent.
    try:
        jobs = zip(candidates, fitting.split(*[1] * len(costs)), strict=True)
        fits = [fit_protection(cohort, one, share) for one, share in jobs]
    except InputError as error:
        raise InputError(str(error), _field_at_fault(error.field)) from None
    for one, fitted, share in zip(candidates, fits, shares, strict=True):
        point = TradeoffPoint(one, _attack(suite, one, fitted, share))
        result = replace(result, points=(*result.points, point))
        progress.publish(result)
    return result


def _attack(
    suite: AttackSuite, settings: AuditSettings, fitted: FittedMethods, progress: Progress
) -> Findings:
    exposing, attacking = progress.named("Recovering embeddings").split(1, 6)
    exposure = expose(settings.method, fitted, suite.cohort, settings.seed, exposing)
    return suite.run(settings.method, fitted, exposure, _ignore, attacking)


def _field_at_fault(setting: str | None) -> str | None:
    """The trade-off's field for a setting of an audit: its list, or the set that lacks labels."""
    declared = AuditSettings.declared()
    if setting in declared and declared[setting].attribute:
        return "fit"
    return next((one.name for one in LISTS if one.setting == setting), setting)


def _ignore(_: Findings) -> None:
    """Drop partial findings: a point is plotted only when all of its attacks are in."""
