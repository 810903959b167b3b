"""The audit: what embeddings and their templates give away."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.methods.encoder import Encoder
from engine.methods.matchers import Matchers
from engine.methods.settings import FEW_PEOPLE
from engine.privacy.attacks import directions
from engine.privacy.cohort import Cohort, CohortFacts, split_cohort
from engine.privacy.exposure import Exposure, InformedAttacker, expose_embeddings, expose_scheme
from engine.privacy.findings import AttackSuite, Findings, quotable_eer
from engine.privacy.recovery import Recovery, measure_recovery
from engine.privacy.settings import AuditSettings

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
    settings: AuditSettings
    facts: CohortFacts
    chance: float
    length: int | None  # of the encoder's templates
    small_fit: bool
    findings: Mapping[str, Findings] = field(default_factory=dict)  # by method
    soft_eer: float | None = None
    accumulation: Accumulation | None = None

    def finished(self, method: str) -> Findings | None:
        findings = self.findings.get(method)
        return findings if findings and findings.complete else None


def audit(
    data: Dataset, fit: Dataset | None = None, *, settings: AuditSettings, progress: Progress
) -> Audit:
    ours = settings.scheme == "negative"
    preparing, unprotected, protected = progress.split(
        8 if settings.encoder.enlarge == "network" else 0.3, 2, 14 if ours else 6
    )
    cohort = split_cohort(data, fit, settings.attribute, settings.seed, preparing)
    run = _AuditRun(cohort, settings, fit_protection(cohort, settings, preparing), progress)
    run.run("cosine", expose_embeddings(cohort), unprotected)
    if run.matchers.encoder is not None:
        run.run_encoded(run.matchers.encoder, protected)
    else:
        exposing, attacking = protected.named("Recovering embeddings").split(1, 4)
        scheme = run.matchers.schemes[settings.scheme]
        exposure = expose_scheme(scheme, cohort, settings.seed, exposing)
        run.run(settings.scheme, exposure, attacking)
    return run.result


def fit_protection(cohort: Cohort, settings: AuditSettings, progress: Progress) -> Matchers:
    encoder, schemes = settings.encoder, settings.scheme_settings
    return Matchers(cohort.fit, [settings.scheme], encoder, schemes, settings.seed, progress)


def has_small_fit(cohort: Cohort, settings: AuditSettings) -> bool:
    """Whether something that matters is learnt from few people."""
    encoder = settings.encoder
    learns = settings.scheme == "ive" or bool(encoder.erase) or encoder.enlarge != "rotations"
    return learns and (cohort.fit.people or len(cohort.fit)) < FEW_PEOPLE


class _AuditRun:
    """Builds up the result, and publishes it at every step."""

    def __init__(
        self, cohort: Cohort, settings: AuditSettings, matchers: Matchers, progress: Progress
    ) -> None:
        self.matchers, self._progress = matchers, progress
        self._examiner = AttackSuite(cohort, settings.seed)
        self.result = Audit(
            settings,
            cohort.facts,
            self._examiner.metric.chance,
            matchers.encoder.length if matchers.encoder else None,
            has_small_fit(cohort, settings),
        )

    def run(self, method: str, exposure: Exposure, progress: Progress) -> None:
        self._show(self._examiner.run(method, self.matchers, exposure, self._show, progress))

    def run_encoded(self, encoder: Encoder, progress: Progress) -> None:
        """Negatives come first, since the verdict is about them."""
        suite, cohort = self._examiner, self._examiner.cohort
        progress = progress.named("Recovering embeddings")
        learning, negative, accumulating, soft, positive = progress.split(1, 6, 1, 0.5, 6)
        attacker = InformedAttacker(encoder, cohort, self.result.settings.seed, learning)
        self.run("negative", attacker.expose_negatives(negative), negative)
        accumulation = accumulate(attacker, cohort, suite.threshold, accumulating)
        rates = suite.error_rates("soft", self.matchers, soft.named("Comparing pairs"))
        self.result = replace(self.result, accumulation=accumulation, soft_eer=quotable_eer(rates))
        self.run("positive", attacker.expose_positives(positive), positive)

    def _show(self, findings: Findings) -> None:
        everything = {**self.result.findings, findings.method: findings}
        self.result = replace(self.result, findings=everything)
        self._progress.publish(self.result)


def accumulate(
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
