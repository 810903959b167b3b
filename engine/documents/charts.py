"""Charts as plain data. `drawing` turns one into a figure, and a study stores it as it is."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from engine.core.wording import percent

Numbers: TypeAlias = np.ndarray
Colour: TypeAlias = str | int
"""A meaning that has a fixed colour in `palette`, or the number of a series that has none."""
Stroke: TypeAlias = Literal["solid", "dashed", "dotted"]


class Axis(Struct, frozen=True):
    """The label, scale and range of one axis."""

    label: str  # with its unit
    # "deviate" is the normal-deviate scale of DET plots. "log10" takes values that are already
    # logarithms, since capacities outgrow floats, and labels its ticks as powers of ten.
    scale: Literal["linear", "log", "deviate", "log10"] = "linear"
    limits: tuple[float, float] | None = None  # None fits the data; a DET fits within them
    percent: bool = False  # values are fractions, shown as percentages
    whole: bool = False  # ticks at whole numbers only
    hidden: bool = False  # for diagrams, whose coordinates mean nothing
    view: tuple[float, float] | None = None  # the range that a user has zoomed to

    @property
    def title(self) -> str:
        return self.label + (" (%)" if self.percent and "%" not in self.label else "")


class _Layer(Struct, frozen=True, tag=True, kw_only=True):
    label: str = ""  # layers without one stay out of the legend
    colour: Colour = 0


class Line(_Layer, frozen=True):
    """A curve through the points `x` and `y`, both of shape (n,).

    Solid curves are given dashes or markers as they are drawn, to tell them apart in grey. Set
    `stroke` only where it means something: a dashed line in a curve's colour continues that
    curve, and a `Band` with the same label shares its legend entry.
    """

    x: Numbers
    y: Numbers
    stroke: Stroke = "solid"
    markers: bool = False


class Band(_Layer, frozen=True):
    """The shaded area between `low` and `high` over `x`, all of shape (n,)."""

    x: Numbers
    low: Numbers
    high: Numbers


class Histogram(_Layer, frozen=True):
    """Filled steps: `heights` of shape (n,) between `edges` of shape (n + 1,)."""

    edges: Numbers
    heights: Numbers


class Points(_Layer, frozen=True):
    """Markers at `x` and `y`, with any error bars from low to high, all of shape (n,)."""

    x: Numbers
    y: Numbers
    names: tuple[str, ...] = ()  # shown when the pointer rests on a point
    keys: tuple[str, ...] = ()  # what a click on each point reports to the page
    texts: tuple[str, ...] = ()  # written beside the points, clear of each other
    x_low: Numbers | None = None
    x_high: Numbers | None = None
    y_low: Numbers | None = None
    y_high: Numbers | None = None


class Bars(_Layer, frozen=True):
    """Horizontal bars. All `Bars` of a chart share their categories and stand side by side.

    A logarithmic axis has no zero for a bar to stand on, so there they are drawn as dots.
    """

    categories: tuple[str, ...]
    values: Numbers
    low: Numbers | None = None
    high: Numbers | None = None


class Rule(_Layer, frozen=True):
    """A line across the chart at one value of the named axis."""

    axis: Literal["x", "y"]
    value: float
    stroke: Stroke = "dashed"


class ThresholdLine(_Layer, frozen=True):
    """A rule that users drag. It snaps to the rising `thresholds`, whose exact rates it shows."""

    value: float
    thresholds: Numbers
    fmr: Numbers
    fnmr: Numbers

    def index_at(self, value: float) -> int:
        """The place of the nearest threshold."""
        return int(np.abs(self.thresholds - value).argmin())

    def readout(self, value: float) -> str:
        at = self.index_at(value)
        rates = f"FMR {percent(self.fmr[at])} · FNMR {percent(self.fnmr[at])}"
        return f"Threshold {self.thresholds[at]:.4f} · {rates}"


class HeatMap(_Layer, frozen=True):
    """A matrix with its first row on top. `label` names the colour bar."""

    values: Numbers
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    levels: int = 0  # if positive, values are the whole numbers below it, such as bins


class Wedge(_Layer, frozen=True):
    """A sector of the unit circle around the vertical, for pictures of spherical caps."""

    half_angle: float
    radius: float = 1.0


Layer: TypeAlias = Line | Band | Histogram | Points | Bars | Rule | ThresholdLine | HeatMap | Wedge


class Chart(Struct, frozen=True):
    """One plot: two axes, and layers that are drawn in their order."""

    title: str
    x: Axis
    y: Axis
    layers: tuple[Layer, ...]
    caption: str = ""
    wide: bool = False  # takes a whole row
    private: bool = False  # shows biometric data: never saved, reported or kept in a study

    @property
    def threshold_line(self) -> ThresholdLine | None:
        return next((layer for layer in self.layers if isinstance(layer, ThresholdLine)), None)

    @property
    def full_caption(self) -> str:
        """The caption for print, where the threshold line cannot speak for itself."""
        line = self.threshold_line
        return f"{line.readout(line.value)}. {self.caption}" if line else self.caption

    @property
    def is_det(self) -> bool:
        return self.x.scale == self.y.scale == "deviate"

    @property
    def legend(self) -> list[str]:
        """The labels of the legend, each once."""
        labels = (one.label for one in self.layers if not isinstance(one, HeatMap))
        return [*dict.fromkeys(filter(None, labels))]

    @property
    def categories(self) -> tuple[str, ...]:
        """The names of the rows of bars."""
        return next((one.categories for one in self.layers if isinstance(one, Bars)), ())

    def renamed(self, names: Mapping[str, str]) -> "Chart":
        """The chart with new names, given by the old ones, in its legend and beside its bars."""

        def rename(layer: Layer) -> Layer:
            if isinstance(layer, Bars):
                categories = tuple(names.get(one, one) for one in layer.categories)
                layer = replace(layer, categories=categories)
            return replace(layer, label=names.get(layer.label, layer.label))

        return replace(self, layers=tuple(map(rename, self.layers)))

    def for_print(self) -> "Chart":
        """The chart with its threshold as a rule that the legend explains."""
        line = self.threshold_line
        if line is None:
            return self
        label = f"Threshold {line.value:.4g}".replace("-", "−")
        rule = Rule("x", line.value, "solid", label=label, colour="ink")
        return replace(self, layers=tuple(rule if one is line else one for one in self.layers))

    def with_threshold(self, value: float) -> "Chart":
        """The chart as it is after its threshold line was dragged to `value`."""
        layers = tuple(
            replace(layer, value=value) if isinstance(layer, ThresholdLine) else layer
            for layer in self.layers
        )
        return replace(self, layers=layers)
