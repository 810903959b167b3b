"""The row of headline figures, led by any photos."""

from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from engine.documents.document import Headline, Photo
from gui.pages.section_view import discard
from gui.widgets.photo_view import PhotoView
from gui.widgets.text import label

_MAX_ABREAST = 4
_MAX_LINE_LENGTH = 24  # characters


class HeadlinesView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[tuple[Headline, ...], tuple[Photo, ...]] = ((), ())
        self._parts: list[QWidget] = []
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)

    def show_headlines(self, headlines: tuple[Headline, ...], photos: tuple[Photo, ...]) -> None:
        if (headlines, photos) != self._shown:
            self._shown = (headlines, photos)
            discard(self._parts)
            self._parts = [*map(PhotoView, photos), _tiles(headlines)]
            for part in self._parts:
                self._layout.addWidget(part)
                part.show()
        self.setVisible(bool(headlines or photos))


def _tiles(headlines: tuple[Headline, ...]) -> QWidget:
    tiles = QWidget()
    grid = QGridLayout(tiles)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setSpacing(8)
    rows = -(-len(headlines) // _MAX_ABREAST)
    for place, headline in enumerate(headlines):
        row, column = divmod(place, -(-len(headlines) // rows))
        grid.addWidget(_tile(headline), row, column)
        grid.setColumnStretch(column, 1)
    return tiles


def _tile(headline: Headline) -> QFrame:
    tile = QFrame()
    tile.setAccessibleName(f"{headline.label}: {headline.value}")
    tile.setProperty("role", "card")
    layout = QVBoxLayout(tile)
    layout.setContentsMargins(12, 7, 12, 7)
    layout.setSpacing(1)
    layout.addWidget(label(headline.label, "faint"))
    layout.addWidget(label(_breaking_at_commas(headline.value), headline.tone))
    if headline.detail:
        layout.addWidget(label(headline.detail, "faint"))
    layout.addStretch()
    return tile


def _breaking_at_commas(text: str) -> str:
    """So that "at least 57 seen, at most 1.4 × 10¹⁰" wraps between its halves."""
    first, comma, second = text.partition(", ")
    return f"{first},\n{second}" if comma and len(text) > _MAX_LINE_LENGTH else text
