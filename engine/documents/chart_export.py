"""A chart as a picture file, or its numbers as a table."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from engine.core.errors import InputError
from engine.core.files import replacing, require_writable
from engine.core.progress import Progress
from engine.documents import charts
from engine.documents.document import Cell, Column, Document, Table
from engine.documents.drawing import STYLE, Drawing, heights
from engine.documents.figure_settings import FIGURE_FORMATS, FigureFileSettings, FigureSettings
from engine.documents.palette import LIGHT
from engine.documents.text_export import save_table

CHART_FORMATS = FIGURE_FORMATS | {".csv": "Numbers as CSV"}
MILLIMETRES_PER_INCH = 25.4
_DEFAULTS = FigureSettings()
_DOTS_PER_INCH = 600  # what journals ask of line art
_MIN_WIDTH = 16  # in units of the font's size


class _PrintFigure(Figure):
    """A figure that embeds TrueType fonts, also when another program saves it."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context(STYLE):
            super().savefig(*arguments, **options)


def save_chart(
    chart: charts.Chart, path: Path, settings: FigureSettings = _DEFAULTS, title: str = ""
) -> None:
    """Write a picture or the numbers, as the file's ending says."""
    suffix = path.suffix.lower()
    if suffix not in CHART_FORMATS:
        endings = ", ".join(CHART_FORMATS)
        raise InputError(f"Cannot write a plot as {path.name}: end the name in one of {endings}.")
    if suffix == ".csv":
        save_table(chart_table(chart), path, private=chart.private)
        return
    picture = chart_picture(chart, suffix.removeprefix("."), _DOTS_PER_INCH, settings, title)
    with replacing(path, private=chart.private) as stream:
        stream.write(picture)


def save_figures(
    document: Document, folder: Path, settings: FigureFileSettings, progress: Progress
) -> list[Path]:
    """Write every chart that is not private into a folder, which is made if it is missing.

    The files are numbered and named by their titles. Returns their paths.
    """
    kind = settings.figure_format
    public = [one for section in document.sections for one in section.charts if not one.private]
    words = ["-".join(re.findall(r"\w+", one.title.lower()))[:60] for one in public]
    paths = [folder / f"{number:02}-{name}.{kind}" for number, name in enumerate(words, 1)]
    for chart in public:
        print_size(chart, settings)  # refuses a size before any file is written
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for path in paths:
        require_writable(path)
    for done, (chart, path) in enumerate(zip(public, paths, strict=True)):
        progress.named("Writing the figures").report(done / len(public))
        save_chart(chart, path, settings)
    return paths


def print_size(
    chart: charts.Chart, settings: FigureSettings = _DEFAULTS, title: str = ""
) -> tuple[float, float]:
    """Width and height in inches. Raises InputError if they leave no room for the plot."""
    width, font_size = settings.width(chart.wide) / MILLIMETRES_PER_INCH, settings.font_size
    least, suited = heights(chart.for_print(), width, font_size, title)
    height = settings.figure_height / MILLIMETRES_PER_INCH if settings.figure_height else suited
    for side, given, needed in (
        ("width", width, _MIN_WIDTH * font_size / 72),
        ("height", height, least),
    ):
        if given < needed:
            raise InputError(
                f"“{chart.title}” needs a {side} of {np.ceil(needed * MILLIMETRES_PER_INCH):.0f} "
                f"mm or more for text of {font_size:g} points. Enlarge it, or shrink the font.",
                f"figure_{side}",
            )
    return width, height


def chart_figure(
    chart: charts.Chart, settings: FigureSettings = _DEFAULTS, title: str = ""
) -> Figure:
    """The chart for print, on white. It has a title only if one is given."""
    figure = _PrintFigure(figsize=print_size(chart, settings, title))
    Drawing(figure, chart.for_print(), LIGHT, settings.font_size, title).lay_out()
    return figure


def chart_picture(
    chart: charts.Chart,
    kind: str,
    dots_per_inch: float = 300,
    settings: FigureSettings = _DEFAULTS,
    title: str = "",
) -> bytes:
    """The chart's figure as "png", "svg" or "pdf"."""
    picture = io.BytesIO()
    chart_figure(chart, settings, title).savefig(picture, format=kind, dpi=dots_per_inch)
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
