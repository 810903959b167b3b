"""Captioned rows of cropped faces, of which only those in view are read and painted."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from PySide6.QtCore import QEvent, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QSizePolicy, QToolTip

from engine.documents.document import FaceRow, FaceSheet
from gui.widgets.card import Card
from gui.widgets.photos import PhotoViewer, Thumbnails
from gui.widgets.text import tooltip
from gui.widgets.theme import current_theme

_SIDE, _GAP, _ROW_GAP = 88, 4, 18
_MAX_HEIGHT = 380
_AROUND = 340  # of the window's height; in a tall one, the faces get the rest
_CARD_WIDTH, _UNLIMITED = 560, 100_000
_CAPTION_WIDTH = 2 * (_SIDE + _GAP)  # that a caption may claim for each face
_Face = tuple[int, int]  # a row, and a place in it


class FacesView(QAbstractScrollArea):
    """Rows of faces. Short rows stand side by side and long ones wrap.

    The arrow keys move from face to face, and a click or Enter opens one large.
    """

    def __init__(self) -> None:
        super().__init__()
        self.rows: tuple[FaceRow, ...] = ()
        self.current: _Face = (0, 0)
        self.thumbnails = Thumbnails(self, _SIDE)
        self._widths: list[int] = []  # of each row with its caption, were it not to wrap
        self._frames: list[QRect] = []  # of each row with its caption, before scrolling
        self.thumbnails.arrived.connect(self.viewport().update)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(_SIDE // 3)
        self.viewport().setMouseTracking(True)

    def show_rows(self, rows: tuple[FaceRow, ...]) -> None:
        if rows != self.rows:
            self.rows, self.current = rows, (0, 0)
            self._widths = [*map(self._width_of, rows)]
            self.verticalScrollBar().setValue(0)
            self._lay_out()

    @property
    def full_width(self) -> int:
        """The width at which all rows stand side by side."""
        bar = self.verticalScrollBar().sizeHint().width()
        return sum(self._widths) + len(self._widths) * _ROW_GAP + self._cell.width() + bar

    def face_rect(self, face: _Face) -> QRect:
        """Where a face lies in the viewport, above its own caption."""
        frame, cell = self._frames[face[0]], self._cell
        line, column = divmod(face[1], frame.width() // cell.width())
        top = frame.top() + self._text_height + line * cell.height() - self._scrolled
        return QRect(frame.left() + column * cell.width(), top, _SIDE, _SIDE)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.FontChange):
            self._lay_out()
        if isinstance(event, QHelpEvent):
            face = self._face_at(event.pos())
            QToolTip.showText(event.globalPos(), tooltip(self._describe(face)) if face else "")
            return True
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            for row in self._rows_within(event.rect()):
                above = self._frames[row].translated(0, -self._scrolled)
                self._paint_text(painter, above, self.rows[row].caption, current_theme().ink)
            # Backwards, since the pictures asked for last are read first.
            for face in reversed([*self._faces_within(event.rect())]):
                self._paint_face(painter, face)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        over = self._face_at(event.position().toPoint())
        shape = Qt.CursorShape.PointingHandCursor if over else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(shape)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        face = self._face_at(event.position().toPoint())
        if face and event.button() == Qt.MouseButton.LeftButton:
            self._move_to(face)
            self._open()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        match event.key() if self.rows and plain else None:
            case Qt.Key.Key_Return | Qt.Key.Key_Enter | Qt.Key.Key_Space:
                self._open()
            case Qt.Key.Key_Left | Qt.Key.Key_Right as key:
                self._move_to(self._beside(1 if key == Qt.Key.Key_Right else -1))
            case Qt.Key.Key_Up | Qt.Key.Key_Down as key:
                self._move_to(self._on_next_line(1 if key == Qt.Key.Key_Down else -1))
            case Qt.Key.Key_Home:
                self._move_to((0, 0))
            case Qt.Key.Key_End:
                self._move_to((len(self.rows) - 1, len(self.rows[-1].photos) - 1))
            case _:
                super().keyPressEvent(event)

    @property
    def _text_height(self) -> int:
        return self.fontMetrics().height() + 2

    @property
    def _cell(self) -> QSize:
        return QSize(_SIDE + _GAP, _SIDE + self._text_height + _GAP)

    @property
    def _scrolled(self) -> int:
        return self.verticalScrollBar().value()

    def _width_of(self, row: FaceRow) -> int:
        caption, faces = self.fontMetrics().horizontalAdvance(row.caption) + 2, len(row.photos)
        return max(faces * self._cell.width(), min(caption, faces * _CAPTION_WIDTH))

    def _lay_out(self) -> None:
        # Room for the scroll bar is always left, or showing it would change the layout.
        room = self.width() - self.verticalScrollBar().sizeHint().width()
        cell, text_height = self._cell, self._text_height
        abreast = max(1, room // cell.width())
        self._frames, left, top, bottom = [], 0, 0, 0
        for row, wanted in zip(self.rows, self._widths, strict=True):
            width = min(wanted, abreast * cell.width())
            if left and left + width > room:
                left, top = 0, bottom + _GAP
            height = text_height + -(-len(row.photos) // abreast) * cell.height()
            self._frames.append(QRect(left, top, width, height))
            left, bottom = left + width + _ROW_GAP, max(bottom, top + height)
        shown = min(bottom, max(_MAX_HEIGHT, self.window().height() - _AROUND))
        self.setFixedHeight(shown)
        self.verticalScrollBar().setRange(0, bottom - shown)
        self.verticalScrollBar().setPageStep(shown)
        self.viewport().update()

    def _rows_within(self, area: QRect) -> range:
        """Rows side by side are equally high, so their tops and bottoms are both in order."""
        top, bottom = area.top() + self._scrolled, area.bottom() + self._scrolled
        first = bisect_left(self._frames, top, key=QRect.bottom)
        return range(first, bisect_right(self._frames, bottom, key=QRect.top))

    def _faces_within(self, area: QRect) -> Iterator[_Face]:
        cell = self._cell
        for row in self._rows_within(area):
            abreast, top = self._frames[row].width() // cell.width(), self.face_rect((row, 0)).top()
            first, last = ((edge - top) // cell.height() for edge in (area.top(), area.bottom()))
            stop = min((last + 1) * abreast, len(self.rows[row].photos))
            yield from ((row, place) for place in range(max(0, first) * abreast, stop))

    def _face_at(self, point: QPoint) -> _Face | None:
        near = self._faces_within(QRect(point, point))
        return next((face for face in near if self.face_rect(face).contains(point)), None)

    def _beside(self, step: int) -> _Face:
        row, place = self.current
        if 0 <= place + step < len(self.rows[row].photos):
            return row, place + step
        if not 0 <= row + step < len(self.rows):
            return self.current
        return row + step, 0 if step > 0 else len(self.rows[row + step].photos) - 1

    def _on_next_line(self, step: int) -> _Face:
        here = self.face_rect(self.current)
        near = self._faces_within(here.translated(0, step * self._cell.height()))
        offsets = {face: self.face_rect(face).topLeft() - here.topLeft() for face in near}
        beyond = [face for face, offset in offsets.items() if offset.y() * step > 0]
        return min(beyond, key=lambda face: offsets[face].manhattanLength(), default=self.current)

    def _move_to(self, face: _Face) -> None:
        self.current, margin = face, self._text_height
        area = self.face_rect(face).adjusted(0, -margin, 0, margin)
        hidden = min(0, area.top()) or max(0, area.bottom() - self.viewport().height())
        self.verticalScrollBar().setValue(self._scrolled + hidden)
        self.setAccessibleDescription(self._describe(face))
        self.viewport().update()

    def _describe(self, face: _Face) -> str:
        row = self.rows[face[0]]
        photo = row.photos[face[1]]
        return "\n".join(filter(None, (row.caption, photo.caption, photo.path)))

    def _open(self) -> None:
        PhotoViewer(self, self.rows[self.current[0]], self.current[1]).open()

    def _paint_face(self, painter: QPainter, face: _Face) -> None:
        photo, area, theme = (
            self.rows[face[0]].photos[face[1]],
            self.face_rect(face),
            current_theme(),
        )
        painter.fillRect(area, QColor(theme.window))
        self.thumbnails.paint(painter, area, photo.path, photo.box)
        self._paint_text(painter, area.translated(0, _SIDE), photo.caption, theme.faint_ink)
        if face == self.current and self.hasFocus():
            painter.setPen(QPen(QColor(theme.accent), 3))
            painter.drawRect(area.adjusted(1, 1, -2, -2))

    def _paint_text(self, painter: QPainter, area: QRect, text: str, colour: str) -> None:
        # Names mostly differ at their ends.
        middle = Qt.TextElideMode.ElideMiddle
        line = self.fontMetrics().elidedText(" ".join(text.split()), middle, area.width())
        painter.setPen(QColor(colour))
        painter.drawText(area, Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop, line)


class FacesCard(Card):
    """A `FacesView` in a card, which is no wider than its faces need."""

    def __init__(self) -> None:
        self.view = FacesView()
        super().__init__(self.view)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def show_sheet(self, sheet: FaceSheet) -> None:
        self.set_texts(sheet.title, sheet.caption)
        self.view.setAccessibleName(sheet.title)
        self.view.show_rows(sheet.rows)
        self.setMaximumWidth(min(max(_CARD_WIDTH, self.view.full_width), _UNLIMITED))
