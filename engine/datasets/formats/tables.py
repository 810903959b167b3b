"""The fields of tables: delimited text, workbooks and Parquet."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from engine.arrays import Array
from engine.datasets.cells import MISSING, NUMBER, TextTable, parse_numbers
from engine.datasets.fields import Contents, Field, with_unique_names
from engine.datasets.formats.damage import reading
from engine.datasets.limits import require_memory, require_within_limits
from engine.datasets.source import TableFormat
from engine.datasets.text_tables import read_table
from engine.datasets.vocabulary import HEADER_NAMES
from engine.errors import InputError
from engine.progress import Progress
from engine.workers import blocks, run_detached

_SAMPLE_ROWS = 200
_BLOCK_VALUES = 1 << 20
# "[0.1, 0.2]", "tensor([0.1, 0.2])", or many numbers in one cell
_VECTOR = r"^(\w+\()?[\[({]+\s*(np\.\w+\()?[-+]?(\.?\d|nan)|^([-+.\deE]+[\s,;]+){7,}[-+.\deE]+$"
_WRAPPING = r"[\w.]+\(|\b(dtype|device|grad_fn)=[^,)]*"
_VALUE = r"[^\s,;\[\](){}]+"

Place = Callable[[int], str]


def read_text_table(path: Path, table_format: TableFormat, progress: Progress) -> Contents:
    table = read_table(path, HEADER_NAMES, table_format, progress)
    _refuse_long_rows(table)
    fields = []
    for index, name in enumerate(table.header or [""] * table.width):
        progress.check()
        fields.append(_text_field(name, table.column(index), table.place))
    return Contents(
        path.name, with_unique_names(fields), tabular=True, table=table, notes=table.notes
    )


def read_parquet(path: Path, progress: Progress) -> Contents:
    # Given an open file, polars cannot take the name for a pattern or an address.
    with reading(path.name, "a Parquet file"), path.open("rb") as stream:
        scan = pl.scan_parquet(stream)
        schema = scan.collect_schema()
        scan = scan.select(pl.nth([at for at, kind in enumerate(schema.dtypes()) if _usable(kind)]))
        rows = scan.select(pl.len()).collect().item()
        require_within_limits(path.name, rows, len(schema))
        head = run_detached(scan.head(_SAMPLE_ROWS).collect, progress)
        require_memory(path.name, int(head.estimated_size()) * rows // max(1, len(head)))
        frame = run_detached(scan.collect, progress)
    fields = [_typed_field(one, lambda row: f"{path.name}, row {row + 1:,}") for one in frame]
    return Contents(path.name, with_unique_names(fields), tabular=True)


def _usable(kind: pl.DataType) -> bool:
    while isinstance(kind, pl.List | pl.Array):
        kind = kind.inner  # type: ignore[assignment]
        if not kind.is_nested():
            return kind.is_numeric()
    return not kind.is_nested()


def _typed_field(column: pl.Series, place: Place) -> Field:
    if column.dtype.is_nested():
        lists = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
        while lists.dtype.inner.is_nested():  # type: ignore[attr-defined]
            lists = lists.list.eval(pl.element().explode())
        return _vector_field(column.name, lists, place)
    if column.dtype.is_float() or column.dtype == pl.Binary:
        return Field.of(column.name, column.to_numpy())
    return _text_field(column.name, column.cast(pl.String), place)


def _text_field(name: str, cells: pl.Series, place: Place) -> Field:
    sample = cells.drop_nulls().head(_SAMPLE_ROWS)
    sample = sample.filter(~sample.str.to_lowercase().is_in([*MISSING, "[]"]))
    if 2 * sample.str.contains(_VECTOR).sum() > len(sample):
        return _vector_field(name, cells, place)
    numeric = 2 * sample.str.contains(f"^(?:{NUMBER.pattern})$").sum() >= len(sample)
    return Field(name, (len(cells),), numeric, lambda _: cells.to_numpy())


def _vector_field(name: str, cells: pl.Series, place: Place) -> Field:
    """`cells` are lists of numbers, or texts that spell such lists."""
    if cells.dtype == pl.String:
        cells = cells.set(cells.str.to_lowercase().is_in([*MISSING, "[]"]), None)
        _refuse_split_vectors(cells, place)
        present = cells.is_not_null()
    else:
        present = cells.list.len().fill_null(0) > 0
    widths = _as_lists(cells.gather(present.arg_true().head(_SAMPLE_ROWS))).list.len().to_numpy()
    width = int(np.bincount(widths, minlength=1).argmax())
    read = partial(_read_vectors, cells, present.arg_true().to_numpy(), width, place)
    return Field(name, (len(cells), width), True, read, (~present).arg_true().to_list())


def _as_lists(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    return cells.str.replace_all(_WRAPPING, "").str.extract_all(_VALUE)


def _read_vectors(
    cells: pl.Series, present: Array, width: int, place: Place, progress: Progress
) -> Array:
    matrix = np.full((len(cells), width), np.nan, np.float32)
    for block in blocks(len(present), max(1, _BLOCK_VALUES // max(1, width))):
        progress.report(block.start / len(present))
        rows = present[block]
        lists = _as_lists(cells.gather(rows))
        lengths = lists.list.len().to_numpy()
        if (uneven := np.flatnonzero(lengths != width)).size:
            raise InputError(
                f"{place(rows[uneven[0]])} has {lengths[uneven[0]]:,} values where the others have "
                f"{width:,}. All embeddings must come from one extractor and be complete."
            )
        with np.errstate(over="ignore"):
            matrix[rows] = _values(lists.explode(), rows, width, place).reshape(-1, width)
    return matrix


def _values(flat: pl.Series, rows: Array, width: int, place: Place) -> Array:
    if flat.dtype != pl.String:
        return flat.cast(pl.Float32).to_numpy()
    values, wrong = parse_numbers(flat)
    if len(wrong):
        text = flat[int(wrong[0])]
        remedy = "It was shortened when printed: save vector.tolist()." if text == "..." else ""
        raise InputError(
            f"{place(rows[wrong[0] // width])}: “{text[:40]}” in the embedding is not a number. "
            f"{remedy or 'Correct it, or remove the row.'}"
        )
    return values


def _refuse_split_vectors(cells: pl.Series, place: Place) -> None:
    unclosed = cells.str.contains("[", literal=True) & ~cells.str.contains("]", literal=True)
    if unclosed.any():
        raise InputError(
            f"{place(unclosed.arg_true()[0])} has a “[” that does not close within its cell. "
            "Either the file is cut short, or each list needs quotation marks around it."
        )


def _refuse_long_rows(table: TextTable) -> None:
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
