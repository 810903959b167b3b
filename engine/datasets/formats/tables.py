"""The fields of delimited text and workbooks."""

from pathlib import Path

from engine.datasets.formats.fields import Contents, with_unique_names
from engine.datasets.formats.table_columns import text_field
from engine.datasets.source import TableFormat
from engine.datasets.tables.text_tables import read_table
from engine.datasets.vocabulary import HEADER_NAMES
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
