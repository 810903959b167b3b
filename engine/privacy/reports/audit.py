"""An audit as a document and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from engine.core.serialisation import Summary
from engine.core.wording import counted, percent, round_percent
from engine.documents.charts import Axis, Bars, Chart, Histogram, Layer, Line
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.methods.cosine import COSINE
from engine.methods.method import Method
from engine.methods.own_templates import own_summary
from engine.methods.registry import citations_of
from engine.methods.template_scores import NEGATIVE, POSITIVE
from engine.metrics.rates import MIN_GENUINE
from engine.privacy.audit import Accumulation, Audit
from engine.privacy.exposure import ERASED
from engine.privacy.findings import DIRECT, INFORMED, SCORE_BASED, WITH_OWN_FACES, Findings
from engine.privacy.linkability import COMPONENTS, MATCHING, RECOVERED
from engine.privacy.reading import AttackResult
from engine.privacy.recovery import RECOVERY_FMR, Recovery
from engine.privacy.reports.findings import (
    CITATIONS,
    TEST_TITLES,
    Wording,
    assumptions_of,
    attack_notes,
    cohort_notes,
    cohort_summary,
    findings_summary,
    findings_table,
    learning_chart,
    method_paragraphs,
    plus_minus,
    title_of,
)
from engine.verification.reports.setup import people

_PENDING = "…"
_KINDS = {
    DIRECT: "Direct",
    INFORMED: "Informed",
    WITH_OWN_FACES: "With outside faces",
    SCORE_BASED: "Score-based",
}
_LINKS = {
    MATCHING: "Templates as stored",
    COMPONENTS: "Principal components",
    RECOVERED: "Recovered embeddings",
}
_INTERVALS = "Lines are 95 % intervals."
_ONE_PHOTO, _SEVERAL_PHOTOS = "Of one photo", "Of different photos"
_FEW_MATED = 1000
_Titled = Mapping[str, Findings]
"""Findings by what their templates are called, those of unprotected embeddings first."""


def present_audit(audit: Audit) -> Document:
    settings, wordings = audit.settings, [*map(Wording, audit.facts)]
    titled = {
        title_of(method, settings, audit.own): audit.findings[method.name]
        for method in (COSINE, ERASED, POSITIVE, audit.method)
        if method.name in audit.findings
    }
    title, schemes = _title(audit), [] if audit.own else [settings.scheme]
    size = f" Templates have L = {audit.length} and k = {settings.encoder.bins}."
    return Document(
        f"{title}: privacy audit on {audit.facts[0].title}",
        (*_leakage_headlines(audit, wordings), *_face_headlines(audit)),
        (
            *_verdicts(audit, wordings),
            *attack_notes(settings.encoder, audit.findings.get(audit.method.name)),
            *cohort_notes(audit.facts, audit.small_fit),
        ),
        (
            _overview_section(wordings, titled),
            _tests_section(wordings, titled),
            Section("Learning curve", tuple(learning_chart(one, titled) for one in wordings)),
            _recovery_section(titled, audit.accumulation, title),
            _linkability_section(titled),
        ),
        method=(
            f"The protection audited: {title}.{size if audit.length else ''}",
            *method_paragraphs(audit.facts, schemes, audit.own, settings.runs),
        ),
        citations=(*citations_of(schemes, settings.encoder), *CITATIONS),
        assumptions=assumptions_of(audit.facts, audit.own),
        findings=(*(note.text for note in _verdicts(audit, wordings)), *_face_findings(audit)),
    )


def _face_findings(audit: Audit) -> Iterator[str]:
    """Sentences on what the protection costs in errors, and on recovering the face."""
    unprotected, protected = audit.finished(COSINE), audit.finished(audit.method)
    if unprotected is None or protected is None:
        return
    if protected.eer is not None:
        before = percent(unprotected.eer)
        yield f"The EER is {percent(protected.eer)}, against {before} unprotected."
    if recovery := protected.recovery:
        at = f"at FMR {round_percent(RECOVERY_FMR)}"
        passing = f", and {percent(recovery.accepted)} of them pass for the person {at}"
        yield (
            f"Embeddings recovered from the templates have a cosine of {recovery.cosine:.3f} to "
            f"the true ones{passing if recovery.accepted is not None else ''}."
        )


def _title(audit: Audit) -> str:
    return title_of(audit.method, audit.settings, audit.own)


def _verdicts(audit: Audit, wordings: Sequence[Wording]) -> Iterator[Note]:
    unprotected, protected = audit.finished(COSINE), audit.finished(audit.method)
    if unprotected is None or protected is None:
        return
    for wording in wordings:
        sentence = wording.verdict(unprotected, protected, _title(audit))
        if erased := audit.finished(ERASED):
            sentence += f" Erasure alone gives {wording.text(wording.strongest(erased))}."
        yield Note(sentence, warning=not wording.reassuring(protected))


def _leakage_headlines(audit: Audit, wordings: Sequence[Wording]) -> Iterator[Headline]:
    """Each leak, once every attack is in: the strongest may be the last."""
    unprotected, protected = audit.finished(COSINE), audit.finished(audit.method)
    for wording in wordings:
        label = f"{wording.subject} {'error' if wording.numeric else 'read'}"
        if protected is None:
            yield Headline(label, _PENDING)
            continue
        reading = wording.reading(protected)
        spread = plus_minus(protected, wording.strongest, 1 if wording.numeric else 100)
        detail = spread or f"{wording.interval(reading.strongest)}; "
        yield Headline(
            label,
            wording.text(reading.strongest.value),
            f"{detail}guessing {wording.text(wording.chance)}",
            "bad" if reading.leaks else "plain",
        )
    if len(wordings) > 1:  # the tables have each one's suppression
        return
    if unprotected is None or protected is None:
        yield Headline("Suppression rate", _PENDING)
        return
    suppression = wording.suppression(unprotected, protected)
    yield Headline(
        "Suppression rate",
        "–" if suppression is None else f"{100 * suppression:z.1f} %".replace("-", "−"),
        f"from {wording.text(wording.strongest(unprotected))} unprotected",
    )


def _face_headlines(audit: Audit) -> Iterator[Headline]:
    protected = audit.findings.get(audit.method.name)
    if protected is None or protected.recovery is None:
        yield from (Headline(name, _PENDING) for name in ("EER", "Recovery cosine"))
        return
    if protected.eer is None:
        missing = "too few genuine pairs" if audit.facts[0].has_identities else "no identities"
        yield Headline("EER", "–", missing)
    else:
        detail = plus_minus(protected, lambda one: one.eer, 100)
        detail += f"from {percent(audit.findings[COSINE.name].eer)} unprotected"
        yield Headline("EER", percent(protected.eer), detail)
    recovery = protected.recovery
    yield Headline(
        "Recovery cosine",
        f"{recovery.cosine:.3f}",
        ""
        if recovery.accepted is None
        else f"{percent(recovery.accepted)} accepted at FMR {round_percent(RECOVERY_FMR)}",
        "bad" if (recovery.accepted or 0) > 0.5 else "plain",
    )


def _attacks(wording: Wording, findings: Findings) -> Mapping[str, AttackResult]:
    """The tests of an attribute that are in so far."""
    reading = findings.readings.get(wording.facts.attribute)
    return reading.attacks if reading else {}


def _overview_section(wordings: Sequence[Wording], titled: _Titled) -> Section:
    finished = {title: one for title, one in titled.items() if one.complete}
    caption = (
        f"{_INTERVALS} Direct tests see only templates, informed tests see the embeddings that "
        "are recovered from them, and the score-based test sends probes."
    )
    charts, tables = [], []
    for wording in wordings:
        best_of_kind = {
            title: {
                kind: max(attacks, key=lambda result: result.advantage)
                for kind in _KINDS
                if (attacks := [r for t, r in _attacks(wording, one).items() if t.startswith(kind)])
            }
            for title, one in titled.items()
        }
        heading = f"{wording.subject}, by the strongest test of each kind"
        charts.append(_bar_chart(wording, heading, _KINDS, titled, best_of_kind, caption))
        if finished:
            names, heading = Column("Template", [*finished]), _of("Summary", wording, wordings)
            tables.append(findings_table(heading, wording, names, [*finished.values()]))
    return Section("Leakage", tuple(charts), tuple(tables))


def _of(title: str, wording: Wording, wordings: Sequence[Wording]) -> str:
    return f"{title}: {wording.facts.attribute}" if len(wordings) > 1 else title


def _tests_section(wordings: Sequence[Wording], titled: _Titled) -> Section:
    charts, tables = [], []
    for wording in wordings:
        attacks = {title: _attacks(wording, one) for title, one in titled.items()}
        heading = f"{wording.subject}, by test"
        charts.append(_bar_chart(wording, heading, TEST_TITLES, titled, attacks, _INTERVALS))
        rows = [(title, test) for title in titled for test in TEST_TITLES if test in attacks[title]]
        read = [attacks[title][test] for title, test in rows]
        columns = (
            Column("Template", [title for title, _ in rows]),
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
        tables.append(Table(_of("All tests", wording, wordings), columns, caption))
    return Section("All tests", tuple(charts), tuple(tables))


def _bar_chart(
    wording: Wording,
    title: str,
    categories: Mapping[str, str],
    titled: _Titled,
    attacks: Mapping[str, Mapping[str, AttackResult]],
    caption: str,
) -> Chart:
    helped = wording.facts.outside and wording.facts.outside.people
    shown = [key for key in categories if helped or not key.startswith(WITH_OWN_FACES)]
    names = tuple(categories[key] for key in shown)

    def bars(label: str) -> Bars:
        found = [attacks[label].get(key) for key in shown]
        figures = [(one.value, one.low, one.high) if one else (np.nan,) * 3 for one in found]
        values, low, high = np.array(figures).T
        return Bars(names, values, low, high, label=label, colour=titled[label].method.colour)

    layers: tuple[Layer, ...] = (*map(bars, attacks), wording.rule())
    return Chart(title, wording.bar_axis(), Axis("Test"), layers, caption, wide=True)


def _recovery_section(titled: _Titled, accumulation: Accumulation | None, audited: str) -> Section:
    rows = {title: one.recovery for title, one in titled.items() if one.recovery}
    caption = (
        "What somebody gets back who holds templates and what made them. Accepted: by a cosine "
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
    caption = (
        f"{audited}. Negatives of one photo are drawn anew each time, as in galleries with one "
        "encoder, for a sample of the photos."
    )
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
        Column("Cosine", [one.cosine for one in rows.values()], "number", 4),
        Column("Accepted", [one.accepted for one in rows.values()], "percent"),
    )
    return Table(title, columns, caption)


def _linkability_section(titled: _Titled) -> Section:
    measured = {title: one for title, one in reversed([*titled.items()]) if one.linkability}
    if not measured:
        needs = f"identities, and at least {MIN_GENUINE} pairs of photos of one person"
        return Section("Linkability", notes=(Note(f"Linkability needs {needs}."),))
    pairs = next(iter(measured.values())).linkability
    assert pairs is not None
    few = pairs.mated_pairs < _FEW_MATED
    caution = " With so few mated pairs it comes out too high." if few else ""
    note = Note(
        f"Linkability compares stored templates with each other: {pairs.mated_pairs:,} mated "
        f"pairs (different photos of one person) and {pairs.non_mated_pairs:,} non-mated. D_sys is "
        f"0 if the two cannot be told apart, and 1 if they always can.{caution}",
        warning=few,
    )
    table = Table(
        "D_sys by attack",
        (
            Column("Template", [*measured]),
            *(
                Column(name, [one.links.get(attack) for one in measured.values()], "number", 3)
                for attack, name in _LINKS.items()
            ),
        ),
        "The first two attacks need nothing but the stolen templates: no encoder and no labels.",
    )
    charts = tuple(_linkability_chart(title, one) for title, one in measured.items())
    return Section("Linkability", charts, (table,), (note,))


def _linkability_chart(title: str, findings: Findings) -> Chart:
    """Both densities and D(s). Densities are scaled to the higher peak, to share its axis."""
    first = findings.runs[0] if findings.runs else findings
    link, attack = first.linkability, max(first.links, key=first.links.__getitem__)
    assert link is not None
    peak = max(link.mated.max(), link.non_mated.max())
    layers = (
        Histogram(link.edges, link.non_mated / peak, label="Non-mated", colour="impostor"),
        Histogram(link.edges, link.mated / peak, label="Mated", colour="genuine"),
        Line((link.edges[:-1] + link.edges[1:]) / 2, link.local, label="D(s)", colour="ink"),
    )
    return Chart(
        f"{title}: D_sys = {link.d_sys:.2f}",
        Axis(f"Score between {_LINKS[attack].lower()}"),
        Axis("D(s); density ÷ peak", limits=(0, 1.05)),
        layers,
        "The first run." if findings.runs else "",
    )


def summarise_audit(audit: Audit) -> Summary:
    """The first attribute's findings. With several, `attributes` has the same keys for each."""
    first, *others = summaries = [_summary(audit, Wording(facts)) for facts in audit.facts]
    return first | {"attributes": summaries} if others else first


def _summary(audit: Audit, wording: Wording) -> Summary:
    def findings(method: Method) -> Summary | None:
        found = audit.findings.get(method.name)
        return findings_summary(wording, found) if found else None

    unprotected, protected = audit.findings[COSINE.name], audit.findings[audit.method.name]
    accumulation = audit.accumulation
    return {
        **cohort_summary(wording),
        "scheme": audit.method.name,
        **own_summary(audit.own),
        "audited": _title(audit),
        "runs": audit.settings.runs,
        "verdict": wording.verdict(unprotected, protected, _title(audit)),
        "unprotected": findings(COSINE),
        "erased": findings(ERASED),
        "positive": findings(POSITIVE),
        "protected": findings(audit.method),
        "suppression_rate": wording.suppression(unprotected, protected),
        "recovery_cosine": protected.recovery and protected.recovery.cosine,
        "d_sys": protected.d_sys,
        "several_negatives": accumulation
        and {
            "one_photo": _by_count(accumulation.one_photo),
            "several_photos": _by_count(accumulation.several_photos),
        },
    }


def _by_count(recoveries: Mapping[int, Recovery]) -> Summary:
    return {str(count): asdict(recovery) for count, recovery in recoveries.items()}
