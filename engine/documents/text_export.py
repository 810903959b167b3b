"""Documents and tables as text: for a terminal, as CSV and as LaTeX.

Users' text stays text: never a formula, never a command."""

import csv
import io
import math
import re
import sys
from pathlib import Path

from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.wording import legible, without_controls
from engine.documents.document import Cell, Document, Note, Table, cell_text
from engine.documents.latex import table_latex

TABLE_FORMATS = {".csv": "CSV", ".tex": "LaTeX"}
_UNITS = {"percent": " (fraction)", "log10": " (log10)"}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def document_text(document: Document, max_rows: int = sys.maxsize) -> str:
    """Headlines, notes and tables for a terminal, with at most `max_rows` rows of each table."""
    lines = [document.title, "", *map(str, document.headlines)]
    lines += _note_lines(document.all_notes)
    for section in document.sections:
        lines += _note_lines(section.notes)
        for table in section.tables:
            lines += ["", *_table_lines(table.for_print(max_rows, "--all-rows shows all."))]
    return "\n".join(without_controls(line).rstrip() for line in lines)


def _note_lines(notes: tuple[Note, ...]) -> list[str]:
    lines = [f"{'Warning' if note.warning else 'Note'}: {note.text}" for note in notes]
    return ["", *lines] if lines else []


def _table_lines(table: Table) -> list[str]:
    padded = []
    for column in table.columns:
        texts = [column.title, *(cell_text(column, cell) for cell in column.cells)]
        if column.best is not None:
            marks = ["  ", *(" *" if column.is_best(cell) else "  " for cell in column.cells)]
            texts = [text + mark for text, mark in zip(texts, marks, strict=True)]
        width = max(map(len, texts))
        pad = str.ljust if column.format == "text" else str.rjust
        padded.append([pad(text, width) for text in texts])
    rows = ["  " + "  ".join(row) for row in zip(*padded, strict=True)]
    if any(column.best is not None for column in table.columns):
        rows.append("  * best in its column")
    return [table.title, *rows, *([table.caption] if table.caption else [])]


def save_table(table: Table, path: Path, *, private: bool = False) -> None:
    """Write CSV or LaTeX, as the file's ending says."""
    if path.suffix.lower() not in TABLE_FORMATS:
        raise InputError(f"Cannot write a table as {path.name}: end the name in .csv or .tex.")
    # The byte-order mark makes spreadsheets read accents rightly.
    content = (
        table_csv(table).encode("utf-8-sig")
        if path.suffix.lower() == ".csv"
        else table_latex(table).encode()
    )
    with replacing(path, private=private) as stream:
        stream.write(content)


def inert(text: str) -> str:
    """Text that a spreadsheet shows as it is, where it would otherwise run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def table_csv(table: Table, delimiter: str = ",") -> str:
    """The table as CSV. Numbers keep their full precision; a missing one is an empty cell."""
    columns = table.text_columns
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(inert(column.title + _UNITS.get(column.format, "")) for column in columns)
    writer.writerows(zip(*(map(_csv_cell, column.cells) for column in columns), strict=True))
    return legible(text.getvalue())


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return inert(cell)
    return None if cell is None or math.isnan(cell) else cell
