"""The one plot widget: a chart with its title, caption, and tools to zoom, enlarge and export."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import QEvent, QPoint, QPointF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QDialog, QToolTip, QVBoxLayout, QWidget
from shiboken6 import isValid

from engine.core.arrays import Doubles
from engine.documents.charts import Chart, Points, ThresholdLine
from engine.documents.drawing import heights
from gui.widgets.card import Card
from gui.widgets.exporter import Exporter
from gui.widgets.figure_dialog import FigureDialog
from gui.widgets.plot_picture import DOTS_PER_INCH, Sheet, Viewport
from gui.widgets.text import label, tooltip
from gui.widgets.theme import current_theme
from gui.widgets.turns import aside, take_turns

_FONT_SIZE, _LARGE_FONT_SIZE = 8.5, 11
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


class ChartCanvas(QWidget):
    """Shows a chart, and lets users zoom, pan, click its points and drag its threshold."""

    threshold_moved = Signal(float)
    point_clicked = Signal(str)
    activated = Signal()  # by Enter, or by a click that does nothing else

    def __init__(self, large: bool = False) -> None:
        super().__init__(mouseTracking=True)
        self._large, self._font_size = large, _LARGE_FONT_SIZE if large else _FONT_SIZE
        self.chart: Chart | None = None
        self.viewport: Viewport | None = None  # once the chart has been painted
        self.threshold: float | None = None  # where the user has put the line
        self._limits: Doubles | None = None  # to which the user has zoomed or panned
        self._theme = current_theme()
        self._sheet: Sheet | None = None
        self._picture = QImage()
        self._painting = False
        self._outdated = False  # whether there is a change that no painting has begun to show
        self._magnification = 1.0
        self._grabbed: Doubles | None = None  # where the pointer last was while panning
        self._dragging_threshold = False
        self._pressed_at: QPoint | None = None  # while the press can still be a plain click
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._click = QTimer(self, singleShot=True)
        self._click.timeout.connect(self.activated)

    def show_chart(self, chart: Chart) -> None:
        self.chart, self.threshold = chart, None
        self.setAccessibleName(chart.title)
        self._fit_height()
        self.reset_view()

    def shown_chart(self) -> Chart:
        """The chart with its threshold and its ranges as the user has set them."""
        assert self.chart is not None
        chart = self.chart if self.threshold is None else self.chart.with_threshold(self.threshold)
        if self._limits is None:
            return chart
        x, y = map(tuple, self._limits.T.tolist())
        return replace(chart, x=replace(chart.x, view=x), y=replace(chart.y, view=y))

    def reset_view(self) -> None:
        self.viewport, self._limits, self._magnification = None, None, 1.0
        self._draw_anew()

    def zoom(self, factor: float, centre: Doubles | None = None) -> None:
        if self.viewport:
            before = self._magnification
            self._magnification = min(_MAX_ZOOM, max(_MIN_ZOOM, before * factor))
            corners = self.viewport.corners
            centre = corners.mean(axis=0) if centre is None else centre
            self._look_at(centre + (corners - centre) * before / self._magnification)

    def position_of(self, x: float, y: float) -> QPoint:
        """Where a point of the data lies in the widget."""
        assert self.viewport is not None
        across, up = self.viewport.pixels((x, y))
        return QPoint(round(across), round(self.height() - up))

    def sizeHint(self) -> QSize:
        return QSize(360, 250)

    def minimumSizeHint(self) -> QSize:
        return QSize(10, 10)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._sheet and self._sheet.ratio != self.devicePixelRatioF():  # on another screen
            self._draw_anew()
        with QPainter(self) as painter:
            painter.drawImage(0, 0, self._picture)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_height()
        self._draw_anew()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and current_theme() is not self._theme:
            self._theme = current_theme()
            self._draw_anew()
        super().changeEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.viewport is None or event.button() != Qt.MouseButton.LeftButton:
            return
        pixel = self._pixel(event.position())
        point = self._point_near(pixel)
        if point and point[0].keys:
            self.point_clicked.emit(point[0].keys[point[1]])
        elif self._near_threshold(pixel):
            self._dragging_threshold = True
        else:
            self._grabbed, self._pressed_at = pixel, event.position().toPoint()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.viewport is None:
            return
        pixel = self._pixel(event.position())
        if self._dragging_threshold:
            self.move_threshold(self.viewport.values(pixel)[0])
        elif self._grabbed is not None:
            if self._pressed_at is not None:
                way = (event.position().toPoint() - self._pressed_at).manhattanLength()
                if way < QApplication.startDragDistance():
                    return
            self._pressed_at = None
            self._look_at(self.viewport.corners + self._grabbed - pixel)
            self._grabbed = pixel
        else:
            self._hover(pixel, event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is not None:
            # On a moved view, the click may be half of the double click that resets it.
            self._click.start(0 if self._limits is None else QApplication.doubleClickInterval())
        self._grabbed, self._pressed_at, self._dragging_threshold = None, None, False

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._click.stop()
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
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.activated.emit()
        elif key in _ARROWS and self.viewport:
            self._nudge(
                _ARROWS[key], pan=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            )
        else:
            event.ignore()

    def _draw_anew(self) -> None:
        """Lay the chart out again, and drop any painting that is under way."""
        self._sheet, self._outdated, self._painting = None, True, True
        take_turns(self, self._render())

    def _repaint(self) -> None:
        """A painting that is under way is shown first, or a drag would show nothing at all."""
        self._outdated = True
        if not self._painting:
            self._painting = True
            take_turns(self, self._render())

    def _render(self) -> Iterator[None]:
        """Lay out and paint on another thread, since either can take a tenth of a second."""
        if self._sheet is None and self.chart is not None:
            yield  # the widget may still be given its size
            size, ratio = (self.width(), self.height()), self.devicePixelRatioF()
            self._sheet = yield from aside(
                partial(Sheet, self.chart, self._theme, self._font_size, size, ratio)
            )
        while self._sheet and self._outdated:
            self._outdated, sheet = False, self._sheet
            pixels, viewport = yield from aside(partial(sheet.paint, self._limits, self.threshold))
            height, width, _ = pixels.shape
            self._picture = QImage(pixels.data, width, height, QImage.Format.Format_RGBA8888).copy()
            self._picture.setDevicePixelRatio(sheet.ratio)
            self.viewport = viewport if self._limits is None else viewport.showing(self._limits)
            self.update()
        self._painting = False

    def _fit_height(self) -> None:
        """Be as tall as the plot and its legend need at this width."""
        if self.chart is None:
            return
        width = max(self.width(), self.sizeHint().width()) / DOTS_PER_INCH
        least, suited = heights(self.chart, width, self._font_size)
        if self._large:
            self.setMinimumHeight(min(round(least * DOTS_PER_INCH), 400))
        else:
            height = round(suited * DOTS_PER_INCH)
            # Its axis and legend should show without scrolling, below the answer.
            room = self.window().height() // 2 if self.chart.is_det else height
            self.setMinimumHeight(max(round(least * DOTS_PER_INCH), min(height, room)))
            self.setMaximumHeight(round(3 * height))

    def _pixel(self, position: QPointF) -> Doubles:
        return np.array([position.x(), self.height() - position.y()])

    def _look_at(self, corners: Doubles) -> None:
        """Show what now lies between two corners. Pixels serve every kind of scale alike."""
        assert self.viewport is not None
        limits = self.viewport.values(corners)
        if self.viewport.can_show(limits):
            self.viewport, self._limits = self.viewport.showing(limits), limits
            self._repaint()

    def _nudge(self, direction: tuple[int, int], pan: bool) -> None:
        assert self.viewport is not None
        corners, layer = self.viewport.corners, self.chart and self.chart.threshold_line
        if pan or direction[1] or not isinstance(layer, ThresholdLine):
            self._look_at(corners + 0.1 * np.ptp(corners, axis=0) * direction)
            return
        now = layer.index_at(layer.value if self.threshold is None else self.threshold)
        step = direction[0] * np.ptp(self.viewport.limits[:, 0]) / 200
        wanted = layer.index_at(layer.thresholds[now] + step)
        index = wanted if wanted != now else np.clip(now + direction[0], 0, len(layer.fmr) - 1)
        self.move_threshold(layer.thresholds[index])

    def move_threshold(self, wanted: float) -> None:
        layer = self.chart.threshold_line if self.chart else None
        if layer is not None:
            self.threshold = float(layer.thresholds[layer.index_at(wanted)])
            self.threshold_moved.emit(self.threshold)
            self._repaint()

    def _near_threshold(self, pixel: Doubles) -> bool:
        layer = self.chart.threshold_line if self.chart else None
        if layer is None or self.viewport is None:
            return False
        value = layer.value if self.threshold is None else self.threshold
        across, _ = self.viewport.pixels((value, self.viewport.limits[0, 1]))
        return bool(abs(across - pixel[0]) <= _REACH)

    def _point_near(self, pixel: Doubles) -> tuple[Points, int] | None:
        assert self.chart is not None
        assert self.viewport is not None
        nearest, reach = None, float(_REACH)
        for layer in self.chart.layers:
            if isinstance(layer, Points) and (layer.names or layer.keys):
                places = self.viewport.pixels(np.column_stack([layer.x, layer.y]))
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
    """A `ChartCanvas` in a card, with tools to zoom, enlarge and export."""

    exported = Signal()

    def __init__(self, exporter: Exporter, *, large: bool = False) -> None:
        self.canvas = ChartCanvas(large)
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
        if not large:
            tool = self.add_tool("Large", "Open this plot large (click it, or Enter).")
            tool.clicked.connect(self._enlarge)
            self.canvas.activated.connect(self._enlarge)
        self.export_button = self.add_tool("Export…", "Save or copy this plot for print.")
        self.export_button.clicked.connect(self._export)
        self.canvas.threshold_moved.connect(self._show_rates)

    def show_chart(self, chart: Chart) -> None:
        self.chart = chart
        self.set_texts(chart.title, chart.caption)
        self.canvas.show_chart(chart)
        self.export_button.setVisible(not chart.private)
        self.readout.setVisible(chart.threshold_line is not None)
        if chart.threshold_line is not None:
            self._show_rates(chart.threshold_line.value)

    def _show_rates(self, threshold: float) -> None:
        line = self.chart.threshold_line
        assert line is not None
        self.readout.setText(line.readout(threshold))

    def _export(self) -> None:
        # The window owns the dialog: a result that arrives meanwhile may discard this card.
        dialog = FigureDialog(self.window(), self.canvas.shown_chart(), self._exporter)
        dialog.exported.connect(self.exported)
        dialog.open()

    def _enlarge(self) -> None:
        LargePlot(self, self._exporter).open()


class LargePlot(QDialog):
    """A card's plot, nearly as large as the window. Its threshold and points act as the card's."""

    def __init__(self, small: PlotCard, exporter: Exporter) -> None:
        super().__init__(small.window())
        self.setWindowTitle(small.chart.title)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._small, self._chart = small, small.chart
        self.card = PlotCard(exporter, large=True)
        QVBoxLayout(self).addWidget(self.card)
        self.card.add_tool("Close", "Back to the page (Esc).").clicked.connect(self.accept)
        self.card.show_chart(small.chart)
        canvas = self.card.canvas
        if small.canvas.threshold is not None:
            canvas.move_threshold(small.canvas.threshold)
        canvas.threshold_moved.connect(self._pass_threshold)
        canvas.point_clicked.connect(self._pass_point)
        self.card.exported.connect(self.accept)  # the page says how the export went
        self.resize(small.window().size() * 0.94)
        canvas.setFocus()

    def _still_shown(self) -> bool:
        return isValid(self._small) and self._small.chart is self._chart

    def _pass_threshold(self, value: float) -> None:
        if self._still_shown():
            self._small.canvas.move_threshold(value)

    def _pass_point(self, key: str) -> None:
        self.accept()
        if self._still_shown():
            self._small.canvas.point_clicked.emit(key)
