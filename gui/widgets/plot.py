"""The one plot widget: a chart with its title, caption, and tools to zoom, copy and save."""

from collections.abc import Iterator

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from PySide6.QtCore import QEvent, QPoint, QPointF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QMenu, QToolTip

from engine.core.arrays import Doubles
from engine.documents.chart_export import CHART_FORMATS, save_chart
from engine.documents.charts import Chart, Points, ThresholdLine
from engine.documents.drawing import Drawing
from gui.widgets.card import Card
from gui.widgets.exporter import Exporter
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.text import label, tooltip
from gui.widgets.theme import current_theme
from gui.widgets.turns import take_turns

DOTS_PER_INCH = 100
_REACH = 8  # how near the pointer must be to a line or a point, in pixels
_ZOOM_STEP = 1.25
# Painting a shape that is millions of pixels wide can take minutes.
_MIN_ZOOM, _MAX_ZOOM = 0.1, 1e4
_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
_ZOOM_KEYS = {
    Qt.Key.Key_Plus: _ZOOM_STEP,
    Qt.Key.Key_Equal: _ZOOM_STEP,
    Qt.Key.Key_Minus: 1 / _ZOOM_STEP,
}


class ChartCanvas(FigureCanvasQTAgg):
    """Draws a chart, and lets users zoom, pan, click its points and drag its threshold."""

    threshold_moved = Signal(float)
    point_clicked = Signal(str)

    def __init__(self) -> None:
        self.chart: Chart | None = None
        self.drawing: Drawing | None = None
        self.threshold: float | None = None  # where the user has put the line
        self._theme = current_theme()
        self._laid_out = False
        self._magnification = 1.0
        self._grabbed: Doubles | None = None  # where the pointer last was while panning
        self._dragging_threshold = False
        super().__init__(Figure(dpi=DOTS_PER_INCH))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent, False)

    def show_chart(self, chart: Chart) -> None:
        self.chart, self.threshold = chart, None
        self.setAccessibleName(chart.title)
        self.reset_view()

    def reset_view(self) -> None:
        self.drawing, self._magnification = None, 1.0
        self.draw_idle()

    def zoom(self, factor: float, centre: Doubles | None = None) -> None:
        if self.drawing:
            before = self._magnification
            self._magnification = min(_MAX_ZOOM, max(_MIN_ZOOM, before * factor))
            corners = self.drawing.axes.bbox.get_points()
            centre = corners.mean(axis=0) if centre is None else centre
            self._look_at(centre + (corners - centre) * before / self._magnification)

    def position_of(self, x: float, y: float) -> QPoint:
        """Where a point of the data lies in the widget."""
        assert self.drawing is not None
        across, up = self.drawing.axes.transData.transform((x, y)) / self.devicePixelRatioF()
        return QPoint(round(across), round(self.height() - up))

    def draw_idle(self) -> None:
        take_turns(self, self._render())

    def sizeHint(self) -> QSize:
        return QSize(360, 250)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._laid_out = False
        super().resizeEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and current_theme() is not self._theme:
            self._theme = current_theme()
            self.reset_view()
        super().changeEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.drawing is None or event.button() != Qt.MouseButton.LeftButton:
            return
        pixel = self._pixel(event.position())
        point = self._point_near(pixel)
        if point and point[0].keys:
            self.point_clicked.emit(point[0].keys[point[1]])
        elif self._near_threshold(pixel):
            self._dragging_threshold = True
        else:
            self._grabbed = pixel

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.drawing is None:
            return
        pixel = self._pixel(event.position())
        if self._dragging_threshold:
            self._move_threshold(self.drawing.axes.transData.inverted().transform(pixel)[0])
        elif self._grabbed is not None:
            self._look_at(self.drawing.axes.bbox.get_points() + self._grabbed - pixel)
            self._grabbed = pixel
        else:
            self._hover(pixel, event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._grabbed, self._dragging_threshold = None, False

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset_view()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # The bare wheel is left to scroll the page.
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(_ZOOM_STEP ** (event.angleDelta().y() / 120), self._pixel(event.position()))
        else:
            event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _ZOOM_KEYS:
            self.zoom(_ZOOM_KEYS[key])
        elif key == Qt.Key.Key_Home:
            self.reset_view()
        elif key in _ARROWS and self.drawing:
            self._nudge(
                _ARROWS[key], pan=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            )
        else:
            event.ignore()

    def _render(self) -> Iterator[None]:
        """Build, lay out and paint in separate steps, as each takes tens of milliseconds."""
        if self.chart is None:
            return
        if self.drawing is None:
            self.figure.clear()
            self.drawing, self._laid_out = Drawing(self.figure, self.chart, self._theme), False
            yield
        if not self._laid_out:
            self.drawing.lay_out()
            self._laid_out = True
            yield
        if self.threshold is not None and self.drawing.threshold_line:
            self.drawing.threshold_line.set_xdata([self.threshold] * 2)
        self.draw()

    def _pixel(self, position: QPointF) -> Doubles:
        ratio = self.devicePixelRatioF()
        return np.array([ratio * position.x(), ratio * (self.height() - position.y())])

    def _look_at(self, corners: Doubles) -> None:
        """Show what now lies between two corners. Pixels serve every kind of scale alike."""
        assert self.drawing is not None
        axes = self.drawing.axes
        with np.errstate(over="ignore"):
            limits = axes.transData.inverted().transform(corners)
        if np.isfinite(limits).all() and np.ptp(limits, axis=0).all():
            axes.set(xlim=limits[:, 0], ylim=limits[:, 1])
            self.draw_idle()

    def _nudge(self, direction: tuple[int, int], pan: bool) -> None:
        assert self.drawing is not None
        axes, layer = self.drawing.axes, self.chart and self.chart.threshold_line
        if pan or direction[1] or not isinstance(layer, ThresholdLine):
            self._look_at(axes.bbox.get_points() + 0.1 * np.multiply(axes.bbox.size, direction))
            return
        now = layer.index_at(layer.value if self.threshold is None else self.threshold)
        wanted = layer.index_at(
            layer.thresholds[now] + direction[0] * np.ptp(axes.get_xlim()) / 200
        )
        index = wanted if wanted != now else np.clip(now + direction[0], 0, len(layer.fmr) - 1)
        self._move_threshold(layer.thresholds[index])

    def _move_threshold(self, wanted: float) -> None:
        layer = self.chart.threshold_line if self.chart else None
        if layer is not None:
            self.threshold = float(layer.thresholds[layer.index_at(wanted)])
            self.threshold_moved.emit(self.threshold)
            self.draw_idle()

    def _near_threshold(self, pixel: Doubles) -> bool:
        line = self.drawing.threshold_line if self.drawing else None
        if line is None:
            return False
        across = line.get_transform().transform(line.get_xydata())[0, 0]
        return bool(abs(across - pixel[0]) <= _REACH * self.devicePixelRatioF())

    def _point_near(self, pixel: Doubles) -> tuple[Points, int] | None:
        assert self.chart is not None
        assert self.drawing is not None
        nearest, reach = None, _REACH * self.devicePixelRatioF()
        for layer in self.chart.layers:
            if isinstance(layer, Points) and (layer.names or layer.keys):
                places = self.drawing.axes.transData.transform(np.column_stack([layer.x, layer.y]))
                distances = np.nan_to_num(np.hypot(*(places - pixel).T), nan=np.inf)
                if distances.min() <= reach:
                    nearest, reach = (layer, int(distances.argmin())), distances.min()
        return nearest

    def _hover(self, pixel: Doubles, place: QPoint) -> None:
        point = self._point_near(pixel)
        name = point[0].names[point[1]] if point and point[0].names else ""
        QToolTip.showText(place, tooltip(name), self)
        if point and point[0].keys:
            self.setCursor(Qt.CursorShape.PointingHandCursor)
        elif self._near_threshold(pixel):
            self.setCursor(Qt.CursorShape.SizeHorCursor)
        else:
            self.unsetCursor()


class PlotCard(Card):
    """A `ChartCanvas` in a card, with tools to zoom, copy and save."""

    def __init__(self, exporter: Exporter) -> None:
        self.canvas = ChartCanvas()
        super().__init__(self.canvas)
        self._exporter = exporter
        self.readout = label(role="heading")
        self.column.insertWidget(2, self.readout)
        self.add_tool("+", "Zoom in (+ or Ctrl+wheel). Drag the plot to pan.").clicked.connect(
            lambda: self.canvas.zoom(1.5)
        )
        self.add_tool("−", "Zoom out (−).").clicked.connect(lambda: self.canvas.zoom(1 / 1.5))
        self.add_tool("Fit", "Show all (Home or double-click).").clicked.connect(
            self.canvas.reset_view
        )
        menu = QMenu(self)
        self.save_action = menu.addAction("Save as PNG, SVG, PDF or CSV…", self._save)
        menu.addAction("Copy picture", self._copy)
        self.export_button = self.add_tool("Export", "Save or copy this plot.", menu)
        self.canvas.threshold_moved.connect(self._show_rates)

    def show_chart(self, chart: Chart) -> None:
        self.chart = chart
        self.set_texts(chart.title, chart.caption)
        self.canvas.show_chart(chart)
        self.canvas.setMinimumHeight(round(chart.height * DOTS_PER_INCH))
        self.canvas.setMaximumHeight(round(1.6 * self.canvas.minimumHeight()))
        self.export_button.setVisible(not chart.private)
        self.readout.setVisible(chart.threshold_line is not None)
        if chart.threshold_line is not None:
            self._show_rates(chart.threshold_line.value)

    def _show_rates(self, threshold: float) -> None:
        line = self.chart.threshold_line
        assert line is not None
        self.readout.setText(line.readout(threshold))

    def _save(self) -> None:
        chart = self.chart
        if self.canvas.threshold is not None:
            chart = chart.with_threshold(self.canvas.threshold)
        # The window owns the dialog: a result that arrives meanwhile may discard this card.
        if path := choose_destination(self.window(), "Save plot", chart.title, CHART_FORMATS):
            self._exporter.start(lambda _: save_chart(chart, path), path)

    def _copy(self) -> None:
        QApplication.clipboard().setPixmap(self.canvas.grab())
