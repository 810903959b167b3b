"""The angles behind an estimate: their distributions, the two caps, and the rows that set θ."""

import math
from collections.abc import Sequence

import numpy as np

from engine.capacity.estimates import Estimate
from engine.capacity.geometry import half_angle
from engine.capacity.reports.parts import (
    MAX_CHARTED,
    SetSeries,
    angle_column,
    angle_text,
    even_edges,
    figures,
    photo_columns,
    shares_histogram,
    uncharted_notes,
)
from engine.capacity.results import CapacityResult
from engine.core.wording import counted, magnitude, percent
from engine.documents.charts import Axis, Chart, Layer, Line, Rule, Wedge
from engine.documents.document import Column, Note, Section, Table

_TELLING_DROP = 0.03  # radians; ordinary sets of a few hundred rows lose half of this


def angles_section(sets: Sequence[SetSeries]) -> Section:
    charts = [
        chart
        for one in sets[:MAX_CHARTED]
        for chart in (_distribution_chart(one), wedge_chart(f"Caps of {one.name}", one.estimate))
    ]
    return Section("Angles", tuple(charts), notes=uncharted_notes(len(sets)))


def wedge_chart(title: str, estimate: Estimate) -> Chart:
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


def outliers_section(result: CapacityResult, sets: Sequence[SetSeries]) -> Section | None:
    rows = [(one, outlier) for one in sets for outlier in one.measured.outliers]
    if not rows:
        return None
    without = [outlier.without.inter_angle(result.settings.quantile) for _, outlier in rows]
    pairs = list(zip((one.estimate for one, _ in rows), without, strict=True))
    columns = (
        Column("Set", [one.name for one, _ in rows]),
        *photo_columns("Photo", [outlier.photo for _, outlier in rows]),
        Column("Row", [outlier.name for _, outlier in rows]),
        Column("Share of minima", [outlier.share for _, outlier in rows], "percent"),
        angle_column("θ without", without),
        figures("Change (rad)", (angle - one.inter_angle for one, angle in pairs)),
        figures(
            "Capacity without",
            (float(one.log10_capacity(inter=angle)) for one, angle in pairs),
            "log10",
        ),
        figures("Ceiling", (one.reading.log10_ceiling for one, _ in pairs), "log10"),
    )
    caption = "“Without” leaves out that row and those listed before it in its set."
    note = Note(
        "θ rests on each row's farthest partner. If one row, such as a failed image, is the "
        "farthest for many, it sets the result alone."
    )
    table = Table("Rows that supply most of the minima", columns, caption)
    return Section("Outliers", tables=(table,), notes=(note,))


def outlier_warning(one: SetSeries, quantile: float) -> Note | None:
    """Names the fewest rows whose removal narrows θ markedly."""
    outliers = one.measured.outliers
    for count, outlier in enumerate(outliers, 1):
        angle = outlier.without.inter_angle(quantile)
        if one.estimate.inter_angle - angle > _TELLING_DROP:
            share = percent(sum(other.share for other in outliers[:count]))
            capacity = magnitude(float(one.estimate.log10_capacity(inter=angle)))
            return Note(
                f"In {one.name}, {share} of the minima come from {counted(count, 'row')} (see "
                f"Outliers). The rest give θ = {angle:.4f} and a capacity of {capacity}.",
                warning=True,
            )
    return None


def _distribution_chart(one: SetSeries) -> Chart:
    angles, estimate = one.measured.angles, one.estimate
    across = half_angle(angles.minima.cosines)[::-1]
    within = None if angles.identities is None else np.sort(angles.identities.measured)
    edges = even_edges(across) if within is None else even_edges(across, within)
    layers: list[Layer] = [
        shares_histogram(across, edges, "Each row to its farthest", "inter"),
        Rule("x", estimate.inter_angle, label="θ", colour="inter"),
    ]
    if within is not None:
        layers.append(shares_histogram(within, edges, "Widest in each identity", "intra"))
    layers.append(Rule("x", estimate.intra_angle, label="φ", colour="intra"))
    x, y = Axis("Half-angle (rad)"), Axis("Share in bin", percent=True)
    return Chart(f"Angles of {one.name}", x, y, tuple(layers))
