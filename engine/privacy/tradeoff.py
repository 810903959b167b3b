"""Error rate against leakage, for several protections on the same people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from engine.core.errors import InputError
from engine.core.progress import Progress, at_once
from engine.core.workers import side_by_side
from engine.data.dataset import Dataset
from engine.methods.cosine import COSINE
from engine.methods.method import Method
from engine.methods.own import Protect
from engine.methods.own_templates import OwnFacts, OwnTemplates
from engine.privacy.audit import Bench, has_small_fit, pooled_facts, set_up
from engine.privacy.cohort import MAX_ROWS, CohortFacts
from engine.privacy.findings import Findings, pool
from engine.privacy.settings import LISTS, AuditSettings, TradeoffSettings

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class TradeoffPoint:
    """One protection at one choice of its settings."""

    settings: AuditSettings  # with which an audit gives the same findings
    findings: Findings


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """The points measured so far. That of unprotected embeddings is the first."""

    settings: TradeoffSettings
    facts: CohortFacts
    own: OwnFacts | None
    small_fit: bool
    points: tuple[TradeoffPoint, ...] = ()

    def points_of(self, method: Method) -> list[TradeoffPoint]:
        return [point for point in self.points if point.findings.method is method]

    @property
    def unprotected(self) -> Findings:
        return self.points_of(COSINE)[0].findings


def compare_schemes(
    data: Dataset,
    fit: Dataset | None = None,
    outside: Dataset | None = None,
    protected: Dataset | Protect | None = None,
    *,
    settings: TradeoffSettings,
    progress: Progress,
) -> Tradeoff:
    """Audit every candidate of the settings on the same people, and publish after each point.

    The arguments are those of `audit`. The user's templates are one more point.
    """
    candidates = list(settings.candidates())
    if not candidates and protected is None:
        raise InputError("Choose at least one scheme, and a setting for it.", "schemes")
    data.require_identities("the error rate of a trade-off", "data")
    common = AuditSettings.from_values(settings.values())
    splitting, *shares = progress.split(0.01, *[1] * settings.runs)
    own, benches = set_up((data, fit, outside), protected, common, splitting)
    small_fit = any(has_small_fit(benches[0].cohort, one) for one in candidates)
    result = Tradeoff(settings, pooled_facts(benches)[0], own.facts if own else None, small_fit)
    runs = defaultdict[tuple[Method, AuditSettings], list[Findings]](list)
    for bench, share in zip(benches, shares, strict=True):
        for one, findings in _measure(bench, common, candidates, own, share):
            runs[findings.method, one].append(findings)
            points = (TradeoffPoint(key[1], pool(found)) for key, found in runs.items())
            result = replace(result, points=tuple(points))
            progress.publish(result)
    return result


def _measure(
    bench: Bench,
    common: AuditSettings,
    candidates: Sequence[AuditSettings],
    own: OwnTemplates | None,
    progress: Progress,
) -> Iterator[tuple[AuditSettings, Findings]]:
    """One run's findings, point by point."""
    # Erasure alone is the same whatever is done with it afterwards.
    erasing = {one.encoder.erasure: one for one in candidates[::-1] if one.encoder.erase}.values()
    costs = [(5 if one.method.encoded else 2) + (one in erasing) for one in candidates]
    first, fitting, users, *shares = progress.split(1, 0.15 * len(costs), 3 * bool(own), *costs)
    yield common, bench.unprotected(first)
    # Everything is fitted first, so that a bad setting shows before minutes are spent.
    try:
        calls = [partial(bench.fit, one) for one in candidates]
        fits = [*_run_steps(bench, calls, fitting.split(*[1] * len(calls)), "Fitting")]
    except InputError as error:
        raise InputError(str(error), _field_at_fault(error.field)) from None
    if own:
        yield common, bench.own(own, users)
    points, attacks, parts = [], [], []
    for one, fitted, share in zip(candidates, fits, shares, strict=True):
        mine = [partial(bench.protected, one.method, fitted)]
        if one in erasing and fitted.encoder and fitted.encoder.eraser:
            mine.append(partial(bench.erased, fitted.encoder.eraser))
        points += [one] * len(mine)
        attacks += mine
        parts += share.split(*(5, 1)[: len(mine)])
    yield from zip(points, _run_steps(bench, attacks, parts, "Attacking templates"), strict=True)


def _run_steps(
    bench: Bench,
    calls: Sequence[Callable[[Progress], Value]],
    shares: Sequence[Progress],
    stage: str,
) -> Iterator[Value]:
    """Yield the result of each call, which is given its share of the progress.

    With few faces, two run at once: one cannot keep the cores busy, and there is memory for both.
    """
    if 2 * (len(bench.cohort.tested) + len(bench.cohort.outside or ())) > MAX_ROWS:
        yield from (call(share) for call, share in zip(calls, shares, strict=True))
        return

    def whole(call: Callable[[Progress], Value], share: Progress) -> Value:
        value = call(share)
        share.report(1)
        return value

    with side_by_side(2) as steps:
        yield from steps.map(whole, calls, at_once([one.named(stage) for one in shares]))


def _field_at_fault(setting: str | None) -> str | None:
    """The trade-off's field for a setting of an audit: its list, or the set that lacks labels."""
    declared = AuditSettings.declared()
    if setting in declared and declared[setting].attribute:
        return "fit"
    return next((one.name for one in LISTS if one.setting == setting), setting)
