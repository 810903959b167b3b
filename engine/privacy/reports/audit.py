"""An audit as a document and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import numpy as np
from msgspec.structs import replace

from engine.core.serialisation import Summary
from engine.core.wording import counted, percent, round_percent
from engine.documents.charts import Axis, Bars, Chart, Histogram, Layer, Line
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.methods.cosine import COSINE
from engine.methods.method import Method
from engine.methods.registry import METHODS, citations_of
from engine.methods.template_scores import NEGATIVE, POSITIVE
from engine.metrics.rates import MIN_GENUINE
from engine.privacy.audit import FURTHER_SCORES, Accumulation, Audit
from engine.privacy.findings import SCORE_BASED, AttackResult, Findings, strongest
from engine.privacy.linkability import Linkability
from engine.privacy.recovery import RECOVERY_FMR, Recovery
from engine.privacy.reports.findings import (
    CITATIONS,
    TEST_TITLES,
    Wording,
    cohort_notes,
    cohort_summary,
    findings_summary,
    findings_table,
    method_paragraphs,
    setting_title,
)
from engine.verification.reports.setup import people

_PENDING = "…"
_KINDS = {"direct": "Direct", "informed": "Informed", SCORE_BASED: "Score-based"}
_INTERVALS = "Lines are 95 % intervals."
_ONE_PHOTO, _SEVERAL_PHOTOS = "Of one photo", "Of different photos"
_FEW_MATED = 1000


def present_audit(audit: Audit) -> Document:
    settings, wording = audit.settings, Wording(audit.facts, audit.chance)
    findings = [audit.findings[method] for method in METHODS if method in audit.findings]
    unprotected, protected = audit.finished(COSINE.name), audit.finished(settings.scheme)
    verdict = []
    if unprotected and protected:
        sentence = wording.verdict(unprotected, protected)
        verdict.append(Note(sentence, warning=not wording.reassuring(protected)))
    return Document(
        f"Privacy audit of {audit.facts.title}",
        (*_leakage_headlines(wording, unprotected, protected), *_face_headlines(audit)),
        (*verdict, *cohort_notes(audit.facts, audit.small_fit)),
        (
            _overview_section(wording, findings, audit.further_eers),
            _tests_section(wording, findings),
            _recovery_section(findings, audit.accumulation),
            _linkability_section(findings),
        ),
        method=(
            f"The protection audited: {setting_title(settings, audit.length)}.",
            *method_paragraphs(audit.facts, [settings.scheme]),
        ),
        citations=(*citations_of([settings.scheme], settings.encoder), *CITATIONS),
    )


def _leakage_headlines(
    wording: Wording, unprotected: Findings | None, protected: Findings | None
) -> Iterator[Headline]:
    """The leak and its suppression, once every attack is in: the strongest may be the last."""
    label = f"{wording.subject} {'error' if wording.numeric else 'read'}"
    if unprotected is None or protected is None:
        yield from (Headline(name, _PENDING) for name in (label, "Suppression rate"))
        return
    best, suppression = protected.strongest, wording.suppression(unprotected, protected)
    detail = f"{wording.interval(best)}; guessing {wording.text(wording.chance)}"
    yield Headline(label, wording.text(best.value), detail, "bad" if protected.leaks else "plain")
    yield Headline(
        "Suppression rate",
        "–" if suppression is None else f"{100 * suppression:.1f} %",
        f"from {wording.text(unprotected.strongest.value)} unprotected",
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
        detail = f"from {percent(audit.findings[COSINE.name].eer)} unprotected"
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


def _overview_section(
    wording: Wording, findings: Sequence[Findings], further_eers: Mapping[str, float | None]
) -> Section:
    best_of_kind = {
        one.method: {
            kind: strongest(attacks)
            for kind in _KINDS
            if (attacks := [r for test, r in one.attacks.items() if test.startswith(kind)])
        }
        for one in findings
    }
    caption = (
        f"{_INTERVALS} Direct tests see only templates, informed tests hold the encoder too "
        "(embeddings have none), and the score-based test sends probes."
    )
    title = f"{wording.subject}, by the strongest test of each kind"
    chart = _bar_chart(wording, title, _KINDS, best_of_kind, caption)
    finished = [one for one in findings if one.complete]
    names = Column("Template", [one.method.audit_title for one in finished])
    table = findings_table("Summary", wording, names, finished)
    if further := [
        f"With the {name} score, these negative templates have an EER of {percent(eer)}."
        for name, eer in further_eers.items()
        if eer is not None
    ]:
        table = replace(table, caption=" ".join(further))
    return Section("Leakage", (chart,), (table,) if finished else ())


def _tests_section(wording: Wording, findings: Sequence[Findings]) -> Section:
    attacks = {one.method: one.attacks for one in findings}
    chart = _bar_chart(wording, f"{wording.subject}, by test", TEST_TITLES, attacks, _INTERVALS)
    rows = [(one, test) for one in findings for test in TEST_TITLES if test in one.attacks]
    read = [one.attacks[test] for one, test in rows]
    columns = (
        Column("Template", [one.method.audit_title for one, _ in rows]),
        Column("Test", [TEST_TITLES[test] for _, test in rows]),
        wording.column(wording.heading, [one.value for one in read]),
        wording.column("95 % from", [one.low for one in read]),
        wording.column("95 % to", [one.high for one in read]),
        *(
            wording.column(name, [one.by_group[group] for one in read])
            for group, name in enumerate(wording.facts.group_names)
        ),
    )
    caption = f"{wording.name}. {wording.rule_label}: {wording.text(wording.chance)}."
    return Section("All tests", (chart,), (Table("All tests", columns, caption),))


def _bar_chart(
    wording: Wording,
    title: str,
    categories: Mapping[str, str],
    attacks: Mapping[Method, Mapping[str, AttackResult]],
    caption: str,
) -> Chart:
    def bars(method: Method) -> Bars:
        found = [attacks[method].get(key) for key in categories]
        figures = [(one.value, one.low, one.high) if one else (np.nan,) * 3 for one in found]
        values, low, high = np.array(figures).T
        label, colour = method.audit_title, method.colour
        return Bars(tuple(categories.values()), values, low, high, label=label, colour=colour)

    layers: tuple[Layer, ...] = (*map(bars, attacks), wording.rule())
    return Chart(title, wording.bar_axis(), Axis("Test"), layers, caption, wide=True)


def _recovery_section(findings: Sequence[Findings], accumulation: Accumulation | None) -> Section:
    rows = {one.method.audit_title: one.recovery for one in findings if one.recovery}
    caption = (
        "What somebody gets back who holds templates and the encoder. Accepted: by a cosine "
        f"matcher at FMR {round_percent(RECOVERY_FMR)}, against the true embedding."
    )
    tables = [_recovery_table("Recovered embeddings", "Template", rows, caption)]
    if accumulation is None:
        return Section("Recovery", tables=tuple(tables))
    curves = {_ONE_PHOTO: accumulation.one_photo, _SEVERAL_PHOTOS: accumulation.several_photos}
    rows = {
        f"{counted(count, 'negative')} {name.lower()}": recovery
        for name, curve in curves.items()
        for count, recovery in curve.items()
    }
    caption = "Negatives of one photo are drawn anew each time, as in galleries with one encoder."
    if accumulation.people:
        caption += (
            " Those of different photos are compared with a further photo, for the "
            f"{people(accumulation.people)} who have enough."
        )
    tables.append(_recovery_table("Several negatives of one person", "Held", rows, ""))
    lines = tuple(
        Line(
            np.array([*curve], float),
            np.array([recovery.cosine for recovery in curve.values()]),
            markers=True,
            label=name,
            colour=NEGATIVE.colour if name == _ONE_PHOTO else "genuine",
        )
        for name, curve in curves.items()
        if curve
    )
    axes = Axis("Negatives held of one person", whole=True), Axis("Recovery cosine")
    chart = Chart("Recovery from several negatives", *axes, lines, caption)
    return Section("Recovery", (chart,), tuple(tables))


def _recovery_table(title: str, heading: str, rows: Mapping[str, Recovery], caption: str) -> Table:
    columns = (
        Column(heading, [*rows]),
        Column("Cosine", [one.cosine for one in rows.values()], "number", 3),
        Column("Accepted", [one.accepted for one in rows.values()], "percent"),
    )
    return Table(title, columns, caption)


def _linkability_section(findings: Sequence[Findings]) -> Section:
    measured = {one.method: one.linkability for one in reversed(findings) if one.linkability}
    if not measured:
        needs = f"identities, and at least {MIN_GENUINE} pairs of photos of one person"
        return Section("Linkability", notes=(Note(f"Linkability needs {needs}."),))
    pairs = next(iter(measured.values()))
    few = pairs.mated_pairs < _FEW_MATED
    caution = " With so few mated pairs it comes out too high." if few else ""
    note = Note(
        f"Linkability compares stored templates with each other: {pairs.mated_pairs:,} mated "
        f"pairs (different photos of one person) and {pairs.non_mated_pairs:,} non-mated. D_sys is "
        f"0 if the two cannot be told apart, and 1 if they always can.{caution}",
        warning=few,
    )
    charts = tuple(_linkability_chart(method, one) for method, one in measured.items())
    return Section("Linkability", charts, notes=(note,))


def _linkability_chart(method: Method, link: Linkability) -> Chart:
    """Both densities and D(s). Densities are scaled to the higher peak, to share its axis."""
    peak = max(link.mated.max(), link.non_mated.max())
    layers = (
        Histogram(link.edges, link.non_mated / peak, label="Non-mated", colour="impostor"),
        Histogram(link.edges, link.mated / peak, label="Mated", colour="genuine"),
        Line((link.edges[:-1] + link.edges[1:]) / 2, link.local, label="D(s)", colour="ink"),
    )
    return Chart(
        f"{method.audit_title}: D_sys = {link.d_sys:.2f}",
        Axis("Share of positions that agree" if method.encoded else "Cosine"),
        Axis("D(s); density ÷ peak", limits=(0, 1.05)),
        layers,
    )


def summarise_audit(audit: Audit) -> Summary:
    wording = Wording(audit.facts, audit.chance)
    unprotected, protected = audit.findings[COSINE.name], audit.findings[audit.settings.scheme]
    positive, accumulation = audit.findings.get(POSITIVE.name), audit.accumulation
    findings = findings_summary(protected)
    further = {f"{one.name}_eer": audit.further_eers.get(one.name) for one in FURTHER_SCORES}
    return {
        **cohort_summary(wording),
        "scheme": audit.settings.scheme,
        "verdict": wording.verdict(unprotected, protected),
        "unprotected": findings_summary(unprotected),
        "positive": positive and findings_summary(positive),
        "protected": findings | further,
        "suppression_rate": wording.suppression(unprotected, protected),
        "recovery_cosine": findings["recovery_cosine"],
        "d_sys": findings["d_sys"],
        "several_negatives": accumulation
        and {
            "one_photo": _by_count(accumulation.one_photo),
            "several_photos": _by_count(accumulation.several_photos),
        },
    }


def _by_count(recoveries: Mapping[int, Recovery]) -> Summary:
    return {str(count): asdict(recovery) for count, recovery in recoveries.items()}
