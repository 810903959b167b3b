"""An audit as a document."""

from collections.abc import Iterator

from engine.core.wording import percent, round_percent
from engine.documents import citations
from engine.documents.document import Document, Headline, Note
from engine.privacy.audit import Audit
from engine.privacy.examination import Findings
from engine.privacy.recovery import RECOVERY_FMR
from engine.privacy.reports.faces import linkability_section, recovery_section
from engine.privacy.reports.leakage import overview_section, tests_section
from engine.privacy.reports.protocol import cohort_notes, method_paragraphs
from engine.privacy.reports.terms import TEMPLATE_TITLES, Measure, setting_title
from engine.verification.reports.methods import method_citations

_PENDING = "…"


def present_audit(audit: Audit) -> Document:
    settings, measure = audit.settings, Measure(audit.facts, audit.chance)
    findings = [audit.findings[method] for method in TEMPLATE_TITLES if method in audit.findings]
    unprotected, protected = audit.finished("cosine"), audit.finished(settings.scheme)
    verdict = []
    if unprotected and protected:
        sentence = measure.verdict(unprotected, protected)
        verdict.append(Note(sentence, warning=not measure.reassuring(protected)))
    return Document(
        f"Privacy audit of {audit.facts.title}",
        (*_leakage_headlines(measure, unprotected, protected), *_face_headlines(audit)),
        (*verdict, *cohort_notes(audit.facts, audit.small_fit)),
        (
            overview_section(measure, findings, audit.soft_eer),
            tests_section(measure, findings),
            recovery_section(findings, audit.accumulation),
            linkability_section(findings),
        ),
        method=(
            f"The protection audited: {setting_title(settings, audit.length)}.",
            *method_paragraphs(audit.facts, [settings.scheme]),
        ),
        citations=(
            *method_citations([settings.scheme], settings.encoder),
            citations.SCORE_BASED_TEST,
            citations.LINKABILITY,
        ),
    )


def _leakage_headlines(
    measure: Measure, unprotected: Findings | None, protected: Findings | None
) -> Iterator[Headline]:
    """No figure until every test is in, since the strongest may be the last."""
    label = f"{measure.subject} {'error' if measure.numeric else 'read'}"
    if unprotected is None or protected is None:
        yield from (Headline(name, _PENDING) for name in (label, "Suppression rate"))
        return
    best, suppression = protected.strongest, measure.suppression(unprotected, protected)
    detail = f"{measure.interval(best)}; guessing {measure.text(measure.chance)}"
    yield Headline(label, measure.text(best.value), detail, "bad" if protected.leaks else "plain")
    yield Headline(
        "Suppression rate",
        "–" if suppression is None else f"{100 * suppression:.1f} %",
        f"from {measure.text(unprotected.strongest.value)} unprotected",
    )


def _face_headlines(audit: Audit) -> Iterator[Headline]:
    protected = audit.findings.get(audit.settings.scheme)
    if protected is None or protected.recovery is None:
        yield from (Headline(name, _PENDING) for name in ("EER", "Recovery cosine"))
        return
    if protected.eer is None:
        missing = "too few genuine pairs" if audit.facts.has_identities else "no identities"
        yield Headline("EER", "–", missing)
    else:
        detail = f"from {percent(audit.findings['cosine'].eer)} unprotected"
        yield Headline("EER", percent(protected.eer), detail)
    recovery = protected.recovery
    yield Headline(
        "Recovery cosine",
        f"{recovery.cosine:.2f}",
        ""
        if recovery.accepted is None
        else f"{percent(recovery.accepted)} accepted at FMR {round_percent(RECOVERY_FMR)}",
        "bad" if (recovery.accepted or 0) > 0.5 else "plain",
    )
