"""The one plot widget: a chart with its title, caption, and tools to zoom, copy and save."""

from PySide6.QtWidgets import QApplication, QMenu

from engine.documents.chart_export import CHART_FORMATS, save_chart
from engine.documents.charts import Chart
from gui.widgets.card import Card
from gui.widgets.chart_canvas import DOTS_PER_INCH, ChartCanvas
from gui.widgets.exporter import Exporter
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.text import label


class PlotCard(Card):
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
