"""Small pictures of source photos, read on the worker pool and kept in memory only."""

from collections import OrderedDict
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage, QPixmap

from engine.core.arrays import Bytes
from engine.core.deferred import deferred
from engine.core.workers import run_all
from gui.widgets.jobs import JobRunner

_MAX_KEPT = 500
_BATCH = 16
_read_thumbnail = deferred("engine.readers.photos.decoding:read_thumbnail")


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject, side: int) -> None:
        super().__init__(parent)
        self._side = side
        self._pictures: OrderedDict[str, QPixmap | None] = OrderedDict()
        self._wanted: list[str] = []
        self._runner = JobRunner(self)

    def get(self, path: str) -> QPixmap | None:
        """None if the file is not at hand, or is still to be read: `arrived` then follows."""
        if path not in self._pictures:
            self._pictures[path] = None
            self._wanted.append(path)
            self._read_next()
        return self._pictures.get(path)

    def _read_next(self) -> None:
        if self._runner.busy or not self._wanted:
            return
        # The newest first: those are the rows in view.
        paths, self._wanted = self._wanted[-_BATCH:], self._wanted[:-_BATCH]
        # Twice the size, to be sharp on HiDPI screens.
        pixels = 2 * self._side
        self._runner.start(
            lambda progress: run_all(
                lambda one: _read_thumbnail(Path(one), pixels), paths, progress
            ),
            lambda pictures: self._keep(paths, pictures),
        )

    def _keep(self, paths: list[str], pictures: list[Bytes | None]) -> None:
        for path, rgb in zip(paths, pictures, strict=True):
            if rgb is not None:
                height, width = rgb.shape[:2]
                image = QImage(rgb.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888)
                picture = self._pictures[path] = QPixmap.fromImage(image.copy())
                picture.setDevicePixelRatio(max(width, height) / self._side)
        while len(self._pictures) > _MAX_KEPT:
            self._pictures.popitem(last=False)
        self.arrived.emit()
        self._read_next()
