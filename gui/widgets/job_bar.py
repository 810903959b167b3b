"""A running job's stage, progress, time left and Cancel. Hidden while nothing runs."""

from PySide6.QtWidgets import QGridLayout, QProgressBar, QSizePolicy, QWidget

from gui.widgets.jobs import JobRunner
from gui.widgets.text import button, label

_STEPS = 1000


class JobBar(QWidget):
    def __init__(self, runner: JobRunner) -> None:
        super().__init__()
        self._stage = label(role="faint", wrap=False)
        self._stage.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._time_left = label(role="faint", wrap=False)
        self._bar = QProgressBar(maximum=_STEPS, textVisible=False)
        self._bar.setAccessibleName("Progress")
        self.cancel_button = button("Cancel", runner.cancel, "Stop this job (Esc).")
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(2)
        layout.addWidget(self._stage, 0, 0, 1, 3)
        layout.addWidget(self._bar, 1, 0)
        layout.addWidget(self._time_left, 1, 1)
        layout.addWidget(self.cancel_button, 1, 2)
        layout.setColumnStretch(0, 1)
        self.hide()
        runner.busy_changed.connect(self._start_or_stop)
        runner.advanced.connect(self._advance)

    def _start_or_stop(self, busy: bool) -> None:
        self._advance(0.0, "", 0.0)
        self.setVisible(busy)

    def _advance(self, fraction: float, stage: str, elapsed: float) -> None:
        self._bar.setValue(round(fraction * _STEPS))
        self._stage.setText(f"{stage or 'Working'}…")
        self._time_left.setText(time_left(fraction, elapsed))


def time_left(fraction: float, elapsed: float) -> str:
    """Empty until enough is done to say."""
    if elapsed < 1 or fraction <= 0 or (fraction < 0.02 and elapsed < 5):
        return ""
    seconds = max(1.0, elapsed * (1 - fraction) / fraction)
    return f"{seconds:.0f} s left" if seconds < 100 else f"{seconds / 60:.0f} min left"
