"""A table whose cells are still text, and how they become numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Protocol

import numpy as np

from engine.core.arrays import Doubles, Integers, Mask, Rows
from engine.core.errors import InputError
from engine.core.frames import pl
from engine.core.workers import blocks
from engine.data.source import DELIMITERS
from engine.data.texts import MISSING, NUMBER, THOUSANDS, is_number

_SAMPLE_ROWS = 200
_BATCH_CELLS = 1 << 21
_COLUMNS_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows × columns of text in one series, since a call on that costs less than one per column."""

    texts: pl.Series
    places: Integers  # rows × columns: where each cell is in `texts`

    @classmethod
    def of(cls, columns: Sequence[pl.Series]) -> Cells:
        texts = pl.concat(columns)
        return cls(texts, np.arange(len(texts)).reshape(len(columns), -1).T)

    @classmethod
    def stacked(cls, parts: Sequence[Cells]) -> Cells:
        """The rows of each part in turn."""
        starts = accumulate((len(part.texts) for part in parts), initial=0)
        places = [part.places + start for part, start in zip(parts, starts, strict=False)]
        return cls(pl.concat([part.texts for part in parts]), np.concatenate(places))

    def columns(self) -> list[pl.Series]:
        height, width = self.places.shape
        texts = self.texts.rechunk().gather(self.places.T.ravel())
        return [texts.slice(at * height, height) for at in range(width)]


class CellFile(Protocol):
    """A file whose cells can be read again, `batch_rows` rows at a time."""

    left: set[str]  # the names of the columns that were left in it
    batch_rows: int

    def cut(self, lines: Integers, columns: Sequence[int]) -> Cells:
        """Some cells of the rows that start on `lines`, which ascend."""


@dataclass(frozen=True, eq=False)
class TextTable:
    """The rows of a file that are not blank. Cells are stripped, and null where blank or absent.

    As text, embeddings take five to ten times their size. So columns may stay in the `file`, from
    which whatever is asked for is read again. Ask such a table for its numbers in `batches`.
    """

    name: str  # of the file, for messages
    held: pl.DataFrame  # a column that stays in the file is Null, and is named by its place there
    lines: Integers  # where each row starts in the file, from 1
    delimiter: str | None = None  # a key of `DELIMITERS`; None for a workbook
    header: tuple[str, ...] | None = None  # one name per column, "" where it has none
    notes: tuple[str, ...] = ()  # what was assumed or left out
    lengths: Integers | None = None  # the cells that each line of text has, blank ones too
    file: CellFile | None = None

    def __len__(self) -> int:
        return self.held.height

    @property
    def width(self) -> int:
        return self.held.width

    @cached_property
    def cells(self) -> pl.DataFrame:
        """All the text at once."""
        if self.file is None:
            return self.held
        columns = self.columns(range(self.width))
        return pl.DataFrame(dict(zip(self.held.columns, columns, strict=True)))

    @cached_property
    def unread(self) -> frozenset[int]:
        """The columns that stay in the file."""
        left = self.file.left if self.file else ()
        return frozenset(at for at, name in enumerate(self.held.columns) if name in left)

    @cached_property
    def _fetched(self) -> dict[int, pl.Series]:
        return {}

    def loaded(self) -> TextTable:
        """The same table with all its text in memory."""
        return replace(self, held=self.cells, file=None)

    def batches(self, count: int | None = None) -> list[slice]:
        """Slices of all rows, or of `count`, whose text takes little memory."""
        size = self.file.batch_rows if self.file else max(1, _BATCH_CELLS // self.width)
        return blocks(len(self) if count is None else count, size)

    def column(self, index: int) -> pl.Series:
        if index not in self.unread:
            return self.held.to_series(index)
        if index not in self._fetched:
            # Neighbours tend to be asked for next, and each fetch goes through the whole file.
            nearest = sorted(self.unread - {*self._fetched}, key=lambda at: abs(at - index))
            wanted = nearest[: max(_COLUMNS_AT_ONCE, len(self._fetched))]
            self._fetched.update(zip(wanted, self.columns(wanted), strict=True))
        return self._fetched[index]

    def columns(self, indices: Sequence[int]) -> list[pl.Series]:
        """Several columns at once. Unlike `column`, this keeps nothing that it reads."""
        if self.unread.isdisjoint(indices):
            return [self.held.to_series(at) for at in indices]
        if not len(self):
            return [pl.Series(dtype=pl.String) for _ in indices]
        return Cells.stacked([self.part(rows)._cut(indices) for rows in self.batches()]).columns()

    def pieces(self, column: int) -> Iterator[pl.Series]:
        """A column from top to bottom, without reading all of it from the file at once."""
        for rows in self.batches() if column in self.unread else [slice(None)]:
            yield from self.part(rows).columns([column])

    def first_filled(self, columns: Sequence[int], count: int) -> list[pl.Series]:
        """The first `count` cells of each column that are not blank, or all that it has."""
        found = {at: pl.Series(dtype=pl.String) for at in columns}
        start, end = 0, count
        while start < len(self) and (lacking := [at for at in found if len(found[at]) < count]):
            further = self.part(slice(start, end)).columns(lacking)
            for at, cells in zip(lacking, further, strict=True):
                found[at].append(cells.drop_nulls().head(count - len(found[at])))
            start, end = end, end + min(end, _BATCH_CELLS // len(lacking))
        return list(found.values())

    def filled_rows(self) -> Mask:
        """Which rows have a cell that is not blank."""
        filled = self.held.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        known: Mask = filled.to_numpy(writable=True)
        if self.unread and self.lengths is not None:
            unsure = np.flatnonzero(~known & (self.lengths > min(self.unread)))
            for rows in self.batches(len(unsure)):
                known[unsure[rows]] = self.part(unsure[rows]).loaded().filled_rows()
        return known

    def row(self, index: int) -> list[str]:
        """A row's cells up to the last that is filled, with "" for blanks."""
        stored = self.part(np.array([index])).cells.row(0) if self.file else self.held.row(index)
        cells = [cell or "" for cell in stored]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def row_widths(self) -> Integers:
        """The length of each `row`."""
        ends = [pl.nth(index).is_not_null() * (index + 1) for index in range(self.width)]
        return self.cells.select(pl.max_horizontal(ends)).to_series().to_numpy()

    def place(self, row: int) -> str:
        """How a message points to a row: "scores.csv, line 12"."""
        return f"{self.name}, {'line' if self.delimiter else 'row'} {self.lines[row]}"

    def part(self, rows: Rows) -> TextTable:
        lengths = None if self.lengths is None else self.lengths[rows]
        return replace(self, held=self.held[rows], lines=self.lines[rows], lengths=lengths)

    def noting(self, note: str) -> TextTable:
        return replace(self, notes=(*self.notes, note))

    def unused_delimiter(self) -> str | None:
        """The key in `DELIMITERS` of one that most rows still hold, if they were not cut."""
        if self.delimiter is None or self.width > 1:
            return None
        rows = self.first_filled([0], _SAMPLE_ROWS)[0].to_list()
        for key, mark in DELIMITERS.items():
            # One space may be part of a name, and one comma part of a number.
            cut = [row.split(mark) for row in rows if not is_number(row)]
            held = sum(
                len(cells) > 1 and (key != "space" or any(map(is_number, cells[1:])))
                for cells in cut
            )
            if key != self.delimiter and 2 * held > len(rows):
                return key
        return None

    def numbers(self, column: int) -> Doubles:
        """A column as numbers, NaN where missing. Other text is an `InputError` with its line."""
        return self.matrix([column])[:, 0]

    def matrix(self, columns: Sequence[int]) -> Doubles:
        """`numbers` for several columns, which must agree on their decimal mark."""
        cells = self._cut(columns)
        decimal_commas = self.delimiter == "semicolon"
        numbers, wrong = parse_numbers(cells.texts, commas_are_decimal=decimal_commas)
        if len(wrong):
            row, column = np.argwhere(np.isin(cells.places, wrong))[0].tolist()
            text = cells.texts[int(cells.places[row, column])]
            raise self._not_a_number(row, columns[column], text)
        return numbers[cells.places]

    def refuse_long_rows(self) -> None:
        """A stray delimiter shifts a row's cells into a column that the other rows lack."""
        if self.lengths is None:
            return
        usual = int(np.bincount(self.lengths).argmax())
        if self.header is not None and not self.header[-1]:
            usual = max(place for place, name in enumerate(("-", *self.header)) if name)
        elif self.header is not None or usual >= self.width:
            return
        row = int(self.column(self.width - 1).is_not_null().to_numpy().argmax())
        others = "the header names" if self.header else "the other rows have"
        raise InputError(
            f"{self.place(row)} has {self.lengths[row]:,} cells where {others} {usual:,}. "
            f"Look for a missing name, or a {self.delimiter} inside a cell, which then needs "
            "quotation marks around it."
        )

    def refuse_short_rows(self, columns: Sequence[int]) -> None:
        """A row that lacks a cell has all its later cells in the wrong columns."""
        if self.lengths is None:
            return
        for row in np.flatnonzero(self.lengths < self.width).tolist():
            cells = self.cells.row(row)
            if any(cells[index] for index in columns):
                raise InputError(
                    f"{self.place(row)} has {self.lengths[row]:,} cells where the other rows "
                    f"have {self.width:,}. The file may be cut short. Complete or remove the row."
                )

    def _cut(self, columns: Sequence[int]) -> Cells:
        if self.file is None or self.unread.isdisjoint(columns):
            return Cells.of(self.columns(columns))
        names = self.held.columns
        return self.file.cut(self.lines, [int(names[at]) for at in columns])

    def _not_a_number(self, row: int, column: int, text: str) -> InputError:
        title = f"“{self.header[column]}”" if self.header and self.header[column] else column + 1
        complaint = (
            "has a comma that may be a decimal mark or may separate thousands. Write all numbers "
            "with a decimal point and no thousands separator"
            if NUMBER.fullmatch(text)
            else "is not a number. Correct it, or remove the row"
        )
        return InputError(f"{self.place(row)}, column {title}: “{text[:40]}” {complaint}.")


def stripped(cells: pl.DataFrame) -> pl.DataFrame:
    """Without spaces around the cells, and null where nothing else is left."""
    return cells.select(pl.all().str.strip_chars()).select(pl.when(pl.all() != "").then(pl.all()))


def parse_numbers(
    texts: pl.Series, *, commas_are_decimal: bool = False
) -> tuple[Doubles, Integers]:
    """The numbers, NaN where there is none, and the places of texts that are not `MISSING` either.

    Commas are decimal marks if no text has a point, unless all of them could separate thousands.
    """
    values = texts.cast(pl.Float64, strict=False)
    if values.null_count() == texts.null_count():
        return values.to_numpy(writable=True), np.empty(0, int)
    if (texts.str.len_bytes() != texts.str.len_chars()).any():
        texts = texts.str.normalize("NFKC").str.replace_all("−", "-", literal=True)
    if not commas_are_decimal:
        with_comma = texts.filter(texts.str.contains(",", literal=True))
        commas_are_decimal = not with_comma.str.contains(THOUSANDS).all()
    if commas_are_decimal and not texts.str.contains(r"^[-+]?\d*\.\d").any():
        texts = texts.str.replace(",", ".", literal=True)
    values = texts.cast(pl.Float64, strict=False)
    failed = (values.is_null() & texts.is_not_null()).arg_true()
    wrong = failed.filter(~texts.gather(failed).str.to_lowercase().is_in(MISSING))
    return values.to_numpy(writable=True), wrong.to_numpy()
