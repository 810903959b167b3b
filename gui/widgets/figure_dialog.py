"""The dialog that prepares a plot for print, with a preview of the file that it saves."""

from collections import Counter
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QImage, QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QGridLayout,
    QLabel,
    QLineEdit,
    QScrollArea,
    QSizePolicy,
    QWidget,
)

from engine.core.errors import InputError
from engine.core.serialisation import to_json
from engine.documents.chart_export import (
    CHART_FORMATS,
    MILLIMETRES_PER_INCH,
    chart_picture,
    print_size,
    save_chart,
)
from engine.documents.charts import Chart
from engine.documents.figure_settings import COLUMN_WIDTHS, FigureSettings
from engine.documents.lettering import unprintable
from gui.widgets.exporter import Exporter
from gui.widgets.fields import ChoiceField, TextField
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.jobs import JobRunner
from gui.widgets.preferences import recall, remember
from gui.widgets.text import button, label, show_text, tooltip

_OWN = "own"
_SIZES = {
    **{name: f"{name.title()} column, {width:g} mm" for name, width in COLUMN_WIDTHS.items()},
    _OWN: "Your own width",
}
_UNITS = {"figure_width": "mm", "figure_height": "mm", "font_size": "pt"}
_PREVIEW_PIXELS = 2000  # along the longer side
_MAX_ENLARGEMENT = 1.6  # beyond which a preview would mislead about small text


class FigureDialog(QDialog):
    """Size, font, title and names of a figure. What was saved or copied is remembered."""

    exported = Signal()

    def __init__(self, parent: QWidget, chart: Chart, exporter: Exporter) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export plot")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._chart, self._exporter = chart, exporter
        self._runner, self._outdated = JobRunner(self), False
        self._kept: dict[str, Callable[[], str]] = {}  # what to remember, by its key
        self.size_choice = ChoiceField(_SIZES)
        self.size_choice.set_value(recall("figures/size", "double" if chart.wide else "single"))
        self._kept["figures/size"] = self.size_choice.value
        self.numbers = {name: TextField(FigureSettings.declared()[name]) for name in _UNITS}
        for name, field in self.numbers.items():
            self._keep(field.editor, name)
        names = [*dict.fromkeys([*chart.for_print().legend, *chart.categories])]
        self.title = QLineEdit(placeholderText="None", maxLength=200)
        # A title tells of the series that it was written for; a name, of its own series only.
        series = sorted({*chart.legend, *chart.categories})
        self._keep(self.title, _digest(chart.title, series))
        self.names = {name: QLineEdit(name, placeholderText=name) for name in names}
        for name, editor in self.names.items():
            self._keep(editor, _digest(chart.title, name))
            editor.setCursorPosition(0)
        self.preview, self.status, self.problem = (
            _Preview(),
            label(role="faint"),
            label(role="problem"),
        )
        self.save_button = button("Save…", self._save, "As PDF, SVG or PNG, or its numbers as CSV.")
        self.copy_button = button("Copy picture", self._copy)
        self._lay_out()
        self.size_choice.changed.connect(self._refresh)
        for editor in self.findChildren(QLineEdit):
            editor.textChanged.connect(self._refresh)
        self._runner.failed.connect(lambda message, _: self._show_preview(None, message))
        self._refresh()

    def _keep(self, editor: QLineEdit, name: str) -> None:
        """Fill the editor as it was last time, and remember it when it differs from now."""
        key, default = f"figures/{name}", editor.text()
        editor.setText(recall(key) or default)
        self._kept[key] = lambda: "" if editor.text() == default else editor.text()

    def _lay_out(self) -> None:
        fields = QWidget()
        self._form = form = QFormLayout(fields)
        form.setContentsMargins(0, 0, 8, 0)
        form.addRow("Size", self.size_choice)
        for name, field in self.numbers.items():
            declared = FigureSettings.declared()[name]
            field.setToolTip(tooltip(declared.help))
            field.editor.setAccessibleName(declared.label)
            form.addRow(f"{declared.label} ({_UNITS[name]})", field)
        form.addRow("Title", self.title)
        if self.names:
            form.addRow(label("Names", "heading"))
        for name, editor in self.names.items():
            editor.setAccessibleName(f"Name for {name}")
            editor.setToolTip(tooltip(name))
            form.addRow(editor)
        area = QScrollArea(widgetResizable=True)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setWidget(fields)
        area.setFixedWidth(300)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton(self.copy_button, QDialogButtonBox.ButtonRole.ActionRole)
        buttons.addButton(self.save_button, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.rejected.connect(self.reject)
        self.save_button.setDefault(True)
        self.status.setAlignment(Qt.AlignmentFlag.AlignCenter)
        grid = QGridLayout(self)
        grid.addWidget(area, 0, 0)
        grid.addWidget(self.problem, 1, 0)
        grid.addWidget(self.preview, 0, 1)
        grid.addWidget(self.status, 1, 1)
        grid.addWidget(buttons, 2, 0, 1, 2)
        grid.setRowStretch(0, 1)
        grid.setColumnStretch(1, 1)
        self.resize(1040, 580)

    def _choices(self) -> tuple[Chart, FigureSettings, str]:
        """The renamed chart, its settings and its title. Raises InputError."""
        size = self.size_choice.value()
        values: dict[str, Any] = {
            name: field.value()
            for name, field in self.numbers.items()
            if self._form.isRowVisible(field)
        }
        settings = FigureSettings(None if size == _OWN else size, **values)
        names = {old: editor.text().strip() or old for old, editor in self.names.items()}
        chart = self._chart.for_print()
        for name, count in Counter(names[old] for old in chart.legend).items():
            if count > 1:
                raise InputError(f"Two entries of the legend are named “{name}”.")
        return chart.renamed(names), settings, self.title.text().strip()

    def _refresh(self) -> None:
        self._form.setRowVisible(self.numbers["figure_width"], self.size_choice.value() == _OWN)
        self._outdated = self._runner.busy
        try:
            chart, settings, title = self._choices()
            inches = print_size(chart, settings, title)
        except InputError as error:
            self._runner.cancel()
            self._outdated = False
            self._show_preview(None, str(error))
            return
        width, height = (side * MILLIMETRES_PER_INCH for side in inches)
        self.status.setText(
            f"{width:.4g} × {height:.3g} mm, with text of {settings.font_size:g} pt"
        )
        self.numbers["figure_width"].editor.setPlaceholderText(f"{width:g}")
        lacking = unprintable("".join([title, *chart.legend, *chart.categories]))
        show_text(self.problem, f"No installed font has {lacking}." if lacking else "")
        self.save_button.setEnabled(True)
        self.copy_button.setEnabled(False)
        if not self._outdated:  # a drawing cannot be cancelled, so one runs at a time
            dots = _PREVIEW_PIXELS / max(inches)
            self._runner.start(
                lambda _: chart_picture(chart, "png", dots, settings, title), self._show_preview
            )

    def _show_preview(self, picture: bytes | None, problem: str = "") -> None:
        if picture:
            self.preview.show_picture(QImage.fromData(picture))
        else:
            show_text(self.problem, problem)
        for widget in (self.preview, self.status, self.save_button, self.copy_button):
            widget.setEnabled(picture is not None)
        if self._outdated:
            self._refresh()

    def _save(self) -> None:
        chart, settings, title = self._choices()
        if path := choose_destination(self, "Save plot", title or chart.title, CHART_FORMATS):
            self._exporter.start(lambda _: save_chart(chart, path, settings, title), path)
            self._finish()

    def _copy(self) -> None:
        QApplication.clipboard().setImage(self.preview.image)
        self._finish()

    def _finish(self) -> None:
        for key, read in self._kept.items():
            if read() != recall(key):
                remember(key, read())
        self.exported.emit()
        self.accept()


def _digest(*parts: object) -> str:
    """A key for the preferences, which any text can make."""
    return sha256(to_json(parts)).hexdigest()[:16]


class _Preview(QLabel):
    """A picture, as large as fits but not much larger than in print."""

    def __init__(self) -> None:
        super().__init__(alignment=Qt.AlignmentFlag.AlignCenter)
        self.image = QImage()
        self.setAccessibleName("Preview")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_picture(self, picture: QImage) -> None:
        self.image = picture
        if picture.isNull():
            return
        ratio = self.devicePixelRatioF()
        inches = 1000 * picture.width() / picture.dotsPerMeterX() / MILLIMETRES_PER_INCH
        widest = round(_MAX_ENLARGEMENT * inches * self.logicalDpiX())
        room = QSize(min(self.width(), widest), self.height()) * ratio
        smooth = Qt.TransformationMode.SmoothTransformation
        shown = QPixmap.fromImage(picture.scaled(room, Qt.AspectRatioMode.KeepAspectRatio, smooth))
        shown.setDevicePixelRatio(ratio)
        self.setPixmap(shown)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_picture(self.image)
