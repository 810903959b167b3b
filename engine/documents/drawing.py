"""A `Chart` drawn on a matplotlib figure. One figure must stay on one thread."""

from collections.abc import Sequence
from dataclasses import dataclass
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
from matplotlib.text import Annotation, Text
from msgspec.structs import replace

from engine.documents import charts
from engine.documents.axes import set_ranges, set_scale
from engine.documents.charts import Numbers
from engine.documents.lettering import (
    clear_offsets,
    font_for,
    shortened,
    text_height,
    text_width,
    wrapped,
)
from engine.documents.marks import Mark, marks
from engine.documents.palette import Theme

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' names appear in labels, and may hold a dollar sign
    "text.usetex": False,
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "ps.fonttype": 42,
    "savefig.bbox": "standard",  # else a file would not have the figure's size
    "svg.hashsalt": "antipode",
    "hatch.linewidth": 0.5,
}
_MAX_NAMED_CELLS = 25
_MAX_LEGEND_ENTRIES = 30
_TITLE_SCALE = 1.15
_CATEGORY_SHARE = 0.36  # of the figure's width
# In units of the font's size, so that a figure keeps its proportions:
_KEY_LENGTH, _KEY_GAP, _COLUMN_GAP, _ROW_GAP = 2.6, 0.5, 1.2, 0.25
_MAX_HEIGHT = 80  # a page, at 8 points
_LINE_WIDTH, _MARKER_SIZE, _MARGIN, _X_AXIS_HEIGHT = 0.16, 0.55, 0.4, 4


@dataclass(frozen=True)
class _Legend:
    """A legend's labels, wrapped and in as many columns as fit."""

    texts: list[str]
    columns: int
    height: float  # points

    @classmethod
    def fitted(cls, labels: Sequence[str], width: float, font_size: float) -> "_Legend":
        key, room = (_KEY_LENGTH + _KEY_GAP) * font_size, 0.97 * width - 2 * _MARGIN * font_size
        texts = [wrapped(label, font_size, room - key) for label in labels[:_MAX_LEGEND_ENTRIES]]
        texts += [f"and {len(labels) - len(texts):,} more"] * (len(labels) > len(texts))
        widths = np.array([key + text_width(text, font_size) for text in texts])

        def needed(count: int) -> float:
            columns = np.array_split(widths, count)
            return float(sum(map(max, columns)) + _COLUMN_GAP * font_size * (count - 1))

        most = max((count for count in range(2, len(texts) + 1) if needed(count) < room), default=1)
        # Fewer columns that take no more rows are more even.
        rows = -(-len(texts) // most)
        even = -(-len(texts) // max(1, rows))
        count = even if even and needed(even) < room else most
        tall = [text_height(text, font_size) + _ROW_GAP * font_size for text in texts]
        return cls(texts, count, float(max(map(sum, np.array_split(tall, count)))))


def heights(
    chart: charts.Chart, width: float, font_size: float, title: str = ""
) -> tuple[float, float]:
    """The least height of a figure of that width, and the one that suits it, all in inches."""
    width *= 72
    around = _X_AXIS_HEIGHT * font_size + _Legend.fitted(chart.legend, width, font_size).height
    around += text_height(_title_text(title, width, font_size), _TITLE_SCALE * font_size)
    least = 6 * font_size
    suited = (
        min(0.78 * width, 34 * font_size) if chart.is_det else min(0.58 * width, 22 * font_size)
    )
    if names := _category_texts(chart, width, font_size):
        row = max(text_height(name, font_size) for name in names)
        bars = sum(isinstance(layer, charts.Bars) for layer in chart.layers)
        least = max(least, len(names) * row)
        suited = max(8 * font_size, len(names) * max(row + font_size, (bars + 1) * 0.8 * font_size))
    least, suited = (around + least) / 72, (around + suited) / 72
    tallest = _MAX_HEIGHT * font_size / 72
    return min(tallest, least), min(tallest, max(least, suited))


def _title_text(title: str, width: float, font_size: float) -> str:
    return wrapped(title, _TITLE_SCALE * font_size, 0.94 * width, most=6)


def _category_texts(chart: charts.Chart, width: float, font_size: float) -> list[str]:
    room = _CATEGORY_SHARE * width
    return [wrapped(name, font_size, room) for name in chart.categories]


class Drawing:
    """Fills an empty figure with a chart, without its caption, and with `title` if one is given.

    It sets matplotlib's global style, so a guest in another program wraps it in `rc_context`.
    Sizes are no part of that style, since threads draw at different sizes at once.
    """

    def __init__(
        self, figure: Figure, chart: charts.Chart, theme: Theme, font_size: float, title: str = ""
    ) -> None:
        matplotlib.rcParams.update(STYLE)
        self._figure, self._chart, self._theme = figure, chart, theme
        self._font_size, self._title = font_size, title
        self._line_width = _LINE_WIDTH * font_size
        self._keys: dict[str, dict[type, Artist]] = {label: {} for label in chart.legend}
        self._point_texts: list[Annotation] = []
        self.threshold_line: Line2D | None = None
        margin = _MARGIN * font_size / 72
        self._layout = ConstrainedLayoutEngine(w_pad=margin, h_pad=margin)
        figure.set_layout_engine(self._layout)  # a colour bar must be made under it
        self.axes = figure.add_subplot()
        cells = any(isinstance(layer, charts.HeatMap) for layer in chart.layers)
        set_scale(self.axes, "x", replace(chart.x, whole=chart.x.whole or cells), font_size)
        set_scale(self.axes, "y", replace(chart.y, whole=chart.y.whole or cells), font_size)
        self._style(self.axes)
        self.axes.grid(color=theme.line, linewidth=0.5, alpha=0.7)
        for layer, mark in zip(chart.layers, marks(chart), strict=True):
            artist = self._draw(layer, theme.colour(layer.colour), mark)
            if artist is not None and layer.label:
                self._keys[layer.label].setdefault(type(layer), artist)
        set_ranges(self.axes, chart)
        if chart.x.hidden and chart.y.hidden:
            self.axes.set_axis_off()
            self.axes.set_aspect("equal")

    def lay_out(self) -> None:
        """Fit texts and margins to the figure's size. They then stay, so panning is quick."""
        chart, axes, size = self._chart, self.axes, self._font_size
        width, height = 72 * self._figure.get_size_inches()
        legend = _Legend.fitted(chart.legend, width, size)
        self._figure.legends.clear()
        if legend.texts:
            self._add_legend(legend)
        if title := _title_text(self._title, width, size):
            self._write(self._figure.suptitle(""), title, _TITLE_SCALE)
            height -= text_height(title, _TITLE_SCALE * size)
        if names := _category_texts(chart, width, size):
            axes.set_yticks(range(len(names)), names, fontproperties=font_for("".join(names), size))
        across = width - 6 * size - max((text_width(name, size) for name in names), default=0)
        up = height - legend.height - _X_AXIS_HEIGHT * size
        self._write(axes.xaxis.label, wrapped(chart.x.title, size, across, most=4))
        self._write(axes.yaxis.label, wrapped(chart.y.title, size, up, most=4))
        if min(across, up) > size:  # a window's plot is laid out before it has its size, too
            self._fit_margins()
        self._figure.set_layout_engine("none")
        if self._point_texts:
            self._place_point_texts()

    def _fit_margins(self) -> None:
        before = self.axes.get_xticks()
        self._layout.execute(self._figure)
        # Ticks follow the axis's length, and a new one at its end needs room too.
        if not np.array_equal(before, self.axes.get_xticks()):
            self._layout.execute(self._figure)

    def _write(self, text: Text, words: str, scale: float = 1) -> None:
        font = font_for(words, scale * self._font_size)
        text.set(text=words, fontproperties=font, color=self._theme.ink)

    def _style(self, axes: Axes) -> None:
        theme = self._theme
        self._figure.set_facecolor(theme.paper)
        axes.set_facecolor(theme.paper)
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[:].set(color=theme.faint_ink, linewidth=0.6)
        axes.tick_params(color=theme.faint_ink, length=2.5, width=0.6, pad=2.5)
        axes.tick_params(labelcolor=theme.ink, labelsize=self._font_size)

    def _add_legend(self, legend: _Legend) -> None:
        # Below the axes, where it can cover no data.
        blank: Any = (Line2D([], [], linestyle=""),)
        handles: list[Any] = [tuple(keys.values()) or blank for keys in self._keys.values()]
        self._figure.legend(
            [*handles[:_MAX_LEGEND_ENTRIES], blank][: len(legend.texts)],
            legend.texts,
            loc="outside lower center",
            ncols=legend.columns,
            prop=font_for("".join(legend.texts), self._font_size),
            frameon=False,
            labelcolor=self._theme.ink,
            handlelength=_KEY_LENGTH,
            handletextpad=_KEY_GAP,
            columnspacing=_COLUMN_GAP,
            labelspacing=_ROW_GAP,
            borderpad=0,
            borderaxespad=_MARGIN,
        )

    def _place_point_texts(self) -> None:
        axes, size, texts = self.axes, self._font_size, self._point_texts
        scale = 72 / self._figure.dpi

        def placed(pixels: Sequence[Numbers]) -> Numbers:
            return np.asarray(scale * (np.concatenate([*pixels, np.empty((0, 2))]) - axes.bbox.p0))

        drawn = [(one, one.get_transform().transform(one.get_xydata())) for one in axes.lines]
        dots = placed([pixels for line, pixels in drawn if line.get_linestyle() == "None"])
        lines = placed([_along(pixels) for line, pixels in drawn if line.get_linestyle() != "None"])
        points = placed([axes.transData.transform([text.xy for text in texts])])
        sizes = np.array([(text_width(one.get_text(), size), 1.1 * size) for one in texts])
        offsets = clear_offsets(points, sizes, np.multiply(scale, axes.bbox.size), dots, lines)
        for text, offset, extent in zip(texts, offsets, sizes, strict=True):
            text.xyann = tuple(offset)
            assert text.arrow_patch is not None
            text.arrow_patch.set_visible(bool((abs(offset) - extent / 2).max() > 0.8 * size))

    def _draw(self, layer: charts.Layer, colour: str, mark: Mark) -> Artist | None:
        axes = self.axes
        match layer:
            case charts.Line():
                return self._draw_line(layer, colour, mark)
            case charts.Band():
                shade = to_rgba(colour, 0.18)
                return axes.fill_between(layer.x, layer.low, layer.high, facecolor=shade, lw=0)
            case charts.Histogram():
                return self._draw_histogram(layer, colour, mark)
            case charts.Points():
                return self._draw_points(layer, colour, mark)
            case charts.Bars():
                return self._draw_bars(layer, colour, mark)
            case charts.Rule():
                rule = axes.axvline if layer.axis == "x" else axes.axhline
                return rule(layer.value, c=colour, dashes=mark.dashes, lw=0.7 * self._line_width)
            case charts.ThresholdLine():
                self.threshold_line = axes.axvline(layer.value, color=self._theme.ink, lw=1.5)
                self.threshold_line.set(marker="v", markevery=[1], markersize=8)
                return self.threshold_line
            case charts.HeatMap():
                self._draw_heat_map(layer)
                return None
            case charts.Wedge():
                return self._draw_wedge(layer, colour, mark)

    def _draw_line(self, layer: charts.Line, colour: str, mark: Mark) -> Artist:
        [line] = self.axes.plot(layer.x, layer.y, c=colour, dashes=mark.dashes, lw=self._line_width)
        line.set(marker=mark.marker, ms=_MARKER_SIZE * self._font_size, mew=self._line_width / 2)
        if mark.marker and not layer.markers:
            # Hollow, since they name the curve and are no measurements; and staggered.
            line.set(mfc=self._theme.paper, markevery=(0.037 * len(self.axes.lines) % 0.15, 0.15))
        return line

    def _draw_points(self, layer: charts.Points, colour: str, mark: Mark) -> Artist:
        for y, low, high in zip(layer.y, *_ends(layer.x_low, layer.x_high), strict=False):
            self._draw_whisker([low, high], [y, y], "|", colour)
        for x, low, high in zip(layer.x, *_ends(layer.y_low, layer.y_high), strict=False):
            self._draw_whisker([x, x], [low, high], "_", colour)
        leader = {
            "arrowstyle": "-",
            "color": self._theme.faint_ink,
            "lw": 0.5,
            "shrinkA": 0,
            "shrinkB": 3,
        }
        for words, x, y in zip(layer.texts, layer.x, layer.y, strict=False):
            if words and np.isfinite([x, y]).all():
                text = self.axes.annotate(
                    "", (x, y), (0, 0), textcoords="offset points", arrowprops=leader
                )
                text.set(ha="center", va="center", in_layout=False, zorder=4)
                self._write(text, shortened(words, 40))
                self._point_texts.append(text)
        return self._draw_dots(layer.x, layer.y, colour, mark)

    def _draw_dots(self, x: Numbers, y: Numbers, colour: str, mark: Mark) -> Artist:
        [dots] = self.axes.plot(x, y, mark.marker, c=colour, mec=self._theme.paper, zorder=3)
        dots.set(ms=1.45 * _MARKER_SIZE * self._font_size, mew=0.5)
        return dots

    def _draw_whisker(self, x: list[float], y: list[float], cap: str, colour: str) -> None:
        width = 0.6 * self._line_width
        self.axes.plot(x, y, c=colour, lw=width, marker=cap, mew=width, ms=0.4 * self._font_size)

    def _draw_histogram(self, layer: charts.Histogram, colour: str, mark: Mark) -> Artist:
        # One polygon: matplotlib's own step patch walks its segments in Python.
        x, y = layer.edges.repeat(2), np.pad(np.nan_to_num(layer.heights).repeat(2), 1)
        if filled := np.flatnonzero(y).tolist():
            x, y = x[filled[0] - 1 : filled[-1] + 2], y[filled[0] - 1 : filled[-1] + 2]
        if self._chart.y.scale != "linear":  # no zero to stand on: the outline, thick or thin
            width = self._line_width * (0.55 if mark.hatch else 1.3)
            return self.axes.plot(x, np.where(y > 0, y, np.nan), c=colour, lw=width)[0]
        shade = to_rgba(colour, 0.2 if mark.hatch else 0.45)
        area = self.axes.fill_between(x, y, fc=shade, ec=colour, lw=0.7, hatch=mark.hatch)
        area.sticky_edges.y.append(0)
        return area

    def _draw_bars(self, layer: charts.Bars, colour: str, mark: Mark) -> Artist | None:
        siblings = [other for other in self._chart.layers if isinstance(other, charts.Bars)]
        place = next(index for index, other in enumerate(siblings) if other is layer)
        height, rows = 0.8 / len(siblings), len(layer.categories)
        centres = np.arange(rows) - 0.4 + height * (place + 0.5)
        as_dots = self._chart.x.scale != "linear"
        for centre, low, high in zip(centres, *_ends(layer.low, layer.high), strict=False):
            ink = colour if as_dots else self._theme.ink
            self._draw_whisker([low, high], [centre, centre], "|", ink)
        self.axes.set_ylim(max(1, rows) - 0.5, -0.5)
        self.axes.grid(False, axis="y")
        if as_dots:
            for row in range(1, rows if place == 0 else 0):
                self.axes.axhline(row - 0.5, color=self._theme.line, linewidth=0.5)
            return self._draw_dots(layer.values, centres, colour, mark)
        bars = self.axes.barh(centres, layer.values, 0.9 * height, fc=colour, lw=0)
        for bar in bars:
            bar.set(hatch=mark.hatch, edgecolor=self._theme.paper)
        return bars[0] if bars else None

    def _draw_heat_map(self, layer: charts.HeatMap) -> None:
        axes, colours = self.axes, matplotlib.colormaps["viridis"]
        image = axes.imshow(layer.values, colours, aspect="auto", interpolation="nearest")
        if layer.levels:
            image.set(cmap=colours.resampled(layer.levels), clim=(-0.5, layer.levels - 0.5))
        ticks = range(0, layer.levels, 1 + layer.levels // 9) if layer.levels else None
        bar = self._figure.colorbar(image, ax=axes, ticks=ticks, pad=0.02)
        self._style(bar.ax)
        self._write(bar.ax.yaxis.label, layer.label)
        axes.grid(False)
        font = font_for("".join(layer.rows + layer.columns), self._font_size)
        if 0 < len(layer.rows) <= _MAX_NAMED_CELLS:
            names = [shortened(row, 24) for row in layer.rows]
            axes.set_yticks(range(len(names)), names, fontproperties=font)
        if 0 < len(layer.columns) <= _MAX_NAMED_CELLS:
            names = [shortened(column, 14) for column in layer.columns]
            turn = 90 * (max(map(len, names)) > 3)
            axes.set_xticks(range(len(names)), names, fontproperties=font, rotation=turn)

    def _draw_wedge(self, layer: charts.Wedge, colour: str, mark: Mark) -> Artist:
        half = float(np.degrees(layer.half_angle))
        sector = Sector((0, 0), layer.radius, 90 - half, 90 + half, ec=colour, hatch=mark.hatch)
        # Opaque, since one lies on another.
        tint = np.average([to_rgba(colour), to_rgba(self._theme.paper)], 0, [0.35, 0.65])
        sector.set_facecolor(tuple(tint))
        self.axes.add_patch(sector)
        self.axes.autoscale_view()
        return sector


def _ends(low: Numbers | None, high: Numbers | None) -> tuple[Numbers, Numbers]:
    """The ends of error bars, which are none unless both are given."""
    return (np.empty(0), np.empty(0)) if low is None or high is None else (low, high)


def _along(corners: Numbers, count: int = 100) -> Numbers:
    """Places at even steps along a line through corners of shape (n, 2)."""
    corners = corners[np.isfinite(corners).all(axis=1)]
    if not len(corners):
        return np.empty((0, 2))
    way = np.append(0, np.hypot(*np.diff(corners, axis=0).T).cumsum())
    steps = np.linspace(0, way[-1], count)
    return np.column_stack([np.interp(steps, way, side) for side in corners.T])
