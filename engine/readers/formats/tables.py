"""The fields of tables: each column holds labels, one feature, or whole vectors."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.frames import pl
from engine.core.progress import Progress
from engine.core.workers import blocks
from engine.data.source import TableFormat
from engine.data.texts import MISSING, NUMBER
from engine.readers.formats.fields import Field, FileFields, with_unique_names
from engine.readers.tables.cells import TextTable, parse_numbers
from engine.readers.tables.text_tables import read_table
from engine.readers.vocabulary import HEADER_NAMES

SAMPLE_ROWS = 200
_BLOCK_VALUES = 1 << 20
# "[0.1, 0.2]", "tensor([0.1, 0.2])", "[array([0.1, 0.2])]", or many numbers in one cell
_VECTOR = (
    r"^([\w.]+\()?[\[({]\s*([\w.]*[\[({]\s*)*[-+]?(\.?\d|nan)"
    r"|^([-+.\deE]+[\s,;]+){7,}[-+.\deE]+$"
)
_JUST_A_NUMBER = f"^(?:{NUMBER.pattern})$"
_SEVERAL_VECTORS = r"[\d.][\s,;]+[-+.\deE]+\s*\][^\[]*\["
_WRAPPING = r"[\w.]+\(|\b(dtype|device|grad_fn)=[^,)]*"
_VALUE = r"[^\s,;\[\](){}]+"
_NO_VECTOR = (*MISSING, "[]")
Place = Callable[[int], str]
"""How a message points to a row."""


def text_field(name: str, cells: pl.Series, place: Place) -> Field:
    """A column of text as a field: of vectors if most cells spell lists, else of single values."""
    table = TextTable(name, cells.to_frame(), np.arange(len(cells)))
    return _fields(table, [name], place)[0]


def _fields(table: TextTable, names: Sequence[str], place: Place) -> list[Field]:
    """`text_field` for each column, judged by its first cells."""
    samples = table.first_filled(range(table.width), SAMPLE_ROWS)
    texts = pl.concat(samples, rechunk=True)
    owners = np.repeat(np.arange(table.width), [len(sample) for sample in samples])
    given = ~texts.str.to_lowercase().is_in(_NO_VECTOR)
    counts, lists, numbers = (
        np.bincount(owners[(given & found).to_numpy()], minlength=table.width)
        for found in (given, texts.str.contains(_VECTOR), texts.str.contains(_JUST_A_NUMBER))
    )
    fields = []
    for at, name in enumerate(names):
        if 2 * lists[at] > counts[at]:
            fields.append(_vector_field(name, table, at, usual_width(samples[at]), place))
        else:
            numeric = bool(2 * numbers[at] >= counts[at])
            fields.append(Field(name, (len(table),), numeric, partial(_values_of, table, at)))
    return fields


def _values_of(table: TextTable, column: int, _: Progress) -> Array:
    return table.column(column).to_numpy()


def _vector_field(name: str, table: TextTable, column: int, width: int, place: Place) -> Field:
    _refuse_split_vectors(table.pieces(column), place)
    shape, step = (len(table), width), max(1, _BLOCK_VALUES // width)

    def read(progress: Progress) -> Array:
        batches = (one[rows] for one in table.pieces(column) for rows in blocks(len(one), step))
        return read_vectors(batches, shape, place, progress)

    return Field(name, shape, True, read)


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


def _refuse_split_vectors(batches: Iterable[pl.Series], place: Place) -> None:
    start = 0
    for cells in batches:
        unclosed = cells.str.contains("[", literal=True) & ~cells.str.contains("]", literal=True)
        if unclosed.any():
            raise InputError(
                f"{place(start + unclosed.arg_true()[0])} has a “[” that does not close within its "
                "cell. Either the file is cut short, or each list needs quotation marks around it."
            )
        start += len(cells)


def read_text_table(
    path: Path, table_format: TableFormat, _: ExitStack, progress: Progress
) -> FileFields:
    """A field for each column of delimited text or of a workbook."""
    table = read_table(path, HEADER_NAMES, table_format, progress)
    fields = _fields(table, table.header or [""] * table.width, table.place)
    return FileFields(
        path.name, with_unique_names(fields), tabular=True, table=table, notes=table.notes
    )
