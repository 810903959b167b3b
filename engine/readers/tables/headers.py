"""Telling a table's title and header from its data."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from engine.core.arrays import Integers, Mask
from engine.core.errors import InputError
from engine.core.frames import pl
from engine.data.texts import is_missing, is_number, to_number
from engine.readers.files import is_file_name
from engine.readers.tables.cells import TextTable
from engine.readers.vocabulary import FILE_NAMES, IDENTITY_NAMES, INDEX_NAMES, meaning, plain_name

_SAMPLE_ROWS = 60
_LONG_COUNT = 16

Row = list[str]


def split_header(table: TextTable, known_names: Collection[str], choice: str) -> TextTable:
    """The table below its title and header. `choice` is that of `TableFormat.header`.

    A header has words above columns of numbers, or holds one of `known_names`, or is the
    0, 1, 2… that pandas writes. It is no data where it comes again, as in a file appended to.
    """
    if choice == "no":
        return _below(table, 0, None)
    known = set(map(plain_name, known_names))
    places, rows = _sample(table, known)
    numeric = _numeric_columns(rows[len(rows) // 2 :])
    preamble = next(
        (index for index in range(len(rows)) if not _above_data(rows, index, numeric)), len(rows)
    )
    header = _find_header(rows, preamble, bool(numeric), known)
    if header is None and choice == "yes":
        header = next((at for at, row in enumerate(rows) if not _is_remark(row, rows[-1])), 0)
    if header is None:
        return _below(table, [*places, len(table)][preamble], None)
    names = _names(table, rows[header], rows[header + 1 :])
    from_pandas = names in (["0"], ["0", "1"]) and choice != "yes"
    if _counts_in_fractions(names) and not _counts_columns(names):
        names = [str(round(to_number(name) or 0)) if is_number(name) else name for name in names]
        from_pandas = choice != "yes"
    if len(names) > len(rows[header]):
        table = table.noting(
            f"The header of {table.name} is one name short, so the first column was taken to "
            "name the rows."
        )
    elif from_pandas:
        table = table.noting(f"{table.place(places[header])} was taken as pandas' header.")
    return _below(_without_repeats(table, places[header], from_pandas), places[header], names)


def _sample(table: TextTable, known: set[str]) -> tuple[list[int], list[Row]]:
    """The first rows and their places, without repeats of a first row that may be a header."""
    top = table.part(slice(0, _SAMPLE_ROWS)).loaded()
    rows = [top.row(index) for index in range(len(top))]
    first = rows[0]
    heading = (
        _counts_columns(first)
        or sum(plain_name(cell) in known for cell in first) > 1
        or (not any(map(_is_numeric, first)) and any(map(_is_numeric, chain(*rows))))
    )
    places = [at for at, row in enumerate(rows) if not (at and heading and row == first)]
    return places, [rows[at] for at in places]


def _without_repeats(table: TextTable, header: int, from_pandas: bool) -> TextTable:
    """The table without later copies of its header, and of the titles above it."""
    repeated = np.zeros(len(table), bool)
    for row in map(table.part(slice(0, header + 1)).loaded().row, range(header + 1)):
        # A lone 0 may well be a value, but pandas would have written that as 0.0.
        if from_pandas or len(row) > 2 or not all(map(is_number, row)):
            repeated[header + 1 + _rows_like(table.part(slice(header + 1, None)), row)] = True
    if not repeated.any():
        return table
    more = f", as were {repeated.sum() - 1:,} more" if repeated.sum() > 1 else ""
    note = f"{table.place(int(repeated.argmax()))} repeats the header and was left out{more}."
    return table.part(np.flatnonzero(~repeated)).noting(note)


def _rows_like(table: TextTable, row: Row) -> Integers:
    """The rows with the same cells, in any case. Of 0, 1, 2…, the numbers alone are telling."""
    counting = len(row) > _LONG_COUNT // 2 and _counts_columns(row)
    cells = [*row, *[""] * (table.width - len(row))]
    compared = [at for at, cell in enumerate(cells) if is_number(cell) or not counting]
    key = max((at for at in compared if cells[at]), key=lambda at: (at not in table.unread, at))
    likely = [_spelling(piece, cells[key]) for piece in table.pieces(key)]
    found = np.flatnonzero(np.concatenate([np.empty(0, bool), *likely]))
    alike = np.zeros(len(found), bool)
    for rows in table.batches(len(found)):
        part = table.part(found[rows]).columns(compared)
        same = [_spelling(column, cells[at]) for at, column in zip(compared, part, strict=True)]
        alike[rows] = np.all(same, axis=0)
    return np.compress(alike, found)


def _spelling(cells: pl.Series, text: str) -> Mask:
    """Which cells are this text, in any case."""
    # Files that were joined end to end keep their byte-order marks.
    extra = cells.str.len_chars().fill_null(0).to_numpy().astype(int) - len(text)
    same: Mask = (extra == 0) | (extra == 1)
    plain = cells.filter(same).fill_null("").str.strip_prefix("\ufeff").str.to_lowercase()
    same[np.flatnonzero(same)] = (plain == text.lower()).to_numpy()
    return same


def _is_comment(row: Row) -> bool:
    return row[0].startswith("# ") or row[0] == "#"


def _is_remark(row: Row, data: Row) -> bool:
    """Whether this is a comment that does not have a name for each column."""
    return _is_comment(row) and len(row) - (row[0] == "#") != len(data)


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
    if _is_comment(row):
        return True
    if not numeric or not later:
        return False
    if is_file_name(row[0]):  # a row of data, unless each column is a photo
        return len(row) == len(numeric) > 1 and all(map(is_file_name, row))
    if row in (["0"], ["0", "1"]) and not index:  # pandas writes the number 0 as 0.0
        even = all(len(one) == len(row) for one in later)
        return even and any(not any(_is_whole(one[at]) for one in later) for at in numeric)
    if _counts_columns(row):
        return not _counts_columns(later[0])
    if not index and _counts_in_fractions(row):
        return all((to_number(cell) or 0) % 1 for one in later[:3] for cell in one[-2:])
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
    above_files = all(is_file_name(one[0]) for one in later)
    return short and (lone_title or above_files or _above_data(rows, index + 1, numeric))


def _is_whole(cell: str) -> bool:
    return cell.lstrip("+-").isdecimal()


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


def _counts_in_fractions(row: Row) -> bool:
    """Whether this is 0.0, 1.0, 2.0…, as pandas' header is once it has been saved as numbers."""
    numbers = [to_number(cell) for cell in row if is_number(cell)]
    return len(numbers) > 2 and numbers == [*range(len(numbers))]


def _find_header(rows: list[Row], preamble: int, numeric: bool, known: set[str]) -> int | None:
    width = sorted(map(len, rows[len(rows) // 2 :]))[len(rows) // 4]
    candidates = [
        index
        for index in range(preamble if numeric else min(10, len(rows)))
        if 2 * sum(map(bool, rows[index])) > width
        or (width == 2 and len(rows[index]) == 2)
        or (width == 2 and plain_name(rows[index][0]) in known and _has_index(rows[index + 1 :]))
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
    if len(header) == width - 1 and _has_row_names(table.delimiter, header[0], body):
        return ["", *header]
    return [header[0].removeprefix("# "), *header[1:]]


def _has_row_names(delimiter: str | None, first_name: str, body: list[Row]) -> bool:
    """Whether a header that is one name short lacks the first, as those of R and CelebA do."""
    width = max(map(len, body))
    full = [row for row in body if len(row) == width]
    if delimiter is None or not first_name or 2 * len(full) <= len(body):
        return False
    firsts, seconds = ([row[column] for row in full] for column in (0, 1))
    if any(is_number(cell) and not _is_whole(cell) for cell in firsts):
        return False
    distinct = len(set(firsts)) == len(firsts)
    if meaning(first_name) not in (*IDENTITY_NAMES, *FILE_NAMES, *INDEX_NAMES):
        return distinct or delimiter == "space"
    # The name is that of a key, so it must suit the second column better than the first.
    if meaning(first_name) in FILE_NAMES and is_file_name(firsts[0]):
        return is_file_name(seconds[0])
    numbers = list(filter(is_number, seconds))
    # "7,0,53" under "id,score" has a decimal comma.
    if 2 * len(numbers) > len(full) and (delimiter == "comma" or not all(map(_is_whole, numbers))):
        return False
    return distinct or (delimiter == "space" and all(map(_is_whole, firsts)))


def _below(table: TextTable, titles: int, names: Row | None) -> TextTable:
    body = table.part(slice(titles + (names is not None), None))
    notes = [f"{table.place(row)} was left out as a title." for row in range(titles)]
    if names and len(body) > 2 and plain_name(body.row(len(body) - 1)[0]) == "total":
        notes.append(f"{body.place(-1)} was left out as a total.")
        body = body.part(slice(0, len(body) - 1))
    if not len(body):
        raise InputError(f"{table.name} has no rows of data.")
    padded = [*(names or ()), *[""] * table.width]
    unnamed = [index for index in range(table.width) if not padded[index]]
    firsts = zip(unnamed, body.first_filled(unnamed, 1), strict=True)
    empty = {index for index, cells in firsts if cells.is_empty()}
    kept = [index for index in range(table.width) if index not in empty]
    lengths = None if body.lengths is None else np.searchsorted(kept, body.lengths)
    return replace(
        body,
        lengths=lengths,
        held=body.held[:, kept],
        header=None if names is None else tuple(padded[index] for index in kept),
        notes=(*table.notes, *notes),
    )
