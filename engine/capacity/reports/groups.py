"""Capacity by attribute."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.capacity.estimates import estimate
from engine.capacity.reports.common import (
    HUES,
    MAX_CHARTED,
    PartReport,
    SetSeries,
    angle_column,
    bar_chart,
    distinct_column,
    equal_size_columns,
    figures,
    point_text,
    points_table,
    population_summary,
    threshold_chart,
    uncharted_notes,
)
from engine.capacity.results import CapacityResult
from engine.capacity.settings import CapacitySettings
from engine.core.serialisation import Summary
from engine.core.wording import listed
from engine.documents.charts import Chart
from engine.documents.document import Column, Note, Section, Table

_TOO_SMALL = "too small"


def _group_series(whole: SetSeries, settings: CapacitySettings) -> list[SetSeries]:
    measured, matcher = whole.measured, whole.estimate.matcher
    return [
        SetSeries(estimate(measured, settings, group, matcher), number, group, measured)
        for number, group in enumerate(measured.groups)
    ]


def _sections(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Section]:
    settings = result.settings
    lots = [_group_series(one, settings) for one in sets if one.measured.groups]
    if not lots:
        return
    everyone = [group for lot in lots for group in lot]
    # A group has one colour in all charts, though some sets lack it.
    colours = list(dict.fromkeys(one.name for one in everyone if not one.estimate.obstacle))
    charts: list[Chart] = []
    for lot in lots[:MAX_CHARTED]:
        drawn = [
            replace(one, number=colours.index(one.name)) for one in lot if not one.estimate.obstacle
        ]
        title = f"{lot[0].measured.title} by {settings.by}"
        if drawn:
            charts.append(bar_chart(title, drawn))
        if 0 < len(drawn) <= 2 * HUES:
            charts.append(threshold_chart(f"{title}, against threshold", drawn))
    named = [replace(one.estimate, name=_full_name(one, len(sets))) for one in everyone]
    tables = (
        _groups_table(everyone, settings),
        points_table(named, "Operating points of groups", "Group"),
    )
    notes = [*_small_notes(everyone, len(sets)), *uncharted_notes(len(lots))]
    if lacking := [one.name for one in sets if not one.measured.groups]:
        notes.append(Note(f"No “{settings.by}” is given for {listed(lacking)}."))
    yield Section("Groups", tuple(charts), tables, tuple(notes))


def _full_name(group: SetSeries, sets: int) -> str:
    return f"{group.measured.title}: {group.name}" if sets > 1 else group.name


def _small_notes(groups: Sequence[SetSeries], sets: int) -> list[Note]:
    names: dict[str, list[str]] = {}
    for group in groups:
        if reason := group.estimate.obstacle:
            names.setdefault(reason, []).append(_full_name(group, sets))
    return [Note(f"No estimate ({reason}) for {listed(some)}.") for reason, some in names.items()]


def _groups_table(groups: Sequence[SetSeries], settings: CapacitySettings) -> Table:
    readings = [one.estimate.reading for one in groups]
    titles = [one.measured.title for one in groups]
    columns = [
        *([Column("Set", [*titles])] if len(set(titles)) > 1 else []),
        Column("Group", [one.name for one in groups]),
        Column("Rows", [one.population.given for one in groups], "count"),
        angle_column("θ", (one.estimate.inter_angle for one in groups)),
        angle_column("φ", (one.estimate.intra_angle for one in groups)),
        figures("Capacity", (one.log10_capacity for one in readings), "log10", missing=_TOO_SMALL),
        figures("Ceiling", (one.log10_ceiling for one in readings), "log10"),
        *equal_size_columns(groups, _TOO_SMALL),
    ]
    caption = f"At {' or '.join(dict.fromkeys(map(point_text, readings)))}."
    counts = [one.population.distinct_for(one.estimate.matcher) for one in groups]
    if counted_at := dict.fromkeys(f"{count.threshold:.4g}" for count in counts if count):
        columns.append(distinct_column(counts))
        caption += f" Distinct faces were counted at cosine {' or '.join(counted_at)}."
    if any(one.measured.angles.identities for one in groups):
        caption += " A person belongs to the group of most of their rows."
    if len(set(titles)) == 1:
        caption = f"The groups of {titles[0]}. {caption}"
    return Table(f"Capacity by {settings.by}", tuple(columns), caption)


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    groups = _group_series(one, result.settings)
    return {
        "groups": {own.name: population_summary(own.population, own.estimate) for own in groups}
    }


REPORT = PartReport(_sections, _summary)
