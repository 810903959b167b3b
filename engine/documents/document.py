"""What a result shows, as plain data.

The window, the terminal, reports and studies all work from a `Document`, so a result is worded
once. All text in it is plain: whoever renders it does the escaping.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from engine.core.wording import magnitude, percent
from engine.documents.charts import Chart

Cell: TypeAlias = str | int | float | None
Format: TypeAlias = Literal["text", "count", "number", "percent", "log10", "photo"]


class Headline(Struct, frozen=True):
    """One of the few figures that answer the question, shown before all else."""

    label: str
    value: str
    detail: str = ""
    tone: Literal["plain", "good", "bad"] = "plain"

    def __str__(self) -> str:
        return f"{self.label}: {self.value}" + (f" ({self.detail})" if self.detail else "")


class Note(Struct, frozen=True):
    """A remark on a result, or a warning about it."""

    text: str
    warning: bool = False


class Photo(Struct, frozen=True):
    """A picture that the window reads from its source file; it is never stored."""

    path: str
    caption: str = ""
    box: tuple[float, ...] = ()  # left, top, width and height, as shares of the picture


class FaceRow(Struct, frozen=True):
    """Faces that belong together, such as a pair or a person's. Each is cropped to its box."""

    caption: str
    photos: tuple[Photo, ...]


class FaceSheet(Struct, frozen=True):
    """Rows of faces under a title."""

    title: str
    rows: tuple[FaceRow, ...]
    caption: str = ""


class Column(Struct, frozen=True):
    """One column of a table. Cells stay numbers, so that they sort and export exactly.

    `format` says how they read: "percent" cells are fractions, "log10" cells are logarithms, and
    "photo" cells are paths, which only the window and a report with faces show.
    """

    title: str
    cells: list[Cell]
    format: Format = "text"
    digits: int = 4  # decimals of a "number"
    missing: str = "–"  # stands for None
    help: str = ""
    best: float | None = None  # the cells that read as this number are bold

    def with_best(self, choose: Callable[[list[float]], float] = min) -> Column:
        """The column with its lowest number marked, or with `max` its highest, if it has two."""
        numbers = [float(one) for one in self.cells if isinstance(one, int | float) and one == one]
        return replace(self, best=choose(numbers) if len(numbers) > 1 else None)

    def is_best(self, cell: Cell) -> bool:
        """Whether the cell is bold. Cells that read alike tie, as no reader can tell them apart."""
        return self.best is not None and cell_text(self, cell) == cell_text(self, self.best)


class Table(Struct, frozen=True):
    """Columns of equal length under a title."""

    title: str
    columns: tuple[Column, ...]
    caption: str = ""

    @property
    def row_count(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0

    @property
    def text_columns(self) -> list[Column]:
        """All columns but those of photos."""
        return [column for column in self.columns if column.format != "photo"]

    def for_print(self, max_rows: int, remedy: str, photos: bool = False) -> Table:
        """The first rows. If any are cut, the caption says so and adds `remedy`."""
        kept = (one for one in self.columns if one.format != "photo" or (photos and any(one.cells)))
        columns = tuple(replace(one, cells=one.cells[:max_rows]) for one in kept)
        cut = f"The first {max_rows:,} of {self.row_count:,} rows; {remedy}"
        caption = f"{self.caption} {cut}".strip() if self.row_count > max_rows else self.caption
        return Table(self.title, columns, caption)


class Section(Struct, frozen=True):
    """One tab of the window's results, and one chapter of a report."""

    title: str
    charts: tuple[Chart, ...] = ()
    tables: tuple[Table, ...] = ()
    notes: tuple[Note, ...] = ()
    faces: tuple[FaceSheet, ...] = ()

    @property
    def chart_rows(self) -> list[list[Chart]]:
        """The charts two abreast, except that a wide one has a row to itself."""
        rows: list[list[Chart]] = []
        for chart in self.charts:
            if rows and len(rows[-1]) == 1 and not (chart.wide or rows[-1][0].wide):
                rows[-1].append(chart)
            else:
                rows.append([chart])
        return rows


class Document(Struct, frozen=True):
    """A whole result: headlines and notes, then sections, and for reports method and citations."""

    title: str
    headlines: tuple[Headline, ...] = ()
    notes: tuple[Note, ...] = ()
    sections: tuple[Section, ...] = ()
    photos: tuple[Photo, ...] = ()  # beside the headlines
    method: tuple[str, ...] = ()  # paragraphs
    citations: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()  # sentences on what was guessed in reading the inputs
    findings: tuple[str, ...] = ()  # sentences that open a report; else the headlines are worded

    @property
    def all_notes(self) -> tuple[Note, ...]:
        """The notes, and one line of the assumptions that they do not state already."""
        stated = {note.text for note in self.notes}
        line = " ".join(text for text in self.assumptions if text not in stated)
        return (*self.notes, Note(f"Assumed in reading: {line}")) if line else self.notes

    def for_print(self, max_rows: int, remedy: str) -> Document:
        """The document with long tables cut short, and nothing that shows a face or a template."""
        sections = (
            replace(
                one,
                charts=tuple(chart for chart in one.charts if not chart.private),
                tables=tuple(table.for_print(max_rows, remedy) for table in one.tables),
                faces=(),
            )
            for one in self.sections
        )
        return replace(self, sections=tuple(sections))


def cell_text(column: Column, cell: Cell) -> str:
    """A cell as people read it, in its column's format."""
    if isinstance(cell, str):
        return cell
    if cell is None or math.isnan(cell):
        return column.missing
    if math.isinf(cell):
        return "∞" if cell > 0 else "0" if column.format == "log10" else "−∞"
    match column.format:
        case "count":
            return f"{cell:,.0f}"
        case "number":
            notation = "f" if abs(cell) < 1e15 else "e"
            return f"{cell:z.{column.digits}{notation}}".replace("-", "−")
        case "percent":
            return percent(cell).replace("-", "−")
        case "log10":
            return magnitude(cell)
        case _:
            return str(cell)


def text_table(title: str, heads: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> Table:
    """A table of text columns, given row by row."""
    columns: list[list[Cell]] = [[row[place] for row in rows] for place in range(len(heads))]
    return Table(title, tuple(map(Column, heads, columns)))
