"""A `Chart` drawn on a matplotlib figure. One figure must stay on one thread."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Wedge as Sector
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator
from scipy.special import ndtr, ndtri

from engine.core.wording import legible, magnitude, power_of_ten
from engine.documents import charts
from engine.documents.charts import Axis, Numbers
from engine.documents.palette import Theme

_MIN_RATE = 1e-12
_DEVIATE_LIMITS = (1e-5, 0.5)
# In order of preference, since only some fit.
_DEVIATE_TICKS = (*(10.0**-power for power in range(1, 11)), 0.5, 0.9, 0.99, 0.3, 0.05, 0.2, 0.02)
_FONT_POINTS = 8.5
_CHARACTER_INCHES = 0.56 * _FONT_POINTS / 72
_LEGEND_KEY_INCHES = 0.45
_MAX_LABEL_LENGTH = 60
_MAX_NAMED_CELLS = 25
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' names appear in labels, and may hold a dollar sign
    "font.size": _FONT_POINTS,
    "pdf.fonttype": 42,
    "svg.hashsalt": "antipode",
}


class _DeviateLocator(Locator):
    """Round rates that lie far enough apart on a normal-deviate axis."""

    def __init__(self, share_per_label: float) -> None:
        self._share_per_label = share_per_label

    def __call__(self) -> Sequence[float]:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        gap = self._share_per_label * np.ptp(_deviate(np.array([low, high])))
        ticks: list[float] = []
        for rate in (*_DEVIATE_TICKS, *MaxNLocator(5).tick_values(low, high)):
            inside = low <= rate <= high and 0 < rate < 1
            if inside and all(abs(ndtri(rate) - ndtri(tick)) > gap for tick in ticks):
                ticks.append(rate)
        return sorted(ticks)


def _deviate(rates: Numbers) -> Numbers:
    return np.asarray(ndtri(np.clip(rates, _MIN_RATE, 1 - _MIN_RATE)))


def _set_scale(axes: Axes, name: str, axis: Axis) -> None:
    """Set the scale, ticks and label of the axis `name`, "x" or "y", before drawing on it."""
    side = getattr(axes, f"{name}axis")
    if axis.scale == "deviate":
        getattr(axes, f"set_{name}scale")("function", functions=(_deviate, ndtr))
        side.set_major_locator(_DeviateLocator(0.12 if name == "x" else 0.08))
    elif axis.scale == "log":
        getattr(axes, f"set_{name}scale")("log")
        side.get_major_locator().set_params(numticks=7)
    else:
        whole = axis.scale == "log10" or axis.whole
        side.set_major_locator(
            MaxNLocator(7, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=2 if whole else 4)
        )
    side.set_minor_locator(NullLocator())
    tick_text = _tick_text(axis)
    side.set_major_formatter(FuncFormatter(lambda value, _: tick_text(value)))
    side.set_label_text(axis.label + (" (%)" if axis.percent and "%" not in axis.label else ""))


def _set_limits(axes: Axes, name: str, axis: Axis) -> None:
    """Set the range of the axis `name`, after drawing, when the data's range is known."""
    limits = axis.limits or (_DEVIATE_LIMITS if axis.scale == "deviate" else None)
    if limits and limits[0] != limits[1]:
        getattr(axes, f"set_{name}lim")(limits)
    low, high = getattr(axes, f"get_{name}lim")()
    if axis.scale == "log" and high < 100 * low:
        # Two decades or less would get a tick or two.
        subdivisions = (1, 2, 5) if high > 4 * low else "all"
        getattr(axes, f"{name}axis").get_major_locator().set_params(subs=subdivisions)


def _tick_text(axis: Axis) -> Callable[[float], str]:
    if axis.scale == "log10":
        return _log10_text
    return lambda value: _number_text(100 * value if axis.percent else value, axis)


def _log10_text(exponent: float) -> str:
    return power_of_ten(round(exponent)) if exponent == round(exponent) else magnitude(exponent)


def _number_text(value: float, axis: Axis) -> str:
    if axis.scale != "linear" and value > 0 and not 0.99e-3 < value < 1e5:
        exponent = math.log10(value)
        if math.isclose(exponent, round(exponent)):
            return power_of_ten(round(exponent))
    return f"{round(value, 12) + 0.0:,.10g}".replace("-", "−")


class Drawing:
    """Fills an empty figure with a chart, without its title and caption.

    It sets matplotlib's global style, so a guest in another program wraps it in `rc_context`.
    """

    def __init__(self, figure: Figure, chart: charts.Chart, theme: Theme) -> None:
        matplotlib.rcParams.update(_STYLE)
        self._figure, self._chart, self._theme = figure, chart, theme
        self._legend_entries: dict[str, Artist] = {}
        self.threshold_line: Line2D | None = None
        self._layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06)
        figure.set_layout_engine(self._layout)  # a colour bar must be made under it
        self.axes = figure.add_subplot()
        _set_scale(self.axes, "x", chart.x)
        _set_scale(self.axes, "y", chart.y)
        self._style(self.axes)
        self.axes.grid(color=theme.line, linewidth=0.5, alpha=0.7)
        for layer in chart.layers:
            artist = self._draw(layer, theme.colour(layer.colour))
            if artist is not None and layer.label:
                self._legend_entries.setdefault(_shortened(layer.label), artist)
        _set_limits(self.axes, "x", chart.x)
        _set_limits(self.axes, "y", chart.y)
        if chart.x.hidden and chart.y.hidden:
            self.axes.set_axis_off()
            self.axes.set_aspect("equal")

    def lay_out(self) -> None:
        """Fit legend and margins to the figure's size. They then stay, so panning is quick."""
        self._figure.legends.clear()
        if self._legend_entries:
            self._add_legend()
        self._layout.execute(self._figure)
        self._figure.set_layout_engine("none")

    def _style(self, axes: Axes) -> None:
        theme = self._theme
        self._figure.set_facecolor(theme.paper)
        axes.set_facecolor(theme.paper)
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[:].set_color(theme.line)
        axes.tick_params(color=theme.line, labelcolor=theme.faint_ink, length=2.5)
        axes.xaxis.label.set_color(theme.ink)
        axes.yaxis.label.set_color(theme.ink)

    def _add_legend(self) -> None:
        # Below the axes, where it can cover no data.
        labels = list(self._legend_entries)
        widths = np.array([len(label) for label in labels]) * _CHARACTER_INCHES + _LEGEND_KEY_INCHES
        columns = len(labels)
        while columns > 1:
            needed = sum(column.max() for column in np.array_split(widths, columns))
            if needed < self._figure.get_figwidth() - 0.1:
                break
            columns -= 1
        self._figure.legend(
            list(self._legend_entries.values()),
            labels,
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            labelcolor=self._theme.ink,
            handlelength=1.6,
            handletextpad=0.5,
            columnspacing=1.2,
            labelspacing=0.3,
            borderpad=0,
        )

    def _draw(self, layer: charts.Layer, colour: str) -> Artist | None:
        axes = self.axes
        match layer:
            case charts.Line():
                marker = "o" if layer.markers else None
                return axes.plot(layer.x, layer.y, c=colour, ls=layer.stroke, marker=marker, ms=4)[
                    0
                ]
            case charts.Band():
                shade = to_rgba(colour, 0.18)
                return axes.fill_between(layer.x, layer.low, layer.high, facecolor=shade, lw=0)
            case charts.Histogram():
                return self._draw_histogram(layer, colour)
            case charts.Points():
                return self._draw_points(layer, colour)
            case charts.Bars():
                return self._draw_bars(layer, colour)
            case charts.Rule():
                rule = axes.axvline if layer.axis == "x" else axes.axhline
                return rule(layer.value, color=colour, linestyle=layer.stroke, linewidth=1.2)
            case charts.ThresholdLine():
                self.threshold_line = axes.axvline(layer.value, color=self._theme.ink, lw=1.5)
                self.threshold_line.set(marker="v", markevery=[1], markersize=8)
                return self.threshold_line
            case charts.HeatMap():
                self._draw_heat_map(layer)
                return None
            case charts.Wedge():
                return self._draw_wedge(layer, colour)

    def _draw_points(self, layer: charts.Points, colour: str) -> Artist:
        axes = self.axes
        if layer.x_low is not None and layer.x_high is not None:
            axes.hlines(layer.y, layer.x_low, layer.x_high, color=colour, linewidth=1)
        if layer.y_low is not None and layer.y_high is not None:
            axes.vlines(layer.x, layer.y_low, layer.y_high, color=colour, linewidth=1)
        for text, x, y in zip(layer.texts, layer.x, layer.y, strict=False):
            axes.annotate(
                _shortened(text),
                (x, y),
                (5, 5),
                textcoords="offset points",
                color=self._theme.ink,
            )
        edge = self._theme.paper
        return axes.plot(layer.x, layer.y, "o", c=colour, mec=edge, ms=7.5, zorder=3)[0]

    def _draw_histogram(self, layer: charts.Histogram, colour: str) -> Artist:
        # One polygon: matplotlib's own step patch walks its segments in Python.
        return self._anchored(
            self.axes.fill_between(
                layer.edges.repeat(2)[1:-1],
                np.nan_to_num(layer.heights).repeat(2),
                facecolor=to_rgba(colour, 0.45),
                edgecolor=colour,
                linewidth=0.7,
            )
        )

    def _anchored(self, artist: Artist) -> Artist:
        if self._chart.y.scale == "linear":
            artist.sticky_edges.y.append(0)
        return artist

    def _draw_bars(self, layer: charts.Bars, colour: str) -> Artist | None:
        siblings = [other for other in self._chart.layers if isinstance(other, charts.Bars)]
        place = next(index for index, other in enumerate(siblings) if other is layer)
        height = 0.8 / len(siblings)
        rows = np.arange(len(layer.categories))
        centres = rows - 0.4 + height * (place + 0.5)
        bars = self.axes.barh(centres, layer.values, 0.9 * height, color=colour)
        if layer.low is not None and layer.high is not None:
            self.axes.hlines(centres, layer.low, layer.high, color=self._theme.ink, linewidth=1)
        names = [textwrap.fill(_shortened(name), 26) for name in layer.categories]
        self.axes.set_yticks(rows, names)
        self.axes.set_ylim(max(1, len(rows)) - 0.5, -0.5)
        self.axes.grid(False, axis="y")
        return bars[0] if bars else None

    def _draw_heat_map(self, layer: charts.HeatMap) -> None:
        axes, colours = self.axes, matplotlib.colormaps["viridis"]
        image = axes.imshow(layer.values, colours, aspect="auto", interpolation="nearest")
        if layer.levels:
            image.set(cmap=colours.resampled(layer.levels), clim=(-0.5, layer.levels - 0.5))
        ticks = range(0, layer.levels, 1 + layer.levels // 9) if layer.levels else None
        bar = self._figure.colorbar(image, ax=axes, label=layer.label, ticks=ticks, pad=0.02)
        self._style(bar.ax)
        axes.grid(False)
        if 0 < len(layer.rows) <= _MAX_NAMED_CELLS:
            axes.set_yticks(range(len(layer.rows)), [_shortened(row, 24) for row in layer.rows])
        if 0 < len(layer.columns) <= _MAX_NAMED_CELLS:
            names = [_shortened(column, 14) for column in layer.columns]
            axes.set_xticks(range(len(names)), names, rotation=90 * (max(map(len, names)) > 3))

    def _draw_wedge(self, layer: charts.Wedge, colour: str) -> Artist:
        half = float(np.degrees(layer.half_angle))
        sector = Sector((0, 0), layer.radius, 90 - half, 90 + half, edgecolor=colour)
        sector.set_facecolor(to_rgba(colour, 0.4))
        self.axes.add_patch(sector)
        self.axes.autoscale_view()
        return sector


def _shortened(text: str, limit: int = _MAX_LABEL_LENGTH) -> str:
    """The text cut in the middle, since file names often differ only at their ends."""
    text = " ".join(legible(text).split())
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit // 2 - 1) :]}"
