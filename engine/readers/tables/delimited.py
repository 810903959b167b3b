"""Cutting delimited text into cells a block at a time, so that a large file is never held whole."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TextIO

import numpy as np

from engine.core.arrays import Bytes, Integers
from engine.core.errors import InputError
from engine.core.frames import pl
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.data.dataset import MAX_FEATURES
from engine.data.source import DELIMITERS
from engine.data.texts import TextFile, is_number
from engine.readers.tables.cells import Cells, TextTable, stripped

QUOTED = r'"[^"]*"'
_LINE_END, _SPACE, _QUOTE = b'\n "'
_MEMORY_PER_CELL = 16
_MEMORY_PER_CHARACTER = 4
_MAX_COLUMNS = MAX_FEATURES + 1000  # labels stand beside the features
_LABEL_EDGE = 8  # nearly all labels stand this close to either end of a table
_LONG_CELL = 200  # characters; more than a label has
_ROWS_JUDGED = 8


@dataclass(frozen=True, eq=False)
class _Block:
    """Whole rows of a file in UTF-8, each with its line end."""

    name: str  # of the file, for messages
    data: bytes
    separator: str
    quoted: bool  # False where a quote is an ordinary character

    @cached_property
    def _codes(self) -> Bytes:
        return np.frombuffer(self.data, np.uint8)

    @cached_property
    def _quotes(self) -> Integers:
        return np.flatnonzero(self._codes == _QUOTE) if self.quoted else np.empty(0, int)

    @cached_property
    def line_ends(self) -> Integers:
        return np.flatnonzero(self._codes == _LINE_END)

    @cached_property
    def row_lines(self) -> Integers:
        """The line of the block, from 0, on which each row starts."""
        closed = np.searchsorted(self._quotes, self.line_ends[:-1]) % 2 == 0
        return np.flatnonzero(np.append(True, closed))

    @cached_property
    def _bounds(self) -> Integers:
        """Where each row starts, and where the last one ends."""
        return np.append(np.append(0, self.line_ends + 1)[self.row_lines], len(self.data))

    @cached_property
    def _marks(self) -> Integers:
        """Where the separators and line ends are, in quotes or not."""
        return np.flatnonzero((self._codes == ord(self.separator)) | (self._codes == _LINE_END))

    @cached_property
    def _cell_ends(self) -> Integers:
        if len(self._quotes) % 2:
            raise self._misquoted()
        if not self.quoted:
            return self._marks
        # Quotes divide the marks into runs that are outside and inside of them by turns.
        runs = np.diff(
            np.searchsorted(self._marks, self._quotes), prepend=0, append=len(self._marks)
        )
        return np.compress(np.repeat(np.arange(len(runs)) % 2 == 0, runs), self._marks)

    @cached_property
    def lengths(self) -> Integers:
        """How many cells each row has."""
        return np.diff(np.searchsorted(self._cell_ends, self._bounds))

    def rows(self, chosen: Integers) -> _Block:
        """The chosen rows, which ascend."""
        return self.holding(_pieces(self._codes, self._bounds[chosen], self._bounds[chosen + 1]))

    def holding(self, data: bytes) -> _Block:
        return _Block(self.name, data, self.separator, self.quoted)

    def tidied(self) -> _Block:
        """Without the spaces that would pass for cells, or hide that a cell is in quotes."""
        if self.separator == " ":
            if b"\t" not in self.data and np.diff(self._marks, prepend=-1).min() > 1:
                return self
            codes = np.frombuffer(self.data.replace(b"\t", b" "), np.uint8)
            # The last character is a line end, so it does no harm that rolling wraps round.
            codes = codes[
                ~((codes == _SPACE) & np.roll((codes == _SPACE) | (codes == _LINE_END), -1))
            ]
            codes = codes[~((codes == _SPACE) & np.roll(codes == _LINE_END, 1))]
            return self.holding(codes.tobytes())
        if not (self._codes[[self._quotes - 1, self._quotes + 1]] == _SPACE).any():
            return self
        padded = f"(?m)(^|{re.escape(self.separator)}) *((?:{QUOTED})+)(?: +$)?"
        # Faster than `re.sub`, and other threads run meanwhile.
        text = pl.Series([self.data.decode()]).str.replace_all(padded, "${1}${2}")
        return self.holding(text[0].encode())

    def cut(self, columns: Sequence[int]) -> Cells:
        """The cells of some columns."""
        require_memory(self.name, _MEMORY_PER_CELL * len(columns) * len(self.lengths))
        wanted, lengths = np.sort(np.array(columns, int)), self.lengths[:, None]
        # Where runs of wanted columns start and stop: in a row, among all cells, and in the text.
        edges = np.setxor1d(wanted, wanted + 1, assume_unique=True)
        cells = (np.cumsum(lengths)[:, None] - lengths + np.minimum(edges, lengths)).ravel()
        bounds = np.where(cells > 0, self._cell_ends[cells - 1] + 1, 0)
        # With a cell on each line, polars has one long column to read. That is thrice as fast.
        codes = self._codes.copy()
        codes[self._cell_ends] = _LINE_END
        lines = _pieces(codes, bounds[::2], bounds[1::2])
        counts = np.searchsorted(wanted, lengths)
        places = np.cumsum(counts)[:, None] - counts + np.searchsorted(wanted, columns)
        places[lengths <= columns] = counts.sum()
        return Cells(self._texts(lines + b"\n", int(counts.sum()) + 1), places)

    def _texts(self, lines: bytes, count: int) -> pl.Series:
        try:
            texts = pl.read_csv(
                b"cells\n" + lines,
                schema={"cells": pl.String},
                separator=self.separator,
                quote_char='"' if self.quoted else None,
            )
        except pl.exceptions.PolarsError as error:
            raise self._misquoted() from error
        if len(texts) != count:
            raise self._misquoted()
        # Stripping is slow, so it waits for a sign that a cell has spaces around it, or is "".
        padded = not lines.isascii() or any(sign in lines for sign in b'"\t ')
        return (stripped(texts) if padded else texts).to_series()

    def _misquoted(self) -> InputError:
        lines = self.data.decode().split("\n")
        uneven = next((line for line in lines if line.count('"') % 2), None)
        place = f" See the line that begins “{uneven[:40]}”." if uneven else ""
        return InputError(
            f"{self.name} has a quotation mark that does not enclose a whole cell.{place} "
            "The file may have been cut short."
        )


class DelimitedText:
    """Makes a `TextTable` of a file, and gives it the cells that it left there when it needs them.

    The file is open only while blocks are being read.
    """

    def __init__(
        self, file: TextFile, delimiter: str, block_characters: int, progress: Progress
    ) -> None:
        self._file, self._delimiter, self._progress = file, delimiter, progress
        self._name, self._block_characters = file.path.name, block_characters
        self._positions: list[int] = []  # of each block in the stream
        self._first_lines = [1]
        self._latest: dict[int, _Block] = {}  # batches of rows end in the middle of a block
        self.left: set[str] = set()
        self.batch_rows = 1

    def table(self, *, leave_features: bool) -> TextTable:
        """Every row, blank ones too. `leave_features` keeps likely features out of memory."""
        frames: list[pl.DataFrame] = []
        with self._file.open() as stream:
            for position, block in self._blocks(stream):
                self._progress.report(self._file.share_read(stream))
                width = int(block.lengths.max())
                if width > _MAX_COLUMNS:
                    raise InputError(
                        f"{self._name} has {width:,} columns; the limit is {MAX_FEATURES:,} "
                        "features."
                    )
                if leave_features and not frames:
                    self.left = set(map(str, _likely_features(block, width)))
                held = [at for at in range(width) if str(at) not in self.left]
                cells = dict(zip(map(str, held), block.cut(held).columns(), strict=True))
                lines = self._first_lines[-1] + block.row_lines
                frames.append(pl.DataFrame({"line": lines, "length": block.lengths, **cells}))
                self._positions.append(position)
                self._first_lines.append(self._first_lines[-1] + len(block.line_ends))
        if not frames:
            raise InputError(f"{self._name} is empty.")
        self.batch_rows = max(map(len, frames))
        return self._joined(frames)

    def _joined(self, frames: list[pl.DataFrame]) -> TextTable:
        count = sum(map(len, frames))
        require_memory(self._name, _MEMORY_PER_CELL * count * max(one.width for one in frames))
        found, absent = pl.concat(frames, how="diagonal"), pl.repeat(None, count, eager=True)
        lines, lengths = found["line"].to_numpy(), found["length"].to_numpy()
        names = map(str, range(lengths.max()))
        held = pl.DataFrame({name: absent if name in self.left else found[name] for name in names})
        file = self if self.left else None
        return TextTable(self._name, held, lines, self._delimiter, lengths=lengths, file=file)

    def cut(self, lines: Integers, columns: Sequence[int]) -> Cells:
        """Some cells of the rows that start on `lines`, which ascend."""
        parts = []
        for _, alike in groupby(self._rows(lines), lambda rows: rows.quoted):
            pieces = list(alike)
            rows = pieces[0].holding(b"".join(piece.data for piece in pieces))
            parts.append(rows.tidied().cut(columns))
        return Cells.stacked(parts)

    def _rows(self, lines: Integers) -> Iterator[_Block]:
        """The rows that start on `lines`, gathered from each block that has some."""
        homes = np.searchsorted(self._first_lines, lines, side="right") - 1
        for home in np.unique(homes).tolist():
            self._progress.check()
            if home not in self._latest:
                with self._file.open() as stream:
                    stream.seek(self._positions[home])
                    self._latest = {home: self._next_block(stream)}
            block = self._latest[home]
            rows = np.searchsorted(block.row_lines, lines[homes == home] - self._first_lines[home])
            yield block.rows(rows)

    def _blocks(self, stream: TextIO) -> Iterator[tuple[int, _Block]]:
        position = stream.tell()
        while (block := self._next_block(stream)).data:
            require_memory(self._name, _MEMORY_PER_CHARACTER * len(block.data))
            yield position, block.tidied()
            position = stream.tell()

    def _next_block(self, stream: TextIO) -> _Block:
        """The next run of whole rows, short enough for Cancel to act between them."""
        separator = DELIMITERS[self._delimiter]
        text = read_lines(self._file, stream, self._block_characters)
        # A quote that opens no cell, as in 5'11", is an ordinary character.
        quoted = '"' in text and bool(re.search(f'(?:^|[\n{re.escape(separator)}]) *"', text))
        parts, inside = [text], quoted and text.count('"') % 2
        while inside and (line := self._file.read(stream, 0)):
            self._progress.check()
            parts.append(line)
            inside ^= line.count('"') % 2
        if text and not parts[-1].endswith("\n"):
            parts.append("\n")
        return _Block(self._name, "".join(parts).encode(), separator, quoted)


def _pieces(codes: Bytes, starts: Integers, stops: Integers) -> bytes:
    """Pieces of a text, joined. Those that follow one another are copied as one."""
    apart, view = starts[1:] != stops[:-1], codes.data
    starts, stops = (
        np.append(starts[:1], starts[1:][apart]),
        np.append(stops[:-1][apart], stops[-1:]),
    )
    return b"".join(view[a:b] for a, b in zip(starts.tolist(), stops.tolist(), strict=True))


def read_lines(file: TextFile, stream: TextIO, characters: int) -> str:
    """`TextFile.read` without Excel's hint, whose line stays so that others keep their numbers."""
    first = not stream.buffer.tell()
    text = file.read(stream, characters)
    return text[5:] if first and re.match(r"sep=.\n", text) else text


def _likely_features(block: _Block, width: int) -> set[int]:
    """The columns whose text is unlikely to be asked for. A wrong guess costs only time."""
    count = len(block.row_lines)
    last_rows = block.rows(np.arange(max(0, count - _ROWS_JUDGED), count))
    found = set(range(_LABEL_EDGE, width - _LABEL_EDGE))
    outer = sorted(set(range(width)) - found)
    for at, column in zip(outer, last_rows.cut(outer).columns(), strict=True):
        cells = column.fill_null("").to_list()
        fractions = any(is_number(cell) and not cell.lstrip("+-").isdecimal() for cell in cells)
        # The first and last columns show row numbers, totals and rows that are too long.
        inner = width > 2 * _LABEL_EDGE and 0 < at < width - 1
        if (fractions and inner) or max(map(len, cells)) > _LONG_CELL:
            found.add(at)
    return found
