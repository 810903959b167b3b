"""A dataset's faces as the parts of a document."""

from collections.abc import Iterable

from engine.data.dataset import Dataset
from engine.documents.document import FaceRow, FaceSheet, Photo


def face_of(data: Dataset, row: int, caption: str | None = None) -> Photo | None:
    """The face behind a row, or None without photos. The caption defaults to its file's name."""
    path = data.photo(row)
    if path is None:
        return None
    box = () if data.face_boxes is None else data.face_boxes[row].tolist()
    name = data.row_name(row).rpartition("/")[2]
    return Photo(path, name if caption is None else caption, tuple(round(one, 4) for one in box))


def face_sheets(
    title: str, rows: Iterable[tuple[str, Iterable[Photo | None]]], caption: str = ""
) -> tuple[FaceSheet, ...]:
    """A sheet of the captioned rows that have photos, or no sheet if none has."""
    made = (FaceRow(text, tuple(filter(None, photos))) for text, photos in rows)
    shown = tuple(row for row in made if row.photos)
    return (FaceSheet(title, shown, caption),) if shown else ()
