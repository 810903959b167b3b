"""The audit: what embeddings and their templates give away."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import listed
from engine.data.dataset import Dataset
from engine.methods.cosine import COSINE, Unprotected
from engine.methods.eraser import Eraser
from engine.methods.fitting import FittedMethods, fit_methods
from engine.methods.method import FittedScheme, FittedScore, Method
from engine.methods.own import OWN, Protect
from engine.methods.own_templates import OwnFacts, OwnTemplates, take_own
from engine.methods.registry import SCORES
from engine.methods.settings import FEW_PEOPLE
from engine.methods.template_scores import POSITIVE
from engine.privacy.attacks import directions
from engine.privacy.cohort import MIN_PEOPLE, Cohort, CohortFacts, split_cohorts
from engine.privacy.exposure import (
    ERASED,
    ErasureAlone,
    Exposure,
    InformedAttacker,
    expose_embeddings,
    expose_own,
    expose_scheme,
)
from engine.privacy.findings import AttackSuite, Findings, Show, mean_of, pool
from engine.privacy.recovery import Recovery, measure_recovery
from engine.privacy.settings import AuditSettings
from engine.verification.experiment import round_seed

FURTHER_SCORES = [score for score in SCORES.values() if score.protects and not score.audited]
"""The scores on negatives that are no protection of their own. An audit adds their EERs."""
_COPIES = (1, 2, 4, 8)
_COPIED_ROWS = 100


@dataclass(frozen=True)
class Accumulation:
    """Recovery by the number of negatives held of one person."""

    one_photo: dict[int, Recovery]
    several_photos: dict[int, Recovery]  # measured against a further photo
    people: int  # who have enough photos for that


@dataclass(frozen=True, eq=False)
class Audit:
    """The findings so far on unprotected embeddings and on each kind of template."""

    settings: AuditSettings
    facts: tuple[CohortFacts, ...]  # for each attribute
    own: OwnFacts | None  # set if the user's templates are what is audited
    small_fit: bool
    length: int | None = None  # of the encoder's templates
    findings: Mapping[str, Findings] = field(default_factory=dict)  # by method
    accumulation: Accumulation | None = None  # in the first run

    @property
    def method(self) -> Method:
        """The protection that is audited."""
        return OWN if self.own else self.settings.method

    def finished(self, method: Method) -> Findings | None:
        """The method's findings, once all of its attacks are in."""
        findings = self.findings.get(method.name)
        return findings if findings and findings.complete else None


def audit(
    data: Dataset,
    fit: Dataset | None = None,
    outside: Dataset | None = None,
    protected: Dataset | Protect | None = None,
    *,
    settings: AuditSettings,
    progress: Progress,
) -> Audit:
    """Attack the embeddings of `data`, and their templates. Publishes after every attack.

    Args:
        data: The people to test, with the attributes.
        fit: Other people, to fit the protection on. Otherwise half of the people of `data`.
        outside: Further labelled faces, which the attacker owns.
        protected: The user's templates of `data`, or what makes them, in place of the scheme.
        settings: The attributes, the protection and the runs.
        progress: Reports the advance and partial results, and can cancel.
    """
    if protected is not None and settings != replace(settings, **_UNPROTECTED):
        raise InputError(
            "Your own templates are audited as they are, so no other protection or setting of one "
            "applies. To compare them with other protections, use the trade-off.",
            "protected",
        )
    splitting, *shares = progress.split(0.03, *[1] * settings.runs)
    own, benches = set_up((data, fit, outside), protected, settings, splitting)
    small_fit = not own and has_small_fit(benches[0].cohort, settings)
    run = _AuditRun(
        Audit(settings, pooled_facts(benches), own.facts if own else None, small_fit), progress
    )
    for bench, share in zip(benches, shares, strict=True):
        run.add(bench, own, share)
    return run.result


_UNPROTECTED = {
    name: getattr(AuditSettings(), name) for name in ("scheme", "encoder", "method_settings")
}


def set_up(
    datasets: tuple[Dataset, Dataset | None, Dataset | None],
    protected: Dataset | Protect | None,
    settings: AuditSettings,
    progress: Progress,
) -> tuple[OwnTemplates | None, list[Bench]]:
    """Take any templates of the user's, and split the data, fit and outside for each run."""
    own, (data, fit, outside) = None, datasets
    if protected is not None:
        others = {"fit": fit, "outside": outside}
        own, data, others = take_own(protected, data, others, settings.protected_metric, progress)
        fit, outside = others.values()
    seeds = range(settings.seed, settings.seed + settings.runs)
    benches = [
        Bench(split_cohorts(data, fit, outside, settings.attributes, seed, progress), seed)
        for seed in seeds
    ]
    for cohorts in zip(*(bench.cohorts for bench in benches), strict=True):
        groups = [{*cohort.facts.group_names} for cohort in cohorts]
        if rare := sorted(set.union(*groups) - set.intersection(*groups)):
            raise InputError(
                f"Only some runs would test {listed(rare)}, which about {MIN_PEOPLE} tested people "
                "have, so their figures could not be averaged. Merge rare groups in a labels file, "
                "give a fitting set, or make one run.",
                "runs",
            )
    return own, benches


def pooled_facts(benches: Sequence[Bench]) -> tuple[CohortFacts, ...]:
    """For each attribute, who is tested in the average run."""
    return mean_of([tuple(cohort.facts for cohort in bench.cohorts) for bench in benches])


def has_small_fit(cohort: Cohort, settings: AuditSettings) -> bool:
    """Whether something that matters is learnt from few people."""
    learns = settings.method.learns or settings.encoder.learns
    return learns and (cohort.fit.people or len(cohort.fit)) < FEW_PEOPLE


def _ignore(_: Findings) -> None:
    """Stands in where partial findings are of no use."""


class Bench:
    """One run's people, on whom any protection can be attacked. Embeddings must come first."""

    def __init__(self, cohorts: Sequence[Cohort], seed: int) -> None:
        self.cohorts, self.cohort, self.seed = cohorts, cohorts[0], seed

    @cached_property
    def suite(self) -> AttackSuite:
        return AttackSuite(self.cohorts, self.seed)

    def fit(self, settings: AuditSettings, progress: Progress) -> FittedMethods:
        """Fit the settings' protection on the fitting set."""
        own = settings.own_settings
        return fit_methods(
            [settings.method], self.cohort.fit, settings.encoder, own, self.seed, progress
        )

    def unprotected(self, progress: Progress, show: Show = _ignore) -> Findings:
        return self._attack(
            COSINE, Unprotected(), lambda _: [expose_embeddings(self.cohort)], progress, show
        )

    def own(self, own: OwnTemplates, progress: Progress, show: Show = _ignore) -> Findings:
        """The user's templates. Each attribute has its own training people to learn from."""

        def expose(share: Progress) -> list[Exposure]:
            return [expose_own(own, cohort, self.seed, share) for cohort in self.cohorts]

        return self._attack(OWN, own, expose, progress, show)

    def erased(self, eraser: Eraser, progress: Progress, show: Show = _ignore) -> Findings:
        """The erased embeddings, without enlargement or negation."""
        alone = ErasureAlone(eraser)
        return self._attack(
            ERASED, alone, lambda p: [alone.expose(self.cohort, self.seed, p)], progress, show
        )

    def protected(
        self, method: Method, fitted: FittedMethods, progress: Progress, show: Show = _ignore
    ) -> Findings:
        """A registered protection, or the positive templates behind the encoder's."""
        protection = fitted.methods[method]
        if isinstance(protection, FittedScore):
            attacker = InformedAttacker(protection.encoder, self.cohort, self.seed, progress)
            return self.encoded(method, fitted, attacker, progress, show)[0]
        assert isinstance(protection, FittedScheme)
        scheme = protection
        return self._attack(
            method,
            scheme,
            lambda p: [expose_scheme(scheme, self.cohort, self.seed, p)],
            progress,
            show,
        )

    def encoded(
        self,
        method: Method,
        fitted: FittedMethods,
        attacker: InformedAttacker,
        progress: Progress,
        show: Show,
    ) -> tuple[Findings, Exposure]:
        """The templates that one of the encoder's scores stores."""
        score = fitted.methods[method]
        assert isinstance(score, FittedScore)
        exposing, attacking = progress.named("Decoding templates").split(1, 3)
        # The very templates whose error rates are measured, so that they are decoded only once.
        exposure = attacker.expose(score, method.generator(round_seed(self.seed, 0)), exposing)
        further = FURTHER_SCORES if method.protects else []
        return self.suite.run(method, fitted, [exposure], show, attacking, further), exposure

    def _attack(
        self,
        method: Method,
        scheme: FittedScheme,
        expose: Callable[[Progress], list[Exposure]],
        progress: Progress,
        show: Show,
    ) -> Findings:
        exposing, attacking = progress.named("Recovering embeddings").split(1, 6)
        fitted = FittedMethods(None, {method: scheme})
        return self.suite.run(method, fitted, expose(exposing), show, attacking)


class _AuditRun:
    """Builds up the result, run by run, and publishes it at every step."""

    def __init__(self, result: Audit, progress: Progress) -> None:
        self.result, self._progress = result, progress
        self._runs: dict[str, dict[int, Findings]] = {}  # by method and seed

    def add(self, bench: Bench, own: OwnTemplates | None, progress: Progress) -> None:
        settings, method = self.result.settings, self.result.method

        def show(findings: Findings) -> None:
            self._runs.setdefault(findings.method.name, {})[bench.seed] = findings
            pooled = {name: pool([*runs.values()]) for name, runs in self._runs.items()}
            self.result = replace(self.result, findings=pooled)
            self._progress.publish(self.result)

        fitting, unprotected, protected, accumulating, erased, positive = progress.split(
            8 if settings.encoder.enlarge == "network" else 0.3,
            2,
            6,
            method.encoded,
            2 * bool(settings.encoder.erase),
            5 * method.encoded,
        )
        fitted = None if own else bench.fit(settings, fitting)
        show(bench.unprotected(unprotected, show))
        if fitted is None:
            assert own is not None
            show(bench.own(own, protected, show))
        elif (encoder := fitted.encoder) is None:
            show(bench.protected(method, fitted, protected, show))
        else:
            # The negatives come first, since the verdict is about them.
            self.result = replace(self.result, length=encoder.length)
            attacker = InformedAttacker(encoder, bench.cohort, bench.seed, protected)
            findings, exposure = bench.encoded(method, fitted, attacker, protected, show)
            show(findings)
            if self.result.accumulation is None:
                accumulation = _accumulate(attacker, exposure, bench, accumulating)
                self.result = replace(self.result, accumulation=accumulation)
            if encoder.eraser is not None:
                show(bench.erased(encoder.eraser, erased, show))
            show(bench.encoded(POSITIVE, fitted, attacker, positive, show)[0])


def _accumulate(
    attacker: InformedAttacker, exposure: Exposure, bench: Bench, progress: Progress
) -> Accumulation:
    assert exposure.recovered is not None
    assert exposure.attack is not None
    tested, rows, threshold = bench.cohort.tested, bench.cohort.scoring, bench.suite.threshold
    some = rows[:: 1 + len(rows) // _COPIED_ROWS]
    shares = progress.named("Decoding templates").split(*_COPIES)
    one_photo = {
        copies: measure_recovery(
            attacker.recover(exposure.attack, copies, some, share), tested.unit[some], threshold
        )
        for copies, share in zip(_COPIES, shares, strict=True)
    }
    albums = [rows[album] for album in tested.identity_labels.subset(rows).groups()]
    counts = [n for n in _COPIES if sum(len(album) > n for album in albums) >= MIN_PEOPLE]
    if len(counts) < 2:
        return Accumulation(one_photo, {}, 0)
    # The same people at every count, or the curve would show who has many photos.
    photos = np.array([album[: counts[-1] + 1] for album in albums if len(album) > counts[-1]])
    several_photos = {
        count: measure_recovery(
            directions(exposure.recovered[photos[:, :count]].sum(axis=1)),
            tested.unit[photos[:, -1]],
            threshold,
        )
        for count in counts
    }
    return Accumulation(one_photo, several_photos, len(photos))
