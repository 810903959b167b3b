"""The audit: what embeddings and their templates give away."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.methods.encoder import Encoder
from engine.methods.matchers import Matchers
from engine.methods.settings import FEW_PEOPLE
from engine.privacy.cohort import Cohort, CohortFacts, gather
from engine.privacy.examination import Examiner, Findings, quotable_eer
from engine.privacy.exposure import EncoderHolder, Exposure, expose_embeddings, expose_scheme
from engine.privacy.recovery import Accumulation, accumulate
from engine.privacy.settings import AuditSettings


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
    cohort = gather(data, fit, settings.attribute, settings.seed, preparing)
    run = _Run(cohort, settings, fit_protection(cohort, settings, preparing), progress)
    run.examine("cosine", expose_embeddings(cohort), unprotected)
    if run.matchers.encoder is not None:
        run.examine_encoder(run.matchers.encoder, protected)
    else:
        exposing, examining = protected.named("Recovering embeddings").split(1, 4)
        scheme = run.matchers.schemes[settings.scheme]
        exposure = expose_scheme(scheme, cohort, settings.seed, exposing)
        run.examine(settings.scheme, exposure, examining)
    return run.result


def fit_protection(cohort: Cohort, settings: AuditSettings, progress: Progress) -> Matchers:
    encoder, schemes = settings.encoder, settings.scheme_settings
    return Matchers(cohort.fit, [settings.scheme], encoder, schemes, settings.seed, progress)


def has_small_fit(cohort: Cohort, settings: AuditSettings) -> bool:
    """Whether something that matters is learnt from few people."""
    encoder = settings.encoder
    learns = settings.scheme == "ive" or bool(encoder.erase) or encoder.enlarge != "rotations"
    return learns and (cohort.fit.people or len(cohort.fit)) < FEW_PEOPLE


class _Run:
    """Builds up the result, and publishes it at every step."""

    def __init__(
        self, cohort: Cohort, settings: AuditSettings, matchers: Matchers, progress: Progress
    ) -> None:
        self.matchers, self._progress = matchers, progress
        self._examiner = Examiner(cohort, settings.seed)
        self.result = Audit(
            settings,
            cohort.facts,
            self._examiner.judge.chance,
            matchers.encoder.length if matchers.encoder else None,
            has_small_fit(cohort, settings),
        )

    def examine(self, method: str, exposure: Exposure, progress: Progress) -> None:
        self._show(self._examiner.examine(method, self.matchers, exposure, self._show, progress))

    def examine_encoder(self, encoder: Encoder, progress: Progress) -> None:
        """Negatives come first, since the verdict is about them."""
        examiner, cohort = self._examiner, self._examiner.cohort
        progress = progress.named("Recovering embeddings")
        learning, negative, gathering, soft, positive = progress.split(1, 6, 1, 0.5, 6)
        holder = EncoderHolder(encoder, cohort, self.result.settings.seed, learning)
        self.examine("negative", holder.expose_negatives(negative), negative)
        accumulation = accumulate(holder, cohort, examiner.threshold, gathering)
        rates = examiner.error_rates("soft", self.matchers, soft.named("Comparing pairs"))
        self.result = replace(self.result, accumulation=accumulation, soft_eer=quotable_eer(rates))
        self.examine("positive", holder.expose_positives(positive), positive)

    def _show(self, findings: Findings) -> None:
        everything = {**self.result.findings, findings.method: findings}
        self.result = replace(self.result, findings=everything)
        self._progress.publish(self.result)
