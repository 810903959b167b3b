"""How a file will be read, for the user to check and correct before it opens."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from engine.core.deferred import deferred
from engine.data.dataset import Dataset
from engine.readers.photos.folders import joint_title
from engine.readers.preview import Preview, without_roles
from gui.inputs.file_options import FileOptions
from gui.inputs.role_table import RoleTable
from gui.widgets.job_bar import JobBar
from gui.widgets.jobs import JobRunner
from gui.widgets.text import button, label, show_text

_preview_source = deferred("engine.readers.previewing:preview_source")
_open_confirmed = deferred("engine.readers.previewing:open_confirmed")
_TYPING_PAUSE_MILLISECONDS = 250


class PreviewDialog(QDialog):
    """Once accepted, `dataset` is what was opened. An empty preview is filled in first."""

    def __init__(self, parent: QWidget, preview: Preview) -> None:
        super().__init__(parent)
        self.dataset: Dataset | None = None
        self._preview = preview
        self._pending = preview.source  # with the options that are about to be previewed
        self._outdated = False
        self.runner = JobRunner(self)
        self.options, self.table = FileOptions(preview.source), RoleTable()
        self.doubts, self.problem = label(role="warning"), label(role="problem")
        self.open_button = button("Open", self._open, role="primary")
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        self._lay_out()
        self.options.changed.connect(self._on_options_changed)
        self._pause.timeout.connect(self._refresh)
        self.runner.failed.connect(
            lambda message, _: self._take(Preview(self._pending, problem=message))
        )
        self.runner.busy_changed.connect(self._enable)
        self.finished.connect(self._stop)
        self._take(preview)
        if not (preview.columns or preview.problem):
            self._refresh()

    def _lay_out(self) -> None:
        self.setWindowTitle(f"Open {joint_title(self._preview.source.paths)}")
        self.resize(960, 560)
        self.options.setFixedWidth(260)
        right = QVBoxLayout()
        right.addWidget(self.doubts)
        right.addWidget(self.table, 1)
        middle = QHBoxLayout()
        middle.setSpacing(16)
        middle.addWidget(self.options)
        middle.addLayout(right, 1)
        bottom = QHBoxLayout()
        bottom.addWidget(JobBar(self.runner), 3)
        bottom.addStretch(1)
        bottom.addWidget(button("Cancel", self.reject))
        bottom.addWidget(self.open_button)
        layout = QVBoxLayout(self)
        layout.addLayout(middle, 1)
        layout.addWidget(self.problem)
        layout.addLayout(bottom)
        self.open_button.setDefault(True)
        self.table.view.setFocus()

    def _take(self, result: Dataset | Preview) -> None:
        if isinstance(result, Dataset):
            self.dataset = result
            self.accept()
            return
        self._preview, self._outdated = result, False
        self.table.show_columns(result.columns)
        advice = ["Check the roles below, and correct them before you open it."]
        show_text(self.doubts, " ".join([*result.doubts, *advice]) if result.doubts else "")
        show_text(self.problem, result.problem)
        self._enable()

    def _on_options_changed(self, labels_only: bool) -> None:
        source = self._pending if self._outdated else self._preview.with_roles(self.table.roles)
        self._pending = self.options.applied_to(without_roles(source, labels_only=labels_only))
        self._outdated = True
        self.runner.cancel()
        self._pause.start()
        self._enable()

    def _refresh(self) -> None:
        self.runner.start(partial(_preview_source, self._pending), self._take)

    def _open(self) -> None:
        if self._outdated:  # its preview was cancelled
            self._refresh()
        else:
            self._pending = self._preview.with_roles(self.table.roles)
            self.runner.start(partial(_open_confirmed, self._pending), self._take)

    def _enable(self) -> None:
        waiting = self.runner.busy or self._pause.isActive()
        self.open_button.setEnabled(not waiting)
        self.table.setEnabled(not (waiting or self._outdated))

    def _stop(self) -> None:
        self._pause.stop()
        self.runner.cancel()
