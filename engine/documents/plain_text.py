"""A document as text for a terminal."""

import sys

from engine.core.wording import without_controls
from engine.documents.document import Document, Note, Table, cell_text


def document_text(document: Document, most_rows: int = sys.maxsize) -> str:
    lines = [document.title, "", *map(str, document.headlines)]
    lines += _note_lines(document.notes)
    for section in document.sections:
        lines += _note_lines(section.notes)
        for table in section.tables:
            lines += ["", *_table_lines(table.for_print(most_rows, "--all-rows shows all."))]
    return "\n".join(without_controls(line).rstrip() for line in lines)


def _note_lines(notes: tuple[Note, ...]) -> list[str]:
    lines = [f"{'Warning' if note.warning else 'Note'}: {note.text}" for note in notes]
    return ["", *lines] if lines else []


def _table_lines(table: Table) -> list[str]:
    padded = []
    for column in table.columns:
        texts = [column.title, *(cell_text(column, cell) for cell in column.cells)]
        width = max(map(len, texts))
        pad = str.ljust if column.format == "text" else str.rjust
        padded.append([pad(text, width) for text in texts])
    rows = ["  " + "  ".join(row) for row in zip(*padded, strict=True)]
    return [table.title, *rows, *([table.caption] if table.caption else [])]
