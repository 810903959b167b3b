"""The audit: what embeddings and their templates give away."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.methods.cosine import COSINE
from engine.methods.encoder import Encoder
from engine.methods.fitting import FittedMethods, fit_methods
from engine.methods.method import FittedScore, Method
from engine.methods.registry import SCORES
from engine.methods.settings import FEW_PEOPLE
from engine.methods.template_scores import POSITIVE
from engine.privacy.attacks import directions
from engine.privacy.cohort import Cohort, CohortFacts, split_cohort
from engine.privacy.exposure import Exposure, InformedAttacker, expose, expose_embeddings
from engine.privacy.findings import AttackSuite, Findings, quotable_eer
from engine.privacy.recovery import Recovery, measure_recovery
from engine.privacy.settings import AuditSettings

FURTHER_SCORES = [score for score in SCORES.values() if score.protects and not score.audited]
"""The scores on negatives that are no protection of their own. An audit adds their EERs."""
_COPIES = (1, 2, 4, 8)
_MIN_PEOPLE = 10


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
    facts: CohortFacts
    chance: float
    length: int | None  # of the encoder's templates
    small_fit: bool
    findings: Mapping[str, Findings] = field(default_factory=dict)  # by method
    further_eers: Mapping[str, float | None] = field(default_factory=dict)  # of `FURTHER_SCORES`
    accumulation: Accumulation | None = None

    def finished(self, method: str) -> Findings | None:
        """The named method's findings, once all of its attacks are in."""
        findings = self.findings.get(method)
        return findings if findings and findings.complete else None


def audit(
    data: Dataset, fit: Dataset | None = None, *, settings: AuditSettings, progress: Progress
) -> Audit:
    """Attack the embeddings of `data`, and their templates under the chosen protection.

    The protection is fitted on `fit`, or else on half of the people. The audit is published
    after every attack.
    """
    method = settings.method
    preparing, unprotected, protected = progress.split(
        8 if settings.encoder.enlarge == "network" else 0.3, 2, 14 if method.encoded else 6
    )
    cohort = split_cohort(data, fit, settings.attribute, settings.seed, preparing)
    fitted = fit_protection(cohort, settings, preparing)
    run = _AuditRun(cohort, settings, fitted, progress)
    run.attack(COSINE, expose_embeddings(cohort), unprotected)
    protected = protected.named("Recovering embeddings")
    if fitted.encoder is not None:
        run.attack_encoded(fitted.encoder, protected)
    else:
        exposing, attacking = protected.split(1, 4)
        run.attack(method, expose(method, fitted, cohort, settings.seed, exposing), attacking)
    return run.result


def fit_protection(cohort: Cohort, settings: AuditSettings, progress: Progress) -> FittedMethods:
    """Fit the audited method on the cohort's fitting set."""
    return fit_methods(
        [settings.method],
        cohort.fit,
        settings.encoder,
        settings.own_settings,
        settings.seed,
        progress,
    )


def has_small_fit(cohort: Cohort, settings: AuditSettings) -> bool:
    """Whether something that matters is learnt from few people."""
    learns = settings.method.learns or settings.encoder.learns
    return learns and (cohort.fit.people or len(cohort.fit)) < FEW_PEOPLE


class _AuditRun:
    """Builds up the result, and publishes it at every step."""

    def __init__(
        self, cohort: Cohort, settings: AuditSettings, fitted: FittedMethods, progress: Progress
    ) -> None:
        self._fitted, self._progress = fitted, progress
        self._suite = AttackSuite(cohort, settings.seed)
        self.result = Audit(
            settings,
            cohort.facts,
            self._suite.metric.chance,
            fitted.encoder.length if fitted.encoder else None,
            has_small_fit(cohort, settings),
        )

    def attack(self, method: Method, exposure: Exposure, progress: Progress) -> None:
        self._show(self._suite.run(method, self._fitted, exposure, self._show, progress))

    def attack_encoded(self, encoder: Encoder, progress: Progress) -> None:
        """Attack the negatives, which the verdict is about, and then the positives behind them."""
        suite, cohort, settings = self._suite, self._suite.cohort, self.result.settings
        learning, negative, accumulating, *scoring, positive = progress.split(
            1, 6, 1, *[0.5] * len(FURTHER_SCORES), 6
        )
        attacker = InformedAttacker(encoder, cohort, settings.seed, learning)

        def attack(method: Method, share: Progress) -> None:
            score = self._fitted.methods[method]
            assert isinstance(score, FittedScore)
            self.attack(method, attacker.expose(score, share), share)

        attack(settings.method, negative)
        accumulation = _accumulate(attacker, cohort, suite.threshold, accumulating)
        eers = {
            score.name: quotable_eer(
                suite.error_rates(score, self._fitted, share.named("Comparing pairs"))
            )
            for score, share in zip(FURTHER_SCORES, scoring, strict=True)
        }
        self.result = replace(self.result, accumulation=accumulation, further_eers=eers)
        attack(POSITIVE, positive)

    def _show(self, findings: Findings) -> None:
        everything = {**self.result.findings, findings.method.name: findings}
        self.result = replace(self.result, findings=everything)
        self._progress.publish(self.result)


def _accumulate(
    attacker: InformedAttacker, cohort: Cohort, threshold: float | None, progress: Progress
) -> Accumulation:
    unit, rows, recovered = cohort.tested.unit[cohort.scoring], cohort.scoring, {}
    for done, copies in enumerate(_COPIES):
        progress.report(done / len(_COPIES))
        recovered[copies] = attacker.recover(copies, rows, progress)
    one_photo = {n: measure_recovery(best, unit, threshold) for n, best in recovered.items()}
    identities = cohort.tested.identities
    albums = identities.subset(rows).groups() if identities else []
    counts = [n for n in _COPIES if sum(len(album) > n for album in albums) >= _MIN_PEOPLE]
    if len(counts) < 2:
        return Accumulation(one_photo, {}, 0)
    # The same people at every count, or the curve would show who has many photos.
    photos = np.array([album[: counts[-1] + 1] for album in albums if len(album) > counts[-1]])
    several_photos = {
        count: measure_recovery(
            directions(recovered[1][photos[:, :count]].sum(axis=1)), unit[photos[:, -1]], threshold
        )
        for count in counts
    }
    return Accumulation(one_photo, several_photos, len(photos))
