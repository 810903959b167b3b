"""Telling a table's title and header from its data."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np

from engine.core.errors import InputError
from engine.data.texts import is_missing, is_number
from engine.readers.files import is_file_name
from engine.readers.tables.cells import TextTable
from engine.readers.vocabulary import plain_name

_SAMPLE_ROWS = 60
_LONG_COUNT = 16

Row = list[str]


def split_header(table: TextTable, known_names: Collection[str], choice: str) -> TextTable:
    """The table below its title and header. `choice` is that of `TableFormat.header`.

    A header has words above columns of numbers, or holds one of `known_names`, or is the
    0, 1, 2… that pandas writes.
    """
    rows = [table.row(index) for index in range(min(len(table), _SAMPLE_ROWS))]
    numeric = _numeric_columns(rows[len(rows) // 2 :])
    preamble = next(
        (index for index in range(len(rows)) if not _above_data(rows, index, numeric)), len(rows)
    )
    if choice == "no":
        return _below(table, 0, None)
    header = _find_header(rows, preamble, bool(numeric), set(map(plain_name, known_names)))
    if header is None and choice == "yes":
        header = 0
    if header is None:
        return _below(table, preamble, None)
    return _below(table, header, _names(table, rows[header], rows[header + 1 :]))


def _numeric_columns(rows: list[Row]) -> list[int]:
    numeric = []
    for index in range(max(map(len, rows))):
        cells = [row[index] for row in rows if index < len(row) and not is_missing(row[index])]
        if 2 * sum(map(_is_numeric, cells)) > len(cells):
            numeric.append(index)
    return numeric


def _is_numeric(cell: str) -> bool:
    return is_number(cell) or (cell.startswith("[") and any(map(str.isdigit, cell)))


def _above_data(rows: list[Row], index: int, numeric: list[int]) -> bool:
    """Whether a row is clearly no data. In a table of words, only a comment is."""
    row, later = rows[index], rows[index + 1 :]
    if row[0].startswith("# ") or row[0] == "#":
        return True
    if not numeric or not later or any(map(is_file_name, row[:1])):
        return False
    if _counts_columns(row):
        return not _counts_columns(later[0])
    if not row[0] and _has_index(later) and not any(map(_is_numeric, row)):
        return True  # pandas leaves its index unnamed
    cells = [row[column] for column in numeric if column < len(row)]
    words = sum(not _is_numeric(cell) and not is_missing(cell) for cell in cells)
    numbers = sum(map(_is_numeric, cells))
    if words > numbers:
        return True
    # Without words of its own among the numbers, a title is known by the header below it.
    lone_title = len(row) == 1 and " " in row[0] and not any(row[0] == one[0] for one in later)
    short = len(row) < len(later[-1]) and (len(row) == 1 or not _is_numeric(row[0]))
    return short and (lone_title or _above_data(rows, index + 1, numeric))


def _has_index(rows: list[Row]) -> bool:
    firsts = [row[0] for row in rows]
    return all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)


def _counts_columns(row: Row) -> bool:
    numbers = [cell for cell in row if is_number(cell)]
    if numbers == [str(count) for count in range(len(numbers))] and numbers and not row[0]:
        return True
    counts = [cell.removesuffix(".0") for cell in numbers]
    if str(_LONG_COUNT) in counts:  # pandas.concat starts each part's names at 0 again
        steps = pairwise(counts)
        return all(b == "0" or (a.isdecimal() and b == str(int(a) + 1)) for a, b in steps)
    return len(numbers) >= 3 and any(
        numbers == [str(first + count) for count in range(len(numbers))] for first in (0, 1)
    )


def _find_header(rows: list[Row], preamble: int, numeric: bool, known: set[str]) -> int | None:
    width = sorted(map(len, rows[len(rows) // 2 :]))[len(rows) // 4]
    candidates = [
        index
        for index in range(preamble if numeric else min(10, len(rows)))
        if 2 * sum(map(bool, rows[index])) > width or (width == 2 and len(rows[index]) == 2)
    ]
    named = {
        index: sum(
            plain_name(cell) in known and not _recurs(rows, index, column)
            for column, cell in enumerate(rows[index])
        )
        for index in candidates
    }
    if any(named.values()):
        return max(candidates, key=lambda index: (named[index], index))
    fitting = [index for index in candidates if abs(len(rows[index]) - width) <= 1]
    return fitting[-1] if numeric and fitting else None


def _recurs(rows: list[Row], index: int, column: int) -> bool:
    return any(row[column : column + 1] == [rows[index][column]] for row in rows[index + 1 :])


def _names(table: TextTable, header: Row, body: list[Row]) -> Row:
    if not body:
        raise InputError(f"{table.name} has a header but no rows below it.")
    width = max(map(len, body))
    if header[0] == "#" and len(header) > width:  # numpy.savetxt
        return header[1:]
    if table.delimiter == "space" and len(header) == width - 1:  # R and pandas name no index
        return ["", *header]
    return [header[0].removeprefix("# "), *header[1:]]


def _below(table: TextTable, titles: int, names: Row | None) -> TextTable:
    body = table.part(slice(titles + (names is not None), None))
    notes = [f"{table.place(row)} was left out as a title." for row in range(titles)]
    if names and len(body) > 2 and plain_name(body.row(len(body) - 1)[0]) == "total":
        notes.append(f"{body.place(-1)} was left out as a total.")
        body = body.part(slice(0, len(body) - 1))
    if not len(body):
        raise InputError(f"{table.name} has no rows of data.")
    padded = [*(names or ()), *[""] * table.width]
    empty = [count == len(body) for count in body.cells.null_count().row(0)]
    kept = [index for index in range(table.width) if padded[index] or not empty[index]]
    lengths = None if body.lengths is None else np.searchsorted(kept, body.lengths)
    return replace(
        body,
        lengths=lengths,
        cells=body.cells[:, kept],
        header=None if names is None else tuple(padded[index] for index in kept),
        notes=(*table.notes, *notes),
    )
