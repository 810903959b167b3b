"""How far an estimate moves with the number of rows, with φ and with the quantile."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.capacity.angles import Subsets
from engine.capacity.geometry import log10_ceiling
from engine.capacity.reports.common import (
    CAPACITY_AXIS,
    CEILING,
    PartReport,
    SetSeries,
    bar_chart,
    by_matcher,
    ceiling_lines,
    equal_size,
    equal_size_columns,
    figures,
    point_text,
    subsets_summary,
)
from engine.capacity.results import CapacityResult
from engine.capacity.robustness import SampleCurve
from engine.core.serialisation import Summary
from engine.documents.charts import Axis, Band, Chart, Layer, Line, Points
from engine.documents.document import Column, Note, Section, Table

_TITLE = "Sensitivity"
_QUANTILES = np.geomspace(0.001, 0.5, 40)
_INTRA_MARGIN = 0.15


def _sections(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Section]:
    if sample_size := _sample_size_section(result, sets):
        yield sample_size
    yield _sensitivity_section(result, sets)


def _sample_size_section(result: CapacityResult, sets: Sequence[SetSeries]) -> Section | None:
    charts, tables = [], []
    for ending, lot in by_matcher(sets):
        if traced := [one for one in lot if _curve(one)]:
            title = f"Capacity against sample size{ending}"
            charts.append(_sample_chart(title, traced, result.settings.quantile))
        if equal_size(lot):
            charts.append(bar_chart(f"Sets at equal size{ending}", lot))
    if equal_size(sets):
        tables.append(_equal_size_table(sets))
    note = Note("θ grows with the number of photos, so a larger set gets the higher bound.")
    return Section(_TITLE, tuple(charts), tuple(tables), (note,)) if charts else None


def _sensitivity_section(result: CapacityResult, sets: Sequence[SetSeries]) -> Section:
    charts = []
    for ending, lot in by_matcher(sets):
        charts.append(_intra_chart(f"Sensitivity to φ{ending}", lot))
        title = f"Sensitivity to the quantile{ending}"
        charts.append(_quantile_chart(title, lot, result.settings.quantile))
    return Section(_TITLE, tuple(charts))


def _sample_chart(title: str, sets: Sequence[SetSeries], quantile: float) -> Chart:
    layers: list[Layer] = []
    for one in sets:
        curve = _curve(one)
        sizes = np.array([subsets.size for subsets in curve], float)
        angles = np.array([subsets.inter_angles(quantile) for subsets in curve])
        low, median, high = one.estimate.log10_capacity(inter=angles).T.copy()
        layers += [Band(sizes, low, high, colour=one.colour), one.line(sizes, median, markers=True)]
    span = np.unique([float(subsets.size) for one in sets for subsets in _curve(one)])
    caption = f"{_read_at(sets)} The median and range of random subsets, with φ held fixed."
    layers += ceiling_lines(sets, span)
    return Chart(title, Axis("Photos", "log"), CAPACITY_AXIS, tuple(layers), caption)


def _equal_size_table(sets: Sequence[SetSeries]) -> Table:
    readings = [one.estimate.reading for one in sets]
    columns = (
        Column("Set", [one.name for one in sets]),
        Column("Photos", [one.population.samples for one in sets], "count"),
        figures("Capacity, all photos", (one.log10_capacity for one in readings), "log10"),
        *equal_size_columns(sets, "too few photos"),
        figures("Ceiling", (one.log10_ceiling for one in readings), "log10"),
    )
    return Table("Sets at equal size", columns, "The median, lowest and highest of the subsets.")


def _intra_chart(title: str, sets: Sequence[SetSeries]) -> Chart:
    used = [one.estimate.intra_angle for one in sets]
    x = np.linspace(max(0.01, min(used) - _INTRA_MARGIN), max(used) + _INTRA_MARGIN, 60)
    layers: list[Layer] = []
    for one in sets:
        layers.append(one.line(x, one.estimate.log10_capacity(intra=x)))
        layers.append(_marker(one, one.estimate.intra_angle))
    first = sets[0].estimate
    ceiling = log10_ceiling(first.dimension, x, first.threshold)
    layers.append(Line(x, ceiling, "dotted", label=CEILING, colour="reference"))
    caption = f"{_read_at(sets)} Dots mark the φ in use."
    return Chart(title, Axis("φ (rad)"), CAPACITY_AXIS, tuple(layers), caption)


def _quantile_chart(title: str, sets: Sequence[SetSeries], quantile: float) -> Chart:
    x = np.union1d([0.0, *_QUANTILES], [quantile])
    layers: list[Layer] = []
    for one in sets:
        angles = [one.measured.angles.minima.inter_angle(each) for each in x.tolist()]
        layers += [one.line(x, one.estimate.log10_capacity(inter=angles)), _marker(one, quantile)]
    layers += ceiling_lines(sets, x)
    caption = f"{_read_at(sets)} Dots mark the quantile in use."
    return Chart(title, Axis("Quantile for θ", percent=True), CAPACITY_AXIS, tuple(layers), caption)


def _marker(one: SetSeries, x: float) -> Points:
    y = one.estimate.reading.log10_capacity
    return Points(np.array([x]), np.array([y]), (one.name,), colour=one.colour)


def _read_at(sets: Sequence[SetSeries]) -> str:
    return f"At {point_text(sets[0].estimate.reading)}."


def _curve(one: SetSeries) -> tuple[Subsets, ...]:
    found = one.population.find(SampleCurve)
    return found.subsets if found else ()


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    quantile = result.settings.quantile
    return {
        "sample_curve": [
            subsets_summary(subsets.size, subsets.inter_angles(quantile).tolist(), one.estimate)
            for subsets in _curve(one)
        ]
    }


REPORT = PartReport(_sections, _summary)
