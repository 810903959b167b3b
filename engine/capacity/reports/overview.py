"""The first sections: every set's capacity, and the grid of sets and presets."""

from collections.abc import Sequence
from dataclasses import replace

from engine.capacity.estimates import Estimate, estimate
from engine.capacity.reports.comparison import bar_chart
from engine.capacity.reports.curves import (
    PUBLISHED_NOTE,
    points_table,
    share_chart,
    threshold_chart,
)
from engine.capacity.reports.parts import (
    HUES,
    SetSeries,
    angle_column,
    by_matcher,
    distinct_column,
    figures,
)
from engine.capacity.results import CapacityResult
from engine.core.wording import round_percent
from engine.documents.document import Column, Section, Table


def capacity_section(result: CapacityResult, sets: Sequence[SetSeries]) -> Section:
    charts = []
    for ending, lot in by_matcher(sets):
        charts.append(threshold_chart(f"Capacity against threshold{ending}", lot))
        if len(lot) > HUES:
            charts.append(bar_chart(f"Capacity by set{ending}", lot))
        elif len(lot) > 1:
            charts.append(share_chart(f"Share of the ceiling{ending}", lot))
    estimates = [one.estimate for one in sets]
    tables = [points_table(estimates), _sets_table(sets)]
    if len(sets) > 1:
        names = Column("Set", [one.name for one in sets])
        tables.insert(0, Table("Sets by operating point", (names, *_figure_columns(estimates))))
    notes = (PUBLISHED_NOTE,) if result.settings.as_published else ()
    return Section("Capacity", tuple(charts), tuple(tables), notes)


def grid_sections(result: CapacityResult, sets: Sequence[SetSeries]) -> tuple[Section, ...]:
    """The table has a section of its own, or ten charts would stand before it."""
    cells = [
        replace(one, estimate=estimate(one.measured, result.settings, matcher=matcher))
        for one in sets
        for matcher in one.measured.matchers
    ]
    if len(cells) == len(sets):
        return ()
    presets = [cell.estimate.matcher.name.split("/") for cell in cells]
    counts = [cell.measured.whole.distinct_for(cell.estimate.matcher) for cell in cells]
    columns = [
        Column("Generator", [cell.measured.generator for cell in cells]),
        Column("Extractor", [extractor for extractor, _ in presets]),
        Column("Reference", [benchmark for _, benchmark in presets]),
        *_figure_columns([cell.estimate for cell in cells]),
    ]
    if all(counts) and not result.counts_lag:
        columns.append(distinct_column(counts))
    table = Table("Generator × extractor × reference", tuple(columns))
    charts = (threshold_chart(f"Capacity{ending}", lot) for ending, lot in by_matcher(cells))
    return Section("Grid", tables=(table,)), Section("Presets", tuple(charts))


def _figure_columns(estimates: Sequence[Estimate]) -> list[Column]:
    """Capacities, then ceilings, with a column per operating point."""
    heads = [
        f"{point.threshold:.4g}" if point.fmr is None else round_percent(point.fmr)
        for point in estimates[0].points
    ]
    kinds = {"Capacity": "log10_capacity", "Ceiling": "log10_ceiling"}
    if estimates[0].published_angles:
        kinds["As published"] = "log10_as_published"
    return [
        figures(f"{kind} at {head}", (getattr(one.points[at], name) for one in estimates), "log10")
        for kind, name in kinds.items()
        for at, head in enumerate(heads)
    ]


def _sets_table(sets: Sequence[SetSeries]) -> Table:
    measured = [one.measured for one in sets]
    people = (one.angles.identities for one in measured)
    columns = (
        Column("Set", [one.name for one in sets]),
        Column("Rows", [one.whole.given for one in measured], "count"),
        Column("Exact repeats", [one.whole.repeats for one in measured], "count"),
        Column("Skipped", [one.skipped for one in measured], "count"),
        Column("Dimension", [one.dimension for one in measured], "count"),
        Column("Identities used", [len(own.names) if own else None for own in people], "count"),
        angle_column("θ", (one.estimate.inter_angle for one in sets)),
        angle_column("φ", (one.estimate.intra_angle for one in sets)),
    )
    return Table("Sets", columns)
