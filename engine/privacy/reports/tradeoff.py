"""A trade-off as a document and as JSON."""

from collections.abc import Iterator

import numpy as np

from engine.core.serialisation import Summary, to_json
from engine.core.wording import percent
from engine.documents.charts import Axis, Chart, Layer, Line, Points
from engine.documents.document import Column, Document, Headline, Note, Section
from engine.methods.cosine import COSINE
from engine.methods.registry import citations_of
from engine.privacy.findings import Findings
from engine.privacy.reports.findings import (
    CITATIONS,
    Wording,
    cohort_notes,
    cohort_summary,
    findings_summary,
    findings_table,
    method_paragraphs,
    setting_title,
)
from engine.privacy.settings import AuditSettings
from engine.privacy.tradeoff import Tradeoff

_LOG_SPAN = 8  # of the highest EER to the lowest


def present_tradeoff(result: Tradeoff) -> Document:
    wording, schemes = Wording(result.facts, result.chance), result.settings.schemes
    findings = [result.unprotected, *(point.findings for point in result.points)]
    names = [COSINE.audit_title, *(setting_title(one.settings) for one in result.points)]
    table = findings_table("Points", wording, Column("Protection", [*names]), findings)
    notes = [*cohort_notes(result.facts, result.small_fit)]
    if result.unprotected.eer is None:
        notes.insert(0, Note("There are too few genuine pairs for an EER to plot.", warning=True))
    cited = (
        text
        for one in result.settings.candidates()
        for text in citations_of([one.scheme], one.encoder)
    )
    return Document(
        f"Accuracy against leakage on {result.facts.title}",
        tuple(_headlines(result, wording)),
        tuple(notes),
        (Section("Trade-off", (_chart(result, wording, names, findings),), (table,)),),
        method=tuple(method_paragraphs(result.facts, schemes)),
        citations=(*dict.fromkeys(cited), *CITATIONS),
    )


def _headlines(result: Tradeoff, wording: Wording) -> Iterator[Headline]:
    def figures(findings: Findings) -> str:
        eer = "" if findings.eer is None else f" at EER {percent(findings.eer)}"
        return wording.text(findings.strongest.value) + eer

    guessing = f"{wording.rule_label}: {wording.text(wording.chance)}"
    yield Headline(f"{wording.subject}, unprotected", figures(result.unprotected), guessing)
    for ours, label in ((True, "negative templates"), (False, "other schemes")):
        if points := [one for one in result.points if one.settings.method.encoded == ours]:
            least = min(points, key=lambda point: point.findings.strongest.advantage)
            yield Headline(
                f"Least leakage of {label}", figures(least.findings), setting_title(least.settings)
            )


def _chart(result: Tradeoff, wording: Wording, names: list[str], findings: list[Findings]) -> Chart:
    """EER against leakage. A point of negative templates has its `EncoderSettings` as key."""
    eers = np.array([one.eer for one in findings], float)
    attacks = [one.strongest for one in findings]
    intervals: list[Layer] = [
        Line(np.array([one.low, one.high]), eer.repeat(2), colour=found.method.colour)
        for one, eer, found in zip(attacks, eers, findings, strict=True)
    ]
    points: list[Layer] = []
    for method in dict.fromkeys(one.method for one in findings):
        places = [place for place, one in enumerate(findings) if one.method is method]
        encoders = [one.settings.encoder for one in result.points if one.settings.method is method]
        points.append(
            Points(
                np.array([attacks[place].value for place in places]),
                eers[places],
                tuple(names[place] for place in places),
                tuple(to_json(one).decode() for one in encoders) if method.encoded else (),
                label=method.audit_title,
                colour=method.colour,
            )
        )
    spread_out = eers.min() > 0 and eers.max() > _LOG_SPAN * eers.min()
    return Chart(
        "EER against the strongest test",
        Axis(f"{wording.subject}: {wording.name.lower()}", percent=not wording.numeric),
        Axis("EER", "log" if spread_out else "linear", percent=True),
        (*intervals, *points, wording.rule()),
        "Lower and nearer to the dashed line is better. Lines are 95 % intervals of the leakage.",
        wide=True,
    )


def summarise_tradeoff(result: Tradeoff) -> Summary:
    wording = Wording(result.facts, result.chance)
    return {
        **cohort_summary(wording),
        "unprotected": findings_summary(result.unprotected),
        "points": [
            {
                "scheme": point.settings.scheme,
                "settings": _own_settings(point.settings),
                "suppression_rate": wording.suppression(result.unprotected, point.findings),
                **findings_summary(point.findings),
            }
            for point in result.points
        ],
    }


def _own_settings(settings: AuditSettings) -> Summary:
    values = settings.values() | settings.own_settings.values()
    return {name: values[name] for name in settings.method.setting_names}
