"""The sections on the bound itself: every set's capacity, the grid of presets, and the angles."""

import math
from collections.abc import Sequence

import numpy as np

from engine.capacity.estimates import Estimate
from engine.capacity.geometry import half_angle, log10_ceiling
from engine.capacity.reports.common import (
    CEILING,
    HUES,
    MAX_CHARTED,
    PUBLISHED_NOTE,
    THRESHOLD_AXIS,
    EstimateSeries,
    SetSeries,
    angle_column,
    angle_text,
    bar_chart,
    by_matcher,
    distinct_column,
    even_edges,
    figures,
    grid_series,
    points_table,
    shares_histogram,
    threshold_chart,
    threshold_range,
    uncharted_notes,
)
from engine.capacity.results import CapacityResult
from engine.core.wording import round_percent
from engine.documents.charts import Axis, Chart, Layer, Line, Rule, Wedge
from engine.documents.document import Column, Section, Table


def capacity_section(result: CapacityResult, sets: Sequence[SetSeries]) -> Section:
    """Every set's capacity against threshold, its operating points, and the angles behind it."""
    charts = []
    for ending, lot in by_matcher(sets):
        charts.append(threshold_chart(f"Capacity against threshold{ending}", lot))
        if len(lot) > HUES:
            charts.append(bar_chart(f"Capacity by set{ending}", lot))
        elif len(lot) > 1:
            charts.append(_share_chart(f"Share of the ceiling{ending}", lot))
    for one in sets[:MAX_CHARTED]:
        charts += [_distribution_chart(one), wedge_chart(f"Caps of {one.name}", one.estimate)]
    tables = points_table([one.estimate for one in sets]), _sets_table(sets)
    notes = (PUBLISHED_NOTE,) if result.settings.as_published else ()
    return Section("Capacity", tuple(charts), tables, (*notes, *uncharted_notes(len(sets))))


def grid_sections(result: CapacityResult, sets: Sequence[SetSeries]) -> tuple[Section, ...]:
    """Every set under every preset, if a set has several.

    The table has a section of its own, or ten charts would stand before it.
    """
    cells = grid_series(result, sets)
    if len(cells) == len(sets):
        return ()
    presets = [cell.estimate.matcher.name.split("/") for cell in cells]
    counts = [cell.distinct for cell in cells]
    columns = [
        Column("Generator", [cell.measured.generator for cell in cells]),
        Column("Extractor", [extractor for extractor, _ in presets]),
        Column("Reference", [benchmark for _, benchmark in presets]),
        *_figure_columns([cell.estimate for cell in cells]),
    ]
    if all(counts) and not result.counts_lag:
        columns.append(distinct_column(counts))
    caption = "Percentages are the presets' nominal FMRs, unchecked."
    table = Table("Generator × extractor × reference", tuple(columns), caption)
    charts = (threshold_chart(f"Capacity{ending}", lot) for ending, lot in by_matcher(cells))
    return Section("Grid", tables=(table,)), Section("Presets", tuple(charts))


def _figure_columns(estimates: Sequence[Estimate]) -> list[Column]:
    """Capacities, then ceilings, with a column per operating point."""
    heads = [round_percent(fmr) for fmr in estimates[0].matcher.fmrs]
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
        Column("Photos", [one.whole.given for one in measured], "count"),
        Column("Exact repeats", [one.whole.repeats for one in measured], "count"),
        Column("Skipped", [one.skipped for one in measured], "count"),
        Column("Dimension", [one.dimension for one in measured], "count"),
        Column("Identities used", [len(own.names) if own else None for own in people], "count"),
        angle_column("θ", (one.estimate.inter_angle for one in sets)),
        angle_column("φ", (one.estimate.intra_angle for one in sets)),
    )
    return Table("Sets", columns)


def wedge_chart(title: str, estimate: Estimate) -> Chart:
    """The caps of θ and φ in a slice of the sphere."""
    inter, intra = estimate.inter_angle, estimate.intra_angle
    turn = np.linspace(0, math.pi, 91)
    layers = (
        Line(np.cos(turn), np.sin(turn), "dotted", colour="reference"),
        Wedge(inter, label=f"Everyone: θ = {angle_text(inter)}", colour="inter"),
        Wedge(intra, 0.8, label=f"One person: φ = {angle_text(intra)}", colour="intra"),
    )
    x, y = Axis("", limits=(-1.05, 1.05), hidden=True), Axis("", limits=(-0.05, 1.05), hidden=True)
    caption = (
        f"A slice of the sphere. Capacity compares areas in {estimate.dimension:,} dimensions."
    )
    return Chart(title, x, y, layers, caption)


def _distribution_chart(one: SetSeries) -> Chart:
    angles, estimate = one.measured.angles, one.estimate
    across = half_angle(angles.minima.cosines)[::-1]
    within = None if angles.identities is None else np.sort(angles.identities.measured)
    edges = even_edges(across) if within is None else even_edges(across, within)
    layers: list[Layer] = [
        shares_histogram(across, edges, "Each photo to its farthest", "inter"),
        Rule("x", estimate.inter_angle, label="θ", colour="inter"),
    ]
    if within is not None:
        layers.append(shares_histogram(within, edges, "Widest in each identity", "intra"))
    layers.append(Rule("x", estimate.intra_angle, label="φ", colour="intra"))
    x, y = Axis("Half-angle (rad)"), Axis("Share in bin", percent=True)
    return Chart(f"Angles of {one.name}", x, y, tuple(layers))


def _share_chart(title: str, series: Sequence[EstimateSeries]) -> Chart:
    """Capacity as a share of the ceiling, which parts curves that would lie on each other."""
    x = threshold_range(series[0].estimate)
    layers: list[Layer] = []
    for one in series:
        ceiling = log10_ceiling(one.estimate.dimension, one.estimate.intra_angle, x)
        layers.append(one.line(x, one.estimate.log10_capacity(threshold=x) - ceiling))
    layers.append(Rule("y", 0.0, "dotted", label=CEILING, colour="reference"))
    caption = "The share of the sphere that each set's cap covers."
    return Chart(title, THRESHOLD_AXIS, Axis("Capacity / ceiling", "log10"), tuple(layers), caption)
