"""A photo with the box of the face that was found in it."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from engine.reporting.document import Photo
from gui.theme import current_theme
from gui.widgets.text import tooltip
from gui.widgets.thumbnails import Thumbnails

_SIDE = 120


class PhotoView(QWidget):
    def __init__(self, photo: Photo) -> None:
        super().__init__(toolTip=tooltip(photo.caption), accessibleName=photo.caption)
        self.photo = photo
        self.thumbnails = Thumbnails(self, _SIDE)
        self.thumbnails.arrived.connect(self.update)
        self.setFixedSize(_SIDE, _SIDE)

    def paintEvent(self, event: QPaintEvent) -> None:
        picture = self.thumbnails.get(self.photo.path)
        if picture is None:
            return
        frame = QRectF(self.rect().topLeft(), picture.deviceIndependentSize())
        frame.moveCenter(QRectF(self.rect()).center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(frame.topLeft(), picture)
            if self.photo.box:
                painter.translate(frame.topLeft())
                painter.scale(frame.width(), frame.height())
                pen = QPen(QColor(current_theme().colour("positive")), 2, Qt.PenStyle.SolidLine)
                pen.setCosmetic(True)
                painter.setPen(pen)
                painter.drawRect(QRectF(*self.photo.box))
