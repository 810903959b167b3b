"""A chart as pixels, and where its data lies among them. This is painted off the GUI thread."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Transform
from numpy.typing import ArrayLike

from engine.core.arrays import Bytes, Doubles
from engine.documents.charts import Chart
from engine.documents.drawing import Drawing
from engine.documents.palette import Theme

DOTS_PER_INCH = 100


@dataclass(frozen=True, eq=False)
class Viewport:
    """Maps a chart's data to the widget's pixels, which count from its lower left corner."""

    scale: Transform  # under which both axes are linear
    corners: Doubles  # of the axes, in pixels: the lower left and the upper right
    limits: Doubles  # the data at those corners

    def pixels(self, values: ArrayLike) -> Doubles:
        """Where points of the data lie. Both are (x, y), or n × 2."""
        (low, high), (start, end) = self.scale.transform(self.limits), self.corners
        return np.asarray(
            start + (self.scale.transform(values) - low) / (high - low) * (end - start)
        )

    def values(self, pixels: Doubles) -> Doubles:
        """The reverse of `pixels`."""
        (low, high), (start, end) = self.scale.transform(self.limits), self.corners
        with np.errstate(over="ignore"):
            straight = low + (pixels - start) / (end - start) * (high - low)
            return np.asarray(self.scale.inverted().transform(straight))

    def showing(self, limits: Doubles) -> "Viewport":
        return replace(self, limits=limits)

    def can_show(self, limits: Doubles) -> bool:
        """Whether the limits are finite, and enclose something."""
        return bool(np.isfinite(limits).all() and np.ptp(self.scale.transform(limits), 0).all())


class Sheet:
    """A chart that is laid out at one size, and can then be painted with any limits."""

    def __init__(
        self, chart: Chart, theme: Theme, font_size: float, size: tuple[int, int], ratio: float
    ) -> None:
        """`size` is in the widget's pixels, to each of which the screen has `ratio` of its own."""
        width, height = (max(1, side) / DOTS_PER_INCH for side in size)
        figure = Figure((width, height), DOTS_PER_INCH * ratio)
        self._canvas, self.ratio = FigureCanvasAgg(figure), ratio
        self._drawing = Drawing(figure, chart, theme, font_size)
        self._drawing.lay_out()
        self._whole = self._drawing.axes.viewLim.get_points().copy()

    def paint(self, limits: Doubles | None, threshold: float | None) -> tuple[Bytes, Viewport]:
        """RGBA pixels of the data within `limits`, or of all, and with the threshold moved."""
        axes, line = self._drawing.axes, self._drawing.threshold_line
        limits = self._whole if limits is None else limits
        axes.set(xlim=limits[:, 0], ylim=limits[:, 1])
        if line is not None and threshold is not None:
            line.set_xdata([threshold] * 2)
        self._canvas.draw()
        scale = cast(Transform, axes.transScale.frozen())
        viewport = Viewport(scale, axes.bbox.get_points() / self.ratio, limits)
        return np.array(self._canvas.buffer_rgba()), viewport
