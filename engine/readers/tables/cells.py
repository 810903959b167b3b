"""A table whose cells are still text, and how they become numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from engine.core.arrays import Doubles, Integers, Rows
from engine.core.errors import InputError
from engine.data.source import DELIMITERS
from engine.data.texts import MISSING, NUMBER, THOUSANDS, is_number

_SAMPLE_ROWS = 200


@dataclass(frozen=True, eq=False)
class TextTable:
    """The rows of a file that are not blank. Cells are stripped, and null where blank or absent."""

    name: str  # of the file, for messages
    cells: pl.DataFrame
    lines: Integers  # where each row starts in the file, from 1
    delimiter: str | None = None  # a key of `DELIMITERS`; None for a workbook
    header: tuple[str, ...] | None = None  # one name per column, "" where it has none
    notes: tuple[str, ...] = ()  # what was assumed or left out
    lengths: Integers | None = None  # the cells that each line of text has, blank ones too

    def __len__(self) -> int:
        return self.cells.height

    @property
    def width(self) -> int:
        return self.cells.width

    def column(self, index: int) -> pl.Series:
        return self.cells.to_series(index)

    def row(self, index: int) -> list[str]:
        """A row's cells up to the last that is filled, with "" for blanks."""
        cells = [cell or "" for cell in self.cells.row(index)]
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
        return replace(self, cells=self.cells[rows], lines=self.lines[rows], lengths=lengths)

    def noting(self, note: str) -> TextTable:
        return replace(self, notes=(*self.notes, note))

    def unused_delimiter(self) -> str | None:
        """The key in `DELIMITERS` of one that most rows still hold, if they were not cut."""
        if self.delimiter is None or self.width > 1:
            return None
        rows = [self.row(at)[0] for at in range(min(len(self), _SAMPLE_ROWS))]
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
        cells = self.cells[:, list(columns)]
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count().row(0) != cells.null_count().row(0):
            texts = pl.concat(cells.get_columns(), rechunk=True)
            numbers, wrong = parse_numbers(texts, commas_are_decimal=self.delimiter == "semicolon")
            if len(wrong):
                first = int(wrong[np.argmin(wrong % len(self))])
                column, row = divmod(first, len(self))
                raise self._not_a_number(row, columns[column], texts[first])
            return numbers.reshape(len(columns), len(self)).T
        return values.to_numpy(writable=True)

    def refuse_long_rows(self) -> None:
        """A stray delimiter shifts a row's cells into a column that the other rows lack."""
        if self.lengths is None:
            return
        filled = self.column(self.width - 1).is_not_null().to_numpy()
        usual = int(np.bincount(self.lengths).argmax())
        if self.header is not None and not self.header[-1]:
            usual = max(place for place, name in enumerate(("-", *self.header)) if name)
        elif self.header is not None or usual >= self.width:
            return
        row = int(filled.argmax())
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

    def _not_a_number(self, row: int, column: int, text: str) -> InputError:
        title = f"“{self.header[column]}”" if self.header and self.header[column] else column + 1
        complaint = (
            "has a comma that may be a decimal mark or may separate thousands. Write all numbers "
            "with a decimal point and no thousands separator"
            if NUMBER.fullmatch(text)
            else "is not a number. Correct it, or remove the row"
        )
        return InputError(f"{self.place(row)}, column {title}: “{text[:40]}” {complaint}.")


def parse_numbers(
    texts: pl.Series, *, commas_are_decimal: bool = False
) -> tuple[Doubles, Integers]:
    """The numbers, NaN where there is none, and the places of texts that are not `MISSING` either.

    Commas are decimal marks if no text has a point, unless all of them could separate thousands.
    """
    if (texts.str.len_bytes() != texts.str.len_chars()).any():
        texts = texts.str.normalize("NFKC").str.replace_all("−", "-", literal=True)
    with_comma = texts.filter(texts.str.contains(",", literal=True))
    unmistakable = commas_are_decimal or not with_comma.str.contains(THOUSANDS).all()
    if len(with_comma) and unmistakable and not texts.str.contains(r"^[-+]?\d*\.\d").any():
        texts = texts.str.replace(",", ".", literal=True)
    values = texts.cast(pl.Float64, strict=False)
    failed = (values.is_null() & texts.is_not_null()).arg_true()
    wrong = failed.filter(~texts.gather(failed).str.to_lowercase().is_in(MISSING))
    return values.to_numpy(writable=True), wrong.to_numpy()
