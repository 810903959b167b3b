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
from engine.documents.document import Cell, Column, Document, Note, Table, cell_text

TABLE_FORMATS = {".csv": "CSV", ".tex": "LaTeX"}
_UNITS = {"percent": " (fraction)", "log10": " (log10)"}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        # Braced, or a row that starts with one would be read as an argument of the row before.
        **{sign: "{" + sign + "}" for sign in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        **{
            sign: f"${command}$"
            for sign, command in {
                "θ": r"\theta",
                "φ": r"\varphi",
                "δ": r"\delta",
                "ρ": r"\rho",
                "π": r"\pi",
                "∞": r"\infty",
                "₀": "_0",
                "₁": "_1",
                "×": r"\times",
                "≤": r"\leq",
                "≥": r"\geq",
                "≈": r"\approx",
                "±": r"\pm",
                "−": "-",
                "′": "'",
            }.items()
        },
    }
)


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


def table_latex(table: Table) -> str:
    """A `table` environment that needs the booktabs package."""
    columns = table.text_columns
    alignment = "".join("l" if column.format == "text" else "r" for column in columns)
    rows = zip(*map(_latex_cells, columns), strict=True)
    heading, *body = ["    " + " & ".join(row) + r" \\" for row in rows]
    caption = _latex(f"{table.title}. {table.caption}")
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"  \centering",
        rf"  \caption{{{caption}}}",
        rf"  \begin{{tabular}}{{{alignment}}}",
        *[r"    \toprule", heading, r"    \midrule", *body, r"    \bottomrule"],
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cells(column: Column) -> list[str]:
    texts = [_latex(column.title)]
    for cell in column.cells:
        text = _latex(cell_text(column, cell))
        texts.append(rf"\textbf{{\boldmath {text}}}" if column.is_best(cell) else text)
    return texts


def _latex(text: str) -> str:
    digits = str.maketrans(_SUPERSCRIPTS, "-0123456789")
    escaped = " ".join(without_controls(text).split()).translate(_LATEX)
    return re.sub(f"[{_SUPERSCRIPTS}]+", lambda run: f"$^{{{run[0].translate(digits)}}}$", escaped)
