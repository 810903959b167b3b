"""A number that is typed or dragged."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QBoxLayout, QSlider

from engine.core.errors import InputError
from engine.core.settings import Setting
from gui.widgets.fields import TextField

_EDITOR_WIDTH = 100
_STEP = 0.005


class _Slider(QSlider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel scrolls the form


class SliderField(TextField):
    """The text holds the value, which may lie beyond the slider's ends or between its steps."""

    def __init__(self, declared: Setting, low: float, high: float) -> None:
        super().__init__(declared)
        self._automatic = low
        self.slider = _Slider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName(f"{declared.label} slider")
        self.slider.setRange(round(low / _STEP), round(high / _STEP))
        self.slider.valueChanged.connect(lambda steps: self.set_value(round(steps * _STEP, 9)))
        self.editor.setFixedWidth(_EDITOR_WIDTH)
        self.editor.setClearButtonEnabled(declared.optional)
        layout = self.layout()
        assert isinstance(layout, QBoxLayout)
        layout.addWidget(self.slider, 1)
        self.changed.connect(self._place_handle)
        self._place_handle()

    def set_automatic(self, value: float) -> None:
        """Where the handle rests while nothing is typed."""
        self._automatic = value
        self._place_handle()

    def _place_handle(self) -> None:
        try:
            value = self.value()
        except InputError:
            return
        steps = (self._automatic if value is None else value) / _STEP
        with QSignalBlocker(self.slider):
            self.slider.setValue(
                round(max(self.slider.minimum(), min(self.slider.maximum(), steps)))
            )
