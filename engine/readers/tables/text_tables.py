"""The one reader of delimited text and workbooks, as people save them."""

import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import fastexcel
import numpy as np

from engine.core.errors import InputError
from engine.core.files import protect_inputs
from engine.core.frames import pl
from engine.core.progress import SILENT, Progress
from engine.core.workers import run_detached
from engine.data.source import AUTO, DELIMITERS, WORKBOOK_SUFFIXES, TableFormat
from engine.data.texts import TextFile, is_number
from engine.readers.tables.cells import TextTable, stripped
from engine.readers.tables.delimited import QUOTED, DelimitedText, read_lines
from engine.readers.tables.headers import split_header

_SAMPLE_LINES = 200
_MAX_REMARKS_LENGTH = 20
AS_FOUND = TableFormat()
_BLOCK_CHARACTERS = 1 << 20  # cutting a block takes some ten times its size
_SAMPLE_CHARACTERS = 1 << 21


def choose_delimiter(name: str, text: str) -> str:
    """The key in `DELIMITERS` of the first that most lines hold outside quotes and lists."""
    sample = re.sub(rf"{QUOTED}|\[[^\[\]\n]*\]", "q", text).split("\n")
    lines = [*islice((line for line in sample if line.strip() and line[0] != "#"), _SAMPLE_LINES)]
    for key in ("tab", "semicolon", "bar", "comma", "space"):
        holding = [
            line for line in lines if DELIMITERS[key] in (line.strip() if key == "space" else line)
        ]
        if 2 * len(holding) > len(lines) or (holding and holding == lines[len(lines) // 2 :]):
            return _comma_or_decimal_mark(name, lines) if key == "comma" else key
    return "none"


def _comma_or_decimal_mark(name: str, lines: list[str]) -> str:
    """Commas in "1 0,53" and "0,053" separate nothing; in "1,53" they may."""
    body = lines[len(lines) // 2 :]
    words = [word for line in body for word in line.split() if "," in word]
    if not all(is_number(word) and word.strip(",") == word for word in words):
        return "comma"
    titles = [line for line in lines if not any(map(is_number, line.split()))]
    if titles and "," in titles[-1] and len(titles[-1].split(",")) == len(body[-1].split(",")):
        return "comma"
    if all(len(line.split()) > 1 for line in body):
        return "space"
    numbers = [line.strip() for line in lines if is_number(line.strip())]
    fractions = all(re.match(r"[-+−]?0,", number) for number in numbers)
    if fractions or any(re.search(r"^[^,]*$|^[-−]0,|,0\d|,\d{7}", number) for number in numbers):
        return "none"
    raise InputError(
        f"{name} has lines such as “{words[0]}”, which may be one number with a decimal comma or "
        "two cells. Add a header line with commas between its names, or use decimal points."
    )


def read_sheet(path: Path, sheet: str | None, progress: Progress) -> pl.DataFrame:
    """The sheet of that name, or else the only one that holds a table."""
    try:
        return run_detached(lambda: _read_sheet(path, sheet), progress)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{path.name} is damaged, locked by a password, or not a workbook. Save it again."
        ) from error


def _read_sheet(path: Path, sheet: str | None) -> pl.DataFrame:
    workbook = fastexcel.read_excel(path.read_bytes())
    if sheet is not None and sheet not in workbook.sheet_names:
        listed = ", ".join(workbook.sheet_names)
        raise InputError(f"{path.name} has no sheet “{sheet}”. It has: {listed}.")
    sheets = {
        name: _cells(workbook, name)
        for name in (workbook.sheet_names if sheet is None else [sheet])
    }
    filled = {name: cells for name, cells in sheets.items() if not cells.is_empty()}
    widest = max((cells.width for cells in filled.values()), default=0)
    tables = {name: one for name, one in filled.items() if widest == 1 or not _is_prose(one)}
    if not tables:
        raise InputError(f"{path.name} is empty.")
    if len(tables) > 1:
        raise InputError(
            f"{path.name} has several sheets: {', '.join(tables)}. Choose the sheet to read."
        )
    return next(iter(tables.values()))


def _is_prose(cells: pl.DataFrame) -> bool:
    """Whether this is a sheet of remarks, such as "Read me"."""
    numbers = cells.to_series().cast(pl.Float64, strict=False).count()
    return cells.width == 1 and cells.height <= _MAX_REMARKS_LENGTH and not numbers


def _cells(workbook: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """As text, "007" stays itself but numbers are cut to nine decimals, so both are read."""
    texts = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return pl.DataFrame(
        exact.cast(pl.String).zip_with(
            (text.cast(pl.Float64, strict=False) != exact).fill_null(False), text
        )
        for text, exact in zip(texts, numbers, strict=True)
    )


def read_table(
    path: Path,
    known_names: Collection[str] = (),
    table_format: TableFormat = AS_FOUND,
    progress: Progress = SILENT,
) -> TextTable:
    """The data of a table, with its `header` if it has one, and without titles or empty columns.

    `known_names` are likely column names; they show the header of a table that has no numbers.
    """
    rows = read_rows(path, table_format, progress, leave_features=True)
    return split_header(rows, known_names, table_format.header)


def read_rows(
    path: Path,
    table_format: TableFormat = AS_FOUND,
    progress: Progress = SILENT,
    *,
    leave_features: bool = False,
) -> TextTable:
    """Every row that is not blank, of whatever length, titles and header included.

    With `leave_features`, columns that look like embeddings stay in the file until they are needed.
    """
    protect_inputs([path])
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheet = stripped(read_sheet(path, table_format.sheet, progress))
        return _without_blank_rows(TextTable(path.name, sheet, np.arange(len(sheet)) + 1))
    file = TextFile.of(path, table_format.encoding, progress)
    delimiter = table_format.delimiter
    if delimiter == AUTO:
        with file.open() as stream:
            delimiter = choose_delimiter(path.name, read_lines(file, stream, _SAMPLE_CHARACTERS))
    # Each column that is held costs time in each block, and a matrix of scores has thousands.
    block = _BLOCK_CHARACTERS * (1 if leave_features else 4)
    text = DelimitedText(file, delimiter, block, progress)
    return _without_blank_rows(text.table(leave_features=leave_features))


def _without_blank_rows(table: TextTable) -> TextTable:
    filled = table.filled_rows()
    if not filled.any():
        raise InputError(f"{table.name} is empty.")
    return table if filled.all() else table.part(np.flatnonzero(filled))
