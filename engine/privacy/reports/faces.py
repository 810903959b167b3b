"""The sections of an audit that concern the face itself: recovery and linkability."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.wording import counted, round_percent
from engine.documents.charts import Axis, Chart, Histogram, Line
from engine.documents.document import Column, Note, Section, Table
from engine.metrics.rates import MIN_GENUINE
from engine.privacy.examination import Findings
from engine.privacy.linkability import Linkability
from engine.privacy.recovery import RECOVERY_FMR, Accumulation, Recovery
from engine.privacy.reports.terms import TEMPLATE_TITLES
from engine.verification.reports.setup import people

_ONE_PHOTO, _SEVERAL_PHOTOS = "Of one photo", "Of different photos"
_FEW_MATED = 1000


def recovery_section(findings: Sequence[Findings], gathered: Accumulation | None) -> Section:
    rows = {TEMPLATE_TITLES[one.method]: one.recovery for one in findings if one.recovery}
    caption = (
        "What somebody gets back who holds templates and the encoder. Accepted: by a cosine "
        f"matcher at FMR {round_percent(RECOVERY_FMR)}, against the true embedding."
    )
    tables = [_recovery_table("Recovered embeddings", "Template", rows, caption)]
    if gathered is None:
        return Section("Recovery", tables=tuple(tables))
    curves = {_ONE_PHOTO: gathered.one_photo, _SEVERAL_PHOTOS: gathered.several_photos}
    rows = {
        f"{counted(count, 'negative')} {name.lower()}": recovery
        for name, curve in curves.items()
        for count, recovery in curve.items()
    }
    caption = "Negatives of one photo are drawn anew each time, as in galleries with one encoder."
    if gathered.people:
        caption += (
            " Those of different photos are compared with a further photo, for the "
            f"{people(gathered.people)} who have enough."
        )
    tables.append(_recovery_table("Several negatives of one person", "Held", rows, ""))
    lines = tuple(
        Line(
            np.array([*curve], float),
            np.array([recovery.cosine for recovery in curve.values()]),
            markers=True,
            label=name,
            colour="negative" if name == _ONE_PHOTO else "genuine",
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


def linkability_section(findings: Sequence[Findings]) -> Section:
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


def _linkability_chart(method: str, link: Linkability) -> Chart:
    """Densities are scaled to the higher peak, so that D(s) fits on their axis."""
    peak = max(link.mated.max(), link.non_mated.max())
    layers = (
        Histogram(link.edges, link.non_mated / peak, label="Non-mated", colour="impostor"),
        Histogram(link.edges, link.mated / peak, label="Mated", colour="genuine"),
        Line((link.edges[:-1] + link.edges[1:]) / 2, link.local, label="D(s)", colour="ink"),
    )
    binned = method in ("positive", "negative")
    return Chart(
        f"{TEMPLATE_TITLES[method]}: D_sys = {link.d_sys:.2f}",
        Axis("Share of positions that agree" if binned else "Cosine"),
        Axis("D(s); density ÷ peak", limits=(0, 1.05)),
        layers,
    )
