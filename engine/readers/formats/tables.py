"""The fields of tables: each column holds labels, one feature, or whole vectors."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.workers import blocks
from engine.data.source import TableFormat
from engine.data.texts import MISSING, NUMBER
from engine.readers.formats.fields import Field, FileFields, with_unique_names
from engine.readers.tables.cells import parse_numbers
from engine.readers.tables.text_tables import read_table
from engine.readers.vocabulary import HEADER_NAMES

SAMPLE_ROWS = 200
_BLOCK_VALUES = 1 << 20
# "[0.1, 0.2]", "tensor([0.1, 0.2])", "[array([0.1, 0.2])]", or many numbers in one cell
_VECTOR = (
    r"^([\w.]+\()?[\[({]\s*([\w.]*[\[({]\s*)*[-+]?(\.?\d|nan)"
    r"|^([-+.\deE]+[\s,;]+){7,}[-+.\deE]+$"
)
_SEVERAL_VECTORS = r"[\d.][\s,;]+[-+.\deE]+\s*\][^\[]*\["
_WRAPPING = r"[\w.]+\(|\b(dtype|device|grad_fn)=[^,)]*"
_VALUE = r"[^\s,;\[\](){}]+"
_NO_VECTOR = (*MISSING, "[]")
Place = Callable[[int], str]
"""How a message points to a row."""


def text_field(name: str, cells: pl.Series, place: Place) -> Field:
    """A column of text as a field: of vectors if most cells spell lists, else of single values."""
    sample = (cells.drop_nulls() if cells.has_nulls() else cells).head(SAMPLE_ROWS).rechunk()
    sample = sample.filter(~sample.str.to_lowercase().is_in(_NO_VECTOR))
    if 2 * sample.str.contains(_VECTOR).sum() > len(sample):
        _refuse_split_vectors(cells, place)
        width = usual_width(sample)
        batches = [cells[rows] for rows in blocks(len(cells), max(1, _BLOCK_VALUES // width))]
        shape = (len(cells), width)
        return Field(name, shape, True, partial(read_vectors, batches, shape, place))
    numeric = 2 * sample.str.contains(f"^(?:{NUMBER.pattern})$").sum() >= len(sample)
    return Field(name, (len(cells),), numeric, lambda _: cells.to_numpy())


def usual_width(cells: pl.Series) -> int:
    """The commonest length of the vectors in a column."""
    lengths = _as_lists(cells).list.len().fill_null(0).to_numpy()
    return int(np.bincount(lengths[lengths > 0], minlength=1).argmax())


def read_vectors(
    batches: Iterable[pl.Series], shape: tuple[int, int], place: Place, progress: Progress
) -> Array:
    """A float32 matrix of `shape`, from lists of numbers or from texts that spell them."""
    matrix, start, width = np.empty(shape, np.float32), 0, shape[1]
    for cells in batches:
        progress.report(start / len(matrix))
        if cells.dtype == pl.String and (several := cells.str.contains(_SEVERAL_VECTORS)).any():
            raise InputError(
                f"{place(start + several.arg_true()[0])} has several vectors in one cell. "
                "Give each its own row."
            )
        lists = _as_lists(cells)
        lengths = lists.list.len().fill_null(0).to_numpy()
        if (uneven := np.flatnonzero((lengths != width) & (lengths > 0))).size:
            raise InputError(
                f"{place(start + uneven[0])} has {lengths[uneven[0]]:,} values where the others "
                f"have {width:,}. All embeddings must come from one extractor and be complete."
            )
        rows = start + np.flatnonzero(lengths)
        matrix[start + np.flatnonzero(lengths == 0)] = np.nan
        with np.errstate(over="ignore"):
            matrix[rows] = _values(_flat(lists), rows, width, place).reshape(len(rows), width)
        start += len(cells)
    return matrix


def _as_lists(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        cells = cells.set(cells.str.to_lowercase().is_in(_NO_VECTOR), None)
        return cells.str.replace_all(_WRAPPING, "").str.extract_all(_VALUE)
    lists = cells.arr.to_list() if isinstance(cells.dtype, pl.Array) else cells
    while lists.dtype.inner.is_nested():  # type: ignore[attr-defined]
        lists = lists.list.eval(pl.element().explode())
    return lists


def _flat(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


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


def read_text_table(
    path: Path, table_format: TableFormat, _: ExitStack, progress: Progress
) -> FileFields:
    """A field for each column of delimited text or of a workbook."""
    table = read_table(path, HEADER_NAMES, table_format, progress)
    fields = []
    for index, name in enumerate(table.header or [""] * table.width):
        progress.check()
        fields.append(text_field(name, table.column(index), table.place))
    return FileFields(
        path.name, with_unique_names(fields), tabular=True, table=table, notes=table.notes
    )
