"""The one job runner and its progress bar.

Work goes to a thread, and its outcome comes back on the GUI thread."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QProgressBar, QSizePolicy, QWidget

from engine.core.errors import InputError, explain, log_fault
from engine.core.progress import Cancelled, Progress
from gui.widgets import turns
from gui.widgets.text import button, label

Result = TypeVar("Result")
_POLL_MILLISECONDS = 15
_NICENESS = 8
_STEPS = 1000


def _give_way() -> None:
    """Let the window go first when all cores are busy. Threads started from here inherit this."""
    if sys.platform == "linux":  # elsewhere it would slow the whole process
        os.nice(_NICENESS)


class _Run:
    """All that the worker touches. The GUI thread polls it, so no Qt object meets the worker."""

    def __init__(
        self,
        job: Callable[[Progress], object],
        on_result: Callable[[Any], object],
        on_partial: Callable[[Any], object] | None,
        durable: bool,
    ) -> None:
        self.on_result, self.on_partial, self.durable = on_result, on_partial, durable
        self.status = (0.0, "")
        self.partials = deque[object](maxlen=1)  # the newest
        self.answered = False  # whether a partial result was handed on
        self.result: object = None
        self.error: Exception | None = None
        self.started = time.monotonic()
        self.progress = Progress(self._note_status, self.partials.append)
        self.thread = threading.Thread(target=self._work, daemon=True)
        # Held here, so that what the job refers to is released on the GUI thread.
        self._job = job

    def _note_status(self, fraction: float, stage: str) -> None:
        self.status = (fraction, stage)

    def _work(self) -> None:
        _give_way()
        try:
            self.result = self._job(self.progress)
        except Exception as error:
            self.error = error


class JobRunner(QObject):
    """Runs one job at a time. Every method and callback runs on the GUI thread."""

    busy_changed = Signal(bool)
    advanced = Signal(float, str, float)  # fraction done, stage, seconds since the start
    failed = Signal(str, str)  # message, and the field at fault or ""
    cancelled = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._run: _Run | None = None
        self._abandoned: list[_Run] = []
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return self._run is not None

    @property
    def writing(self) -> bool:
        """Whether a durable job is under way, beside which no other can start."""
        return self._run is not None and self._run.durable

    def start(
        self,
        job: Callable[[Progress], Result],
        on_result: Callable[[Result], object],
        on_partial: Callable[[Result], object] | None = None,
        *,
        durable: bool = False,
    ) -> None:
        """Run `job` in place of the current one, whose result then never arrives.

        `job` runs on a worker thread and must not touch Qt. A `durable` job writes stored data:
        it is never superseded, and if it gets past Cancel its result is still reported.
        """
        if self.writing:
            self.failed.emit("A change is still being written. Try again when it is done.", "")
            return
        self._abandon()
        self._run = _Run(job, on_result, on_partial, durable)
        self._run.thread.start()
        self._timer.start()
        self.busy_changed.emit(True)

    def cancel(self) -> None:
        if self._run is None:
            return
        self._run.progress.cancel()
        if not self._run.durable:
            self._abandon()
            self.busy_changed.emit(False)
            self.cancelled.emit()

    def shut_down(self) -> None:
        """Cancel, and wait only for a write, which must end whole."""
        self.cancel()
        while self._run is not None:  # the end of one write can start the next
            self._run.thread.join()
            self._poll()
            self.cancel()

    def _abandon(self) -> None:
        if self._run is not None:
            self._run.progress.cancel()
            self._abandoned.append(self._run)
            self._run = None

    def _poll(self) -> None:
        self._abandoned = [run for run in self._abandoned if run.thread.is_alive()]
        run = self._run
        if run is None:
            if not self._abandoned:
                self._timer.stop()
        elif not run.thread.is_alive():
            self._finish(run)
        else:
            self.advanced.emit(*run.status, time.monotonic() - run.started)
            # Drawing holds the interpreter, so showing every result would slow the job down.
            if run.partials and run.on_partial and (turns.rested() or not run.answered):
                run.answered = True
                run.on_partial(run.partials.pop())

    def _finish(self, run: _Run) -> None:
        self._run = None
        self.busy_changed.emit(False)
        if run.error is None:
            run.on_result(run.result)
        elif isinstance(run.error, Cancelled):
            self.cancelled.emit()
        else:
            field = run.error.field if isinstance(run.error, InputError) else None
            self.failed.emit(explain(run.error) or log_fault(run.error), field or "")


class JobBar(QWidget):
    """A running job's stage, progress, time left and Cancel. Hidden while nothing runs.

    It appears only once a job has taken `patience` seconds.
    """

    def __init__(self, runner: JobRunner, patience: float = 0.0) -> None:
        super().__init__()
        self._patience = patience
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
        self.setVisible(busy and not self._patience)

    def _advance(self, fraction: float, stage: str, elapsed: float) -> None:
        if elapsed > self._patience:
            self.show()
        self._bar.setValue(round(fraction * _STEPS))
        self._stage.setText(f"{stage or 'Working'}…")
        self._time_left.setText(time_left(fraction, elapsed))


def time_left(fraction: float, elapsed: float) -> str:
    """The time that a job still needs, in words. Empty until enough is done to say."""
    if elapsed < 1 or fraction <= 0 or (fraction < 0.02 and elapsed < 5):
        return ""
    seconds = max(1.0, elapsed * (1 - fraction) / fraction)
    return f"{seconds:.0f} s left" if seconds < 100 else f"{seconds / 60:.0f} min left"
