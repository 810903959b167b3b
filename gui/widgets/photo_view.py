"""A photo with the box of the face that was found in it, above its caption."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QTextLayout
from PySide6.QtWidgets import QWidget

from engine.documents.document import Photo
from gui.widgets.text import tooltip
from gui.widgets.theme import current_theme
from gui.widgets.thumbnails import Thumbnails

_SIDE, _GAP = 120, 3


class PhotoView(QWidget):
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
                pen = QPen(QColor(current_theme().colour("positive")), 2, Qt.PenStyle.SolidLine)
                pen.setCosmetic(True)
                painter.setPen(pen)
                painter.drawRect(QRectF(*self.photo.box))
