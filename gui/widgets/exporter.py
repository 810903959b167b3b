"""Writes exports on a worker thread, one after another, and says how each went."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.files import require_writable
from engine.core.progress import Progress
from gui.widgets.jobs import JobBar, JobRunner
from gui.widgets.text import label, show_text


class Exporter(QWidget):
    """The queue of a page's exports, with their progress and the outcome of the last."""

    def __init__(self) -> None:
        super().__init__()
        self.runner = JobRunner(self)
        self.done, self.problem = label(role="faint"), label(role="problem")
        self._waiting: deque[Callable[[Progress], str]] = deque()
        self._afterwards: Callable[[], object] | None = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 12, 0)
        for line in (self.done, self.problem):
            line.setContentsMargins(0, 0, 0, 8)
        for widget in (JobBar(self.runner), self.done, self.problem):
            layout.addWidget(widget)
        self.clear()
        self.runner.failed.connect(lambda message, _: self._end(problem=message))
        self.runner.cancelled.connect(self._end)

    def start(self, job: Callable[[Progress], object], *paths: Path) -> None:
        """Run a job that writes these files of one folder, once they are known to be writable."""
        names = ", ".join(path.name for path in paths)

        def write(progress: Progress) -> str:
            for path in paths:
                require_writable(path)
            job(progress.named(f"Writing {names}"))
            return f"Saved {paths[0].parent / names}"

        self.start_with_message(write)

    def start_with_message(self, job: Callable[[Progress], str]) -> None:
        """Run a job that checks its own destination, and returns what to tell the user."""
        self.clear()
        self._waiting.append(job)
        self._start_next()

    def when_done(self, action: Callable[[], object]) -> None:
        """Act once the exports under way have ended, unless one fails: that must be seen."""
        self._afterwards = action

    def clear(self) -> None:
        show_text(self.done, "")
        show_text(self.problem, "")

    def _start_next(self) -> None:
        if self._waiting and not self.runner.busy:
            self.runner.start(self._waiting.popleft(), self._end, durable=True)

    def _end(self, done: str = "", problem: str = "") -> None:
        show_text(self.done, done)
        if problem:
            show_text(self.problem, problem)
            self._afterwards = None
        self._start_next()
        if self._afterwards and not self.runner.busy:
            action, self._afterwards = self._afterwards, None
            action()
