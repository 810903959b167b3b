"""Reading folders of photos one after another, with nobody at the window."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from engine.core.deferred import deferred
from engine.core.progress import Progress
from engine.core.wording import counted
from engine.data.dataset import Dataset
from engine.data.source import Source
from engine.readers.files import joint_title
from engine.readers.preview import Preview
from gui.widgets.jobs import JobRunner

_open_or_preview = deferred("engine.readers.previewing:open_or_preview")


@dataclass
class _Order:
    """Folders that were chosen together, and whom to tell when the last is done."""

    waiting: deque[Source]
    then: Callable[[list[Dataset]], object]
    read: list[Dataset] = field(default_factory=list)


class FolderQueue(QObject):
    """Reads folders whose questions are answered. It keeps what goes wrong until all are done."""

    read = Signal(object)  # a dataset, as soon as it is ready
    emptied = Signal(object, object)  # the messages of failures, and the previews to confirm

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._orders: deque[_Order] = deque()
        self._problems: list[str] = []
        self._previews: list[Preview] = []
        self._title = ""
        self._left = 0  # folders after the one that is being read
        self.runner = JobRunner(self)  # the window shows its progress in the status bar
        self.runner.failed.connect(self._note_failure)
        self.runner.cancelled.connect(self._drop_the_rest)

    def add(self, folders: Sequence[Source], then: Callable[[list[Dataset]], object]) -> None:
        """Queue folders. `then` gets those that were read, also if the rest was cancelled."""
        self._orders.append(_Order(deque(folders), then))
        self._left += len(folders)
        if not self.runner.busy:
            self._go_on()

    def _go_on(self) -> None:
        while self._orders and not self._orders[0].waiting:
            order = self._orders.popleft()
            order.then(order.read)
        if self._orders:
            source = self._orders[0].waiting.popleft()
            self._title, self._left = joint_title(source.paths), self._left - 1
            self.runner.start(partial(self._read, source, self._title), self._take)
        else:
            outcome, self._problems, self._previews = (self._problems, self._previews), [], []
            self.emptied.emit(*outcome)

    def _read(self, source: Source, title: str, progress: Progress) -> Dataset | Preview:
        def report(fraction: float, stage: str) -> None:
            more = f" ({counted(self._left, 'more folder')} waiting)" if self._left else ""
            progress.on_report(fraction, f"{title}{more}: {stage}")

        result: Dataset | Preview = _open_or_preview(source, replace(progress, on_report=report))
        return result

    def _take(self, result: Dataset | Preview) -> None:
        if isinstance(result, Preview):
            self._previews.append(result)
        else:
            self._orders[0].read.append(result)
            self.read.emit(result)
        self._go_on()

    def _note_failure(self, message: str) -> None:
        self._problems.append(f"{self._title} was not read. {message}")
        self._go_on()

    def _drop_the_rest(self) -> None:
        for order in self._orders:
            order.waiting.clear()
        self._left = 0
        self._go_on()
