"""The sections of an audit that say how well the attribute was read."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from engine.core.wording import percent
from engine.documents.charts import Axis, Bars, Chart, Layer
from engine.documents.document import Column, Section, Table
from engine.privacy.examination import SCORE_BASED, Findings
from engine.privacy.readings import Reading, strongest
from engine.privacy.reports.protocol import SAMPLED_EER
from engine.privacy.reports.terms import TEMPLATE_TITLES, TEST_TITLES, Measure
from engine.verification.reports.methods import method_colour

_KINDS = {"direct": "Direct", "informed": "Informed", SCORE_BASED: "Score-based"}
_INTERVALS = "Lines are 95 % intervals."


def overview_section(
    measure: Measure, findings: Sequence[Findings], soft_eer: float | None
) -> Section:
    best_of_kind = {
        one.method: {
            kind: strongest(readings)
            for kind in _KINDS
            if (readings := [r for test, r in one.readings.items() if test.startswith(kind)])
        }
        for one in findings
    }
    caption = (
        f"{_INTERVALS} Direct tests see only templates, informed tests hold the encoder too "
        "(embeddings have none), and the score-based test sends probes."
    )
    title = f"{measure.subject}, by the strongest test of each kind"
    chart = _bar_chart(measure, title, _KINDS, best_of_kind, caption)
    finished = [one for one in findings if one.complete]
    names = Column("Template", [TEMPLATE_TITLES[one.method] for one in finished])
    table = findings_table("Summary", measure, names, finished)
    if soft_eer is not None:
        soft = f"With the soft score, these negative templates have an EER of {percent(soft_eer)}."
        table = replace(table, caption=soft)
    return Section("Leakage", (chart,), (table,) if finished else ())


def findings_table(
    title: str, measure: Measure, names: Column, findings: Sequence[Findings]
) -> Table:
    """The first findings are those of unprotected embeddings."""
    suppressed = [measure.suppression(findings[0], one) for one in findings[1:]]
    return Table(
        title,
        (
            names,
            Column("Strongest test", [TEST_TITLES[one.strongest_test] for one in findings]),
            measure.column(measure.heading, [one.strongest.value for one in findings]),
            Column("Suppression (%)", [None, *(r and 100 * r for r in suppressed)], "number", 1),
            Column("EER", [one.eer for one in findings], "percent"),
            Column(
                "Recovery",
                [one.recovery.cosine if one.recovery else None for one in findings],
                "number",
                2,
                help="The mean cosine between recovered and true embeddings.",
            ),
            Column(
                "D_sys",
                [one.linkability.d_sys if one.linkability else None for one in findings],
                "number",
                2,
                help="Linkability: 0 if templates of one person cannot be linked, 1 if all can.",
            ),
        ),
        SAMPLED_EER if any(one.eer_is_sampled for one in findings) else "",
    )


def tests_section(measure: Measure, findings: Sequence[Findings]) -> Section:
    readings = {one.method: one.readings for one in findings}
    chart = _bar_chart(measure, f"{measure.subject}, by test", TEST_TITLES, readings, _INTERVALS)
    rows = [(one, test) for one in findings for test in TEST_TITLES if test in one.readings]
    read = [one.readings[test] for one, test in rows]
    columns = (
        Column("Template", [TEMPLATE_TITLES[one.method] for one, _ in rows]),
        Column("Test", [TEST_TITLES[test] for _, test in rows]),
        measure.column(measure.heading, [one.value for one in read]),
        measure.column("95 % from", [one.low for one in read]),
        measure.column("95 % to", [one.high for one in read]),
        *(
            measure.column(name, [one.by_group[group] for one in read])
            for group, name in enumerate(measure.facts.group_names)
        ),
    )
    caption = f"{measure.name}. {measure.rule_label}: {measure.text(measure.chance)}."
    return Section("All tests", (chart,), (Table("All tests", columns, caption),))


def _bar_chart(
    measure: Measure,
    title: str,
    categories: Mapping[str, str],
    readings: Mapping[str, Mapping[str, Reading]],
    caption: str,
) -> Chart:
    def bars(method: str) -> Bars:
        found = [readings[method].get(key) for key in categories]
        figures = [(one.value, one.low, one.high) if one else (np.nan,) * 3 for one in found]
        values, low, high = np.array(figures).T
        label, colour = TEMPLATE_TITLES[method], method_colour(method)
        return Bars(tuple(categories.values()), values, low, high, label=label, colour=colour)

    layers: tuple[Layer, ...] = (*map(bars, readings), measure.rule())
    return Chart(title, measure.bar_axis(), Axis("Test"), layers, caption, wide=True)
