"""Audits and trade-offs as JSON."""

from collections.abc import Mapping
from dataclasses import asdict

from engine.core.serialisation import Summary
from engine.privacy.audit import Audit
from engine.privacy.examination import Findings
from engine.privacy.recovery import Recovery
from engine.privacy.reports.terms import Measure
from engine.privacy.settings import SCHEME_FIELDS, AuditSettings
from engine.privacy.tradeoff import Tradeoff


def summarise_audit(audit: Audit) -> Summary:
    measure = Measure(audit.facts, audit.chance)
    unprotected, protected = audit.findings["cosine"], audit.findings[audit.settings.scheme]
    positive, gathered = audit.findings.get("positive"), audit.accumulation
    findings = _findings(protected)
    return {
        **_cohort(measure),
        "scheme": audit.settings.scheme,
        "verdict": measure.verdict(unprotected, protected),
        "unprotected": _findings(unprotected),
        "positive": positive and _findings(positive),
        "protected": findings | {"soft_eer": audit.soft_eer},
        "suppression_rate": measure.suppression(unprotected, protected),
        "recovery_cosine": findings["recovery_cosine"],
        "d_sys": findings["d_sys"],
        "several_negatives": gathered
        and {
            "one_photo": _by_count(gathered.one_photo),
            "several_photos": _by_count(gathered.several_photos),
        },
    }


def summarise_tradeoff(result: Tradeoff) -> Summary:
    measure = Measure(result.facts, result.chance)
    return {
        **_cohort(measure),
        "unprotected": _findings(result.unprotected),
        "points": [
            {
                "scheme": point.settings.scheme,
                "settings": _own_settings(point.settings),
                "suppression_rate": measure.suppression(result.unprotected, point.findings),
                **_findings(point.findings),
            }
            for point in result.points
        ],
    }


def _own_settings(settings: AuditSettings) -> Summary:
    values = settings.values() | settings.scheme_settings.values()
    return {name: values[name] for name in SCHEME_FIELDS[settings.scheme]}


def _cohort(measure: Measure) -> Summary:
    facts = measure.facts
    return {
        "attribute": facts.attribute,
        "measure": "mean_absolute_error" if measure.numeric else "balanced_accuracy",
        "chance": measure.chance,
        "groups": facts.group_names,
        "samples": facts.rows,
        "training_people": facts.training_people,
        "scoring_people": facts.scoring_people,
        "skipped": facts.failures,
        "repeats": facts.repeats,
        "fit_repeats": facts.fit_repeats,
        "left_out": {
            "without_identity": facts.unnamed,
            "in_fitting_set": facts.shared,
            "beyond_sample": facts.unsampled,
            "without_label": facts.unlabelled,
        },
    }


def _findings(findings: Findings) -> Summary:
    best, recovery, link = findings.strongest, findings.recovery, findings.linkability
    return {
        "strongest": best.value,
        "strongest_test": findings.strongest_test,
        "interval": [best.low, best.high],
        "leaks": findings.leaks,
        "tests": {test: reading.value for test, reading in findings.readings.items()},
        "eer": findings.eer,
        "eer_is_sampled": findings.eer_is_sampled,
        "recovery_cosine": recovery and recovery.cosine,
        "recovery_accepted": recovery and recovery.accepted,
        "d_sys": link and link.d_sys,
    }


def _by_count(recoveries: Mapping[int, Recovery]) -> Summary:
    return {str(count): asdict(recovery) for count, recovery in recoveries.items()}
