"""A chart as a picture file, or its numbers as a table."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from engine.core.errors import InputError
from engine.core.files import replacing
from engine.documents import charts
from engine.documents.document import Cell, Column, Table
from engine.documents.drawing import Drawing
from engine.documents.palette import LIGHT
from engine.documents.text_export import save_table

CHART_FORMATS = {".png": "PNG", ".svg": "SVG", ".pdf": "PDF", ".csv": "Numbers as CSV"}


def save_chart(chart: charts.Chart, path: Path) -> None:
    """Write a picture or the numbers, as the file's ending says."""
    suffix = path.suffix.lower()
    if suffix not in CHART_FORMATS:
        endings = ", ".join(CHART_FORMATS)
        raise InputError(f"Cannot write a plot as {path.name}: end the name in one of {endings}.")
    if suffix == ".csv":
        save_table(chart_table(chart), path, private=chart.private)
        return
    with replacing(path, private=chart.private) as stream:
        stream.write(chart_picture(chart, suffix.removeprefix(".")))


def print_size(chart: charts.Chart) -> tuple[float, float]:
    """Width and height in inches."""
    return 6.6 if chart.wide else 4.4, chart.height + 0.5


def chart_figure(chart: charts.Chart) -> Figure:
    """The chart for print, on white."""
    figure = Figure(figsize=print_size(chart))
    Drawing(figure, chart, LIGHT).lay_out()
    return figure


def chart_picture(chart: charts.Chart, kind: str, dots_per_inch: int = 300) -> bytes:
    """The chart's figure as "png", "svg" or "pdf"."""
    picture = io.BytesIO()
    chart_figure(chart).savefig(picture, format=kind, dpi=dots_per_inch)
    return picture.getvalue()


def chart_table(chart: charts.Chart) -> Table:
    """One row per drawn value. A column that no layer uses is left out."""
    titles = {"x": _axis_title(chart.x), "y": _axis_title(chart.y)}
    layers = [_layer_numbers(layer) for layer in chart.layers]
    sizes = [len(next(iter(numbers.values()))) for numbers in layers]
    series: list[Cell] = [
        layer.label for layer, size in zip(chart.layers, sizes, strict=True) for _ in range(size)
    ]
    columns = [Column("Series", series)]
    for name in dict.fromkeys(name for numbers in layers for name in numbers):
        cells: list[Cell] = []
        for numbers, size in zip(layers, sizes, strict=True):
            cells += np.asarray(numbers.get(name, [None] * size)).tolist()
        columns.append(Column(titles.get(name) or name, cells))
    return Table(chart.title, tuple(columns))


def _axis_title(axis: charts.Axis) -> str:
    unit = " (fraction)" if axis.percent else " (log10)" if axis.scale == "log10" else ""
    return axis.label.replace(" (%)", "") + unit


def _layer_numbers(layer: charts.Layer) -> dict[str, charts.Numbers]:
    found: dict[str, object]
    match layer:
        case charts.Line():
            found = {"x": layer.x, "y": layer.y}
        case charts.Points():
            found = {"x": layer.x, "y": layer.y, "Name": layer.names or layer.texts or None}
            found |= {"x low": layer.x_low, "x high": layer.x_high}
            found |= {"y low": layer.y_low, "y high": layer.y_high}
        case charts.Band():
            found = {"x": layer.x, "Low": layer.low, "High": layer.high}
        case charts.Histogram():
            found = {"x": layer.edges[:-1], "Upper edge": layer.edges[1:], "y": layer.heights}
        case charts.Bars():
            found = {"Name": layer.categories, "x": layer.values}
            found |= {"Low": layer.low, "High": layer.high}
        case charts.Rule():
            found = {layer.axis: [layer.value]}
        case charts.ThresholdLine():
            found = {"x": [layer.value]}
        case charts.HeatMap():
            rows, columns = np.indices(layer.values.shape).reshape(2, -1)
            found = {
                "y": np.array(layer.rows)[rows] if layer.rows else rows,
                "x": np.array(layer.columns)[columns] if layer.columns else columns,
                "Value": layer.values.ravel(),
            }
        case charts.Wedge():
            found = {"Half-angle (radians)": [layer.half_angle]}
    return {name: np.asarray(values) for name, values in found.items() if values is not None}
