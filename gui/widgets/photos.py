"""Pictures of source photos, read on the worker pool and kept in memory only."""

from collections import OrderedDict, deque
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPixmap, QTextLayout
from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from engine.core.arrays import Bytes
from engine.core.deferred import deferred
from engine.core.workers import run_all
from engine.documents.document import FaceRow, Photo
from engine.documents.palette import ORANGE
from gui.widgets.jobs import JobRunner
from gui.widgets.text import button, label, tooltip
from gui.widgets.theme import current_theme

_MAX_PIXELS_KEPT = 12_000_000
_MAX_WANTED = 256  # older wishes are for pictures that have scrolled out of view
_BATCH = 16
_read_thumbnail = deferred("engine.readers.photos.decoding:read_thumbnail")
_SIDE, _LARGE_SIDE, _GAP = 120, 480, 3
_Box = tuple[float, ...]
_Key = tuple[str, _Box]


class Thumbnails(QObject):
    """A cache of pictures `side` pixels large, which reads missing ones in the background."""

    arrived = Signal()

    def __init__(self, parent: QObject, side: int) -> None:
        super().__init__(parent)
        self._side = side
        self._pictures: OrderedDict[_Key, QPixmap | None] = OrderedDict()  # None if unreadable
        self._wanted: deque[_Key] = deque(maxlen=_MAX_WANTED)
        self._reading: list[_Key] = []
        self._runner = JobRunner(self)

    def get(self, path: str, box: _Box = ()) -> QPixmap | None:
        """The picture, or only the face in `box`.

        None if it is not at hand or still to be read: `arrived` then follows.
        """
        key = path, box
        if key in self._pictures:
            self._pictures.move_to_end(key)
        elif key not in self._wanted and key not in self._reading:
            self._wanted.append(key)
            self._read_next()
        return self._pictures.get(key)

    def paint(self, painter: QPainter, area: QRect, path: str, box: _Box = ()) -> QRectF | None:
        """Draw the picture in the middle of `area` and return its frame, or say that it is gone."""
        picture = self.get(path, box)
        if picture is None:
            if (path, box) in self._pictures:
                painter.setPen(QColor(current_theme().faint_ink))
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, "Photo not\nreadable")
            return None
        frame = QRectF(QPointF(), picture.deviceIndependentSize())
        frame.moveCenter(QRectF(area).center())
        painter.drawPixmap(frame, picture, picture.rect())
        return frame

    def _read_next(self) -> None:
        if self._runner.busy or not self._wanted:
            return
        # The newest first: those are the ones in view.
        keys = self._reading = [self._wanted.pop() for _ in range(min(_BATCH, len(self._wanted)))]
        # Twice the size, to be sharp on HiDPI screens.
        pixels = 2 * self._side
        self._runner.start(
            lambda progress: run_all(
                lambda key: _read_thumbnail(Path(key[0]), pixels, key[1]), keys, progress
            ),
            self._keep,
        )

    def _keep(self, pictures: list[Bytes | None]) -> None:
        for key, rgb in zip(self._reading, pictures, strict=True):
            self._pictures[key] = None
            if rgb is not None:
                height, width = rgb.shape[:2]
                image = QImage(rgb.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888)
                picture = self._pictures[key] = QPixmap.fromImage(image.copy())
                picture.setDevicePixelRatio(max(width, height) / self._side)
        self._reading = []
        while len(self._pictures) > _MAX_PIXELS_KEPT // (2 * self._side) ** 2:
            self._pictures.popitem(last=False)
        self.arrived.emit()
        self._read_next()


class PhotoView(QWidget):
    """A photo with the box of the face that was found in it, above its caption."""

    def __init__(self, photo: Photo, side: int = _SIDE) -> None:
        super().__init__()
        self._side = side
        self.thumbnails = Thumbnails(self, side)
        self.thumbnails.arrived.connect(self.update)
        self.setFixedSize(side, side + _GAP + 2 * self.fontMetrics().lineSpacing())
        self.show_photo(photo)

    def show_photo(self, photo: Photo) -> None:
        self.photo = photo
        self.setToolTip(tooltip(photo.caption))
        self.setAccessibleName(photo.caption)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._paint_caption()
        self._paint_picture()

    def _paint_caption(self) -> None:
        caption, metrics = " ".join(self.photo.caption.split()), self.fontMetrics()
        layout = QTextLayout(caption, self.font())
        layout.beginLayout()
        first = layout.createLine()
        first.setLineWidth(self._side)
        lines = caption[: first.textLength()].strip(), caption[first.textLength() :]
        layout.endLayout()
        text = "\n".join(
            metrics.elidedText(one, Qt.TextElideMode.ElideRight, self._side) for one in lines
        )
        with QPainter(self) as painter:
            painter.setPen(QColor(current_theme().faint_ink))
            below = self.rect().adjusted(0, self._side + _GAP, 0, 0)
            painter.drawText(below, Qt.AlignmentFlag.AlignHCenter, text)

    def _paint_picture(self) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            area = QRect(0, 0, self._side, self._side)
            frame = self.thumbnails.paint(painter, area, self.photo.path)
            if frame is not None and self.photo.box:
                painter.translate(frame.topLeft())
                painter.scale(frame.width(), frame.height())
                pen = QPen(QColor(current_theme().colour(ORANGE)), 2, Qt.PenStyle.SolidLine)
                pen.setCosmetic(True)
                painter.setPen(pen)
                painter.drawRect(QRectF(*self.photo.box))


class PhotoViewer(QDialog):
    """One photo of a row, large and whole. The arrow keys go through the rest of the row."""

    def __init__(self, opener: QWidget, row: FaceRow, place: int) -> None:
        # The window owns it: a result that arrives meanwhile may discard the opener.
        super().__init__(opener.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(row.caption or "Photo")
        self._photos, self._place = row.photos, place
        self.view = PhotoView(row.photos[place], _LARGE_SIDE)
        self._path, self._count = label(role="faint"), label(role="faint", wrap=False)
        buttons = QHBoxLayout()
        for text, step, key in (("Previous", -1, "Left"), ("Next", 1, "Right")):
            turning = button(text, partial(self._turn, step))
            turning.setShortcut(key)
            buttons.addWidget(turning)
            turning.setHidden(len(row.photos) == 1)
        closing = button("Close", self.reject)
        closing.setDefault(True)
        buttons.addWidget(self._count, 1)
        buttons.addWidget(closing)
        layout = QVBoxLayout(self)
        layout.addWidget(self.view, 0, Qt.AlignmentFlag.AlignHCenter)
        layout.addWidget(self._path)
        layout.addLayout(buttons)
        closing.setFocus()
        self._turn(0)

    def _turn(self, step: int) -> None:
        count = len(self._photos)
        self._place = (self._place + step) % count
        self.view.show_photo(self._photos[self._place])
        self._path.setText(self.view.photo.path)
        self._count.setText(f"{self._place + 1:,} of {count:,}" * (count > 1))
