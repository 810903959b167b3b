"""Small pictures of source photos, read on the worker pool and kept in memory only."""

from collections import OrderedDict
from pathlib import Path

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPixmap, QTextLayout
from PySide6.QtWidgets import QWidget

from engine.core.arrays import Bytes
from engine.core.deferred import deferred
from engine.core.workers import run_all
from engine.documents.document import Photo
from engine.documents.palette import ORANGE
from gui.widgets.jobs import JobRunner
from gui.widgets.text import tooltip
from gui.widgets.theme import current_theme

_MAX_KEPT = 500
_BATCH = 16
_read_thumbnail = deferred("engine.readers.photos.decoding:read_thumbnail")
_SIDE, _GAP = 120, 3


class Thumbnails(QObject):
    """A cache of pictures `side` pixels large, which reads missing ones in the background."""

    arrived = Signal()

    def __init__(self, parent: QObject, side: int) -> None:
        super().__init__(parent)
        self._side = side
        self._pictures: OrderedDict[str, QPixmap | None] = OrderedDict()
        self._wanted: list[str] = []
        self._runner = JobRunner(self)

    def get(self, path: str) -> QPixmap | None:
        """The picture, or None if it is not at hand or still to be read: `arrived` then follows."""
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


class PhotoView(QWidget):
    """A photo with the box of the face that was found in it, above its caption."""

    def __init__(self, photo: Photo) -> None:
        super().__init__(toolTip=tooltip(photo.caption), accessibleName=photo.caption)
        self.photo = photo
        self.thumbnails = Thumbnails(self, _SIDE)
        self.thumbnails.arrived.connect(self.update)
        self.setFixedSize(_SIDE, _SIDE + _GAP + 2 * self.fontMetrics().lineSpacing())

    def paintEvent(self, event: QPaintEvent) -> None:
        self._paint_caption()
        self._paint_picture()

    def _paint_caption(self) -> None:
        caption, metrics = " ".join(self.photo.caption.split()), self.fontMetrics()
        layout = QTextLayout(caption, self.font())
        layout.beginLayout()
        first = layout.createLine()
        first.setLineWidth(_SIDE)
        lines = caption[: first.textLength()].strip(), caption[first.textLength() :]
        layout.endLayout()
        text = "\n".join(
            metrics.elidedText(one, Qt.TextElideMode.ElideRight, _SIDE) for one in lines
        )
        with QPainter(self) as painter:
            painter.setPen(QColor(current_theme().faint_ink))
            below = self.rect().adjusted(0, _SIDE + _GAP, 0, 0)
            painter.drawText(below, Qt.AlignmentFlag.AlignHCenter, text)

    def _paint_picture(self) -> None:
        picture = self.thumbnails.get(self.photo.path)
        if picture is None:
            return
        frame = QRectF(self.rect().topLeft(), picture.deviceIndependentSize())
        frame.moveCenter(QPointF(_SIDE / 2, _SIDE / 2))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(frame.topLeft(), picture)
            if self.photo.box:
                painter.translate(frame.topLeft())
                painter.scale(frame.width(), frame.height())
                pen = QPen(QColor(current_theme().colour(ORANGE)), 2, Qt.PenStyle.SolidLine)
                pen.setCosmetic(True)
                painter.setPen(pen)
                painter.drawRect(QRectF(*self.photo.box))
