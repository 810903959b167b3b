"""The one reader of delimited text and workbooks, as people save them."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from engine.core.arrays import Integers
from engine.core.errors import InputError
from engine.core.files import protect_inputs
from engine.core.memory import require_memory
from engine.core.progress import SILENT, Progress
from engine.core.workers import run_detached
from engine.data.dataset import MAX_FEATURES
from engine.data.source import AUTO, DELIMITERS, WORKBOOK_SUFFIXES, TableFormat
from engine.data.texts import is_number, read_text
from engine.readers.tables.cells import TextTable
from engine.readers.tables.headers import split_header

_SAMPLE_LINES = 200
QUOTED = r'"[^"]*"'
_MAX_REMARKS_LENGTH = 20
AS_FOUND = TableFormat()
_BLOCK_CHARACTERS = 1 << 23
_SAMPLE_CHARACTERS = 1 << 21
_MEMORY_PER_CELL = 16
_MEMORY_PER_CHARACTER = 4
_MAX_COLUMNS = MAX_FEATURES + 1000  # labels stand beside the features


def choose_delimiter(name: str, text: str) -> str:
    """The key in `DELIMITERS` of the first that most lines hold outside quotes and lists."""
    sample = re.sub(rf"{QUOTED}|\[[^\[\]\n]*\]", "q", text).split("\n")
    lines = [line for line in sample if line.strip() and line[0] != "#"][:_SAMPLE_LINES]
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
    return split_header(read_rows(path, table_format, progress), known_names, table_format.header)


def read_rows(
    path: Path, table_format: TableFormat = AS_FOUND, progress: Progress = SILENT
) -> TextTable:
    """Every row that is not blank, of whatever length, titles and header included."""
    protect_inputs([path])
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheet = _stripped(read_sheet(path, table_format.sheet, progress))
        return _without_blank_rows(TextTable(path.name, sheet, np.arange(len(sheet)) + 1))
    text = read_text(path, table_format.encoding)
    delimiter = table_format.delimiter
    if delimiter == AUTO:
        delimiter = choose_delimiter(path.name, _plain_lines(text[:_SAMPLE_CHARACTERS], first=True))
    # A quote that opens no cell, as in 5'11", is an ordinary character.
    opening = f'(?:^|[\r\n{re.escape(DELIMITERS[delimiter])}]) *"'
    quoted = '"' in text and bool(re.search(opening, text))
    blocks = deque(_blocks(text, quoted, progress))
    del text  # so that each block's memory is free once it has become cells
    return _without_blank_rows(_cut(path.name, blocks, delimiter, quoted, progress))


def _plain_lines(text: str, *, first: bool) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Excel's hint goes, but its line stays, so that the others keep their numbers.
    return text[5:] if first and re.match(r"sep=.\n", text) else text


def _cut(
    name: str, blocks: deque[str], delimiter: str, quoted: bool, progress: Progress
) -> TextTable:
    frames, spans, lengths = [], [], []
    for done in range(count := len(blocks)):
        progress.report(done / count)
        block = blocks.popleft()
        require_memory(name, _MEMORY_PER_CHARACTER * len(block))
        frame, row_lengths = _cut_block(name, block, DELIMITERS[delimiter], quoted)
        lengths.append(row_lengths)
        if quoted and len(frame) < block.count("\n") + (not block.endswith("\n")):
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            spans.append(frame.select(breaks).to_series().to_numpy() + 1)
        else:
            spans.append(np.ones(len(frame), int))
        frames.append(_stripped(frame) if _is_padded(block, DELIMITERS[delimiter]) else frame)
    heights = np.concatenate(spans).astype(np.int64)
    require_memory(name, _MEMORY_PER_CELL * len(heights) * max(frame.width for frame in frames))
    cells, lines = pl.concat(frames, how="diagonal"), np.cumsum(heights) - heights + 1
    return TextTable(name, cells, lines, delimiter, lengths=np.concatenate(lengths))


def _is_padded(block: str, separator: str) -> bool:
    """Whether a cell may have spaces around it, or be "". Stripping every cell is slow."""
    if '"' in block or not block.isascii() or (separator != "\t" and "\t" in block):
        return True
    return separator != " " and " " in block


def _blocks(text: str, quoted: bool, progress: Progress) -> Iterator[str]:
    """Runs of whole rows, short enough for Cancel to act between them."""
    start = 0
    while start < len(text):
        progress.check()
        end = text.find("\n", start + _BLOCK_CHARACTERS) + 1 or len(text)
        inside = quoted and text.count('"', start, end) % 2
        while inside and end < len(text):
            previous, end = end, text.find("\n", end) + 1 or len(text)
            inside ^= text.count('"', previous, end) % 2
        yield _plain_lines(text[start:end], first=not start)
        start = end


def _cut_block(
    name: str, block: str, separator: str, quoted: bool
) -> tuple[pl.DataFrame, Integers]:
    """The block's cells, and how many of them each row has."""
    if separator == " ":
        block = _replaced(block, r"[ \t]{2,}|\t", " ")
        block = _replaced(block, r"(?m)^ | $", "")
    elif quoted:
        padded = f"(?m)(^|{re.escape(separator)}) *((?:{QUOTED})+)(?: +$)?"
        block = _replaced(block, padded, "${1}${2}")
    lines = pl.Series([_replaced(block, QUOTED, "") if quoted else block]).str.split("\n").explode()
    counts = lines.str.count_matches(separator, literal=True).to_numpy()
    width = int(counts.max()) + 1
    if width > _MAX_COLUMNS:
        raise InputError(f"{name} has {width:,} columns; the limit is {MAX_FEATURES:,} features.")
    require_memory(name, _MEMORY_PER_CELL * width * len(counts))
    # A header of our own fixes the width, whatever the length of the first row.
    header = separator.join(map(str, range(width)))
    try:
        frame = pl.read_csv(
            f"{header}\n{block}".encode(),
            separator=separator,
            quote_char='"' if quoted else None,
            infer_schema=False,
        )
    except pl.exceptions.PolarsError as error:
        uneven = next((line for line in block.split("\n") if line.count('"') % 2), None)
        place = f" See the line that begins “{uneven[:40]}”." if uneven else ""
        raise InputError(
            f"{name} has a quotation mark that does not enclose a whole cell.{place} "
            "The file may have been cut short."
        ) from error
    return frame, np.resize(counts + 1, len(frame))


def _replaced(text: str, pattern: str, replacement: str) -> str:
    """Faster than `re.sub`, and other threads run meanwhile."""
    return str(pl.Series([text]).str.replace_all(pattern, replacement)[0])


def _stripped(cells: pl.DataFrame) -> pl.DataFrame:
    stripped = pl.all().str.strip_chars()
    return cells.select(stripped).select(pl.when(pl.all() != "").then(pl.all()))


def _without_blank_rows(table: TextTable) -> TextTable:
    filled = table.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if not filled.any():
        raise InputError(f"{table.name} is empty.")
    return table if filled.all() else table.part(filled.arg_true().to_numpy())
