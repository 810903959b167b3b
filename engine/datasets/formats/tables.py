"""The fields of delimited text and workbooks."""

from pathlib import Path

import numpy as np

from engine.datasets.cells import TextTable
from engine.datasets.fields import Contents, with_unique_names
from engine.datasets.formats.table_columns import text_field
from engine.datasets.source import TableFormat
from engine.datasets.text_tables import read_table
from engine.datasets.vocabulary import HEADER_NAMES
from engine.errors import InputError
from engine.progress import Progress


def read_text_table(path: Path, table_format: TableFormat, progress: Progress) -> Contents:
    table = read_table(path, HEADER_NAMES, table_format, progress)
    fields = []
    for index, name in enumerate(table.header or [""] * table.width):
        progress.check()
        fields.append(text_field(name, table.column(index), table.place))
    return Contents(
        path.name, with_unique_names(fields), tabular=True, table=table, notes=table.notes
    )


def refuse_long_rows(table: TextTable) -> None:
    """A stray delimiter shifts a row's cells into a column that the other rows lack."""
    if table.lengths is None:
        return
    filled = table.column(table.width - 1).is_not_null().to_numpy()
    usual = int(np.bincount(table.lengths).argmax())
    if table.header is not None and not table.header[-1]:
        usual = max(place for place, name in enumerate(("-", *table.header)) if name)
    elif table.header is not None or usual >= table.width:
        return
    row = int(filled.argmax())
    others = "the header names" if table.header else "the other rows have"
    raise InputError(
        f"{table.place(row)} has {table.lengths[row]:,} cells where {others} {usual:,}. "
        "Look for a missing name, or a delimiter inside a cell."
    )
