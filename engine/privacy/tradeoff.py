"""Error rate against leakage, for several protections on the same people."""

from __future__ import annotations

from dataclasses import dataclass, replace

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.methods.matchers import Matchers
from engine.methods.settings import EncoderSettings, SchemeSettings
from engine.privacy.audit import fit_protection, has_small_fit
from engine.privacy.cohort import CohortFacts, split_cohort
from engine.privacy.exposure import InformedAttacker, expose_embeddings, expose_scheme
from engine.privacy.findings import AttackSuite, Findings
from engine.privacy.settings import AuditSettings, TradeoffSettings

_FIELDS = {"erase": "fit", "eliminate": "fit", "block_size": "block_sizes"}


@dataclass(frozen=True, eq=False)
class TradeoffPoint:
    settings: AuditSettings  # with which an audit gives the same findings
    findings: Findings


@dataclass(frozen=True, eq=False)
class Tradeoff:
    settings: TradeoffSettings
    facts: CohortFacts
    chance: float
    small_fit: bool
    unprotected: Findings
    points: tuple[TradeoffPoint, ...] = ()


def compare_schemes(
    data: Dataset, fit: Dataset | None = None, *, settings: TradeoffSettings, progress: Progress
) -> Tradeoff:
    candidates = list(settings.candidates())
    data.require_identities("the error rate of a trade-off", "data")
    costs = [3 if one.scheme == "negative" else 2 for one in candidates]
    first, fitting, *shares = progress.split(1, 0.15 * len(costs), *costs)
    cohort = split_cohort(data, fit, settings.attribute, settings.seed, first)
    suite = AttackSuite(cohort, settings.seed)
    bare = Matchers(cohort.fit, (), EncoderSettings(), SchemeSettings(), settings.seed, first)
    unprotected = suite.run("cosine", bare, expose_embeddings(cohort), _ignore, first)
    small_fit = any(has_small_fit(cohort, one) for one in candidates)
    result = Tradeoff(settings, cohort.facts, suite.metric.chance, small_fit, unprotected)
    progress.publish(result)
    # Everything is fitted first, so that a bad setting shows before minutes are spent.
    try:
        fits = zip(candidates, fitting.split(*[1] * len(costs)), strict=True)
        fitted = [fit_protection(cohort, one, share) for one, share in fits]
    except InputError as error:
        raise InputError(str(error), _FIELDS.get(error.field or "", error.field)) from None
    for one, matchers, share in zip(candidates, fitted, shares, strict=True):
        point = TradeoffPoint(one, _attack(suite, one, matchers, share))
        result = replace(result, points=(*result.points, point))
        progress.publish(result)
    return result


def _attack(
    suite: AttackSuite, settings: AuditSettings, matchers: Matchers, progress: Progress
) -> Findings:
    exposing, attacking = progress.named("Recovering embeddings").split(1, 6)
    cohort, scheme, seed = suite.cohort, settings.scheme, settings.seed
    if matchers.encoder is None:
        exposure = expose_scheme(matchers.schemes[scheme], cohort, seed, exposing)
    else:
        attacker = InformedAttacker(matchers.encoder, cohort, seed, exposing)
        exposure = attacker.expose_negatives(exposing)
    return suite.run(scheme, matchers, exposure, _ignore, attacking)


def _ignore(_: Findings) -> None:
    """A point is plotted only when all of its tests are in."""
