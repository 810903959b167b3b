"""Diversity and capacity by attribute."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.capacity.estimates import estimate
from engine.capacity.lookalikes import RealLookalikes
from engine.capacity.prediction import Prediction
from engine.capacity.reports.common import (
    HUES,
    MAX_CHARTED,
    MAX_NAMED,
    PartReport,
    SetSeries,
    angle_column,
    bar_chart,
    equal_size_columns,
    figures,
    point_text,
    points_table,
    population_summary,
    threshold_chart,
    uncharted_notes,
)
from engine.capacity.reports.diversity import (
    Standing,
    people_text,
    ranking_chart,
    ranking_summary,
    ranking_table,
    standings,
    ties_text,
)
from engine.capacity.reports.prediction import (
    prediction_note,
    prediction_section,
    prediction_summary,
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
    rankings = [standings(result, lot) for lot in lots]
    charts: list[Chart] = []
    curves: list[Chart] = []
    for lot, ranked in zip(lots[:MAX_CHARTED], rankings, strict=False):
        drawn = [
            replace(one, number=colours.index(one.name)) for one in lot if not one.estimate.obstacle
        ]
        title = f"{lot[0].measured.title} by {settings.by}"
        if ranked:
            charts.append(ranking_chart(f"Effective people: {title}", ranked))
        if drawn:
            charts.append(bar_chart(f"Bound: {title}", drawn))
        if 0 < len(drawn) <= 2 * HUES:
            curves.append(threshold_chart(f"Bound: {title}, against threshold", drawn))
    named = [replace(one.estimate, name=_full_name(one, len(sets))) for one in everyone]
    tables = (
        *(_ranking_table(ranked, settings, len(sets)) for ranked in rankings if ranked),
        _groups_table(everyone, settings),
        points_table(named, "Operating points of groups", "Group"),
    )
    notes = [_verdict(ranked) for ranked in rankings[:MAX_NAMED] if len(ranked) > 1]
    notes += [*_small_notes(everyone, len(sets)), *uncharted_notes(len(lots))]
    if lacking := [one.name for one in sets if not one.measured.groups]:
        notes.append(Note(f"No “{settings.by}” is given for {listed(lacking)}."))
    yield Section("Groups", (*charts, *curves), tables, tuple(notes))
    if prediction := result.find(Prediction):
        yield prediction_section(prediction, "Groups")


def _verdict(ranked: Sequence[Standing]) -> Note:
    order = listed([f"{one.name} ({people_text(one)})" for one in ranked])
    title = ranked[0].series.measured.title
    return Note(f"{title}, by effective people: {order}. {ties_text(ranked)}".strip())


def _ranking_table(ranked: Sequence[Standing], settings: CapacitySettings, sets: int) -> Table:
    ending = f": {ranked[0].series.measured.title}" if sets > 1 else ""
    table = ranking_table(f"Diversity by {settings.by}{ending}", "Group", ranked)
    first = ranked[0]
    if first.figures.real is None or first.series.population.find(RealLookalikes):
        return table
    caveat = "That is the rate of all groups together, and real people of one group match more."
    return Table(table.title, table.columns, f"{table.caption} {caveat}")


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
        Column("Photos", [one.population.given for one in groups], "count"),
        angle_column("θ", (one.estimate.inter_angle for one in groups)),
        angle_column("φ", (one.estimate.intra_angle for one in groups)),
        figures("Capacity", (one.log10_capacity for one in readings), "log10", missing=_TOO_SMALL),
        figures("Ceiling", (one.log10_ceiling for one in readings), "log10"),
        *equal_size_columns(groups, _TOO_SMALL),
    ]
    caption = f"At {' or '.join(dict.fromkeys(map(point_text, readings)))}."
    if any(one.measured.angles.identities for one in groups):
        caption += " A person belongs to the group of most of their photos."
    if len(set(titles)) == 1:
        caption = f"The groups of {titles[0]}. {caption}"
    return Table(f"Capacity by {settings.by}", tuple(columns), caption)


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    groups = _group_series(one, result.settings)
    ranked = standings(result, groups)
    return {
        "groups": {
            own.name: population_summary(own) | ranking_summary(ranked, own) for own in groups
        },
        **prediction_summary(result.find(Prediction)),
    }


def _notes(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Note]:
    if prediction := result.find(Prediction):
        yield prediction_note(prediction)


REPORT = PartReport(_sections, _summary, _notes)
