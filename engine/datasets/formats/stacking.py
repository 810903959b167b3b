"""Gathering the fields that hold features into one matrix."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from engine.arrays import Array, Floats, Integers
from engine.datasets.formats.fields import Contents, Field
from engine.datasets.limits import require_within_limits
from engine.datasets.spellings import to_number
from engine.errors import InputError
from engine.memory import require_memory
from engine.progress import SILENT, Progress
from engine.workers import blocks

_BLOCK_VALUES = 1 << 21


def read_matrix(name: str, one: Field, transposed: bool, progress: Progress) -> Array:
    """One field's vectors, a row each."""
    if not one.numeric or len(one.shape) > 2:
        raise InputError(
            f"{name}: “{one.name}” is not a matrix of numbers with one embedding per row. "
            f"Its shape is {one.stored_shape}."
        )
    rows, width = (one.width, one.vectors) if transposed else (one.vectors, one.width)
    _require_room(name, rows, width)
    values = _as_numbers(name, one, one.read(progress)).reshape(one.vectors, one.width)
    return values.T if transposed else values


def stack_keyed(name: str, fields: Sequence[Field], progress: Progress) -> Floats:
    """The vectors of each field in turn. A field without any gives one row of NaN."""
    widths = Counter(one.width for one in fields if one.width)
    usual = max(widths, key=widths.__getitem__, default=0)
    if odd := next((one for one in fields if one.width not in (0, usual)), None):
        raise InputError(
            f"{name}: “{odd.name}” has {odd.width:,} values per vector where the others have "
            f"{usual:,}. All embeddings must come from one extractor and be complete."
        )
    rows = sum(one.vectors for one in fields)
    _require_room(name, rows, usual)
    matrix, start = np.full((rows, usual), np.nan, np.float32), 0
    for one in fields:
        progress.report(start / max(1, rows))
        if one.width and one.vectors:
            with np.errstate(over="ignore"):
                matrix[start : start + one.vectors] = read_matrix(name, one, False, SILENT)
        start += one.vectors
    return matrix


def in_numbered_order(columns: list[Field]) -> list[Field]:
    """f0, f1, f2…, also if the file sorted them as f0, f1, f10…, so that two files agree."""
    parts = [re.fullmatch(r"(\D*)(\d{1,6})", one.name) for one in columns]
    numbers = {one: int(part[2]) for one, part in zip(columns, parts, strict=True) if part}
    alike = len(numbers) == len(columns) and len({part[1] for part in parts if part}) == 1
    return sorted(columns, key=numbers.__getitem__) if alike else columns


def stack_columns(
    contents: Contents, columns: Sequence[Field], progress: Progress, rows: Integers | None = None
) -> Floats:
    """Columns side by side: all their rows, or the chosen ones."""
    name, table = contents.name, contents.table
    if len({one.shape for one in columns}) > 1:
        raise InputError(f"{name}: the feature columns differ in length.")
    count = columns[0].shape[0] if rows is None else len(rows)
    _require_room(name, count, len(columns))
    places = {one: place for place, one in enumerate(contents.fields)}
    indices = [places[one] for one in columns]
    arrays = [] if table else [_as_numbers(name, one, one.read(SILENT)).ravel() for one in columns]
    matrix = np.empty((count, len(columns)), np.float32)
    for block in blocks(count, max(1, _BLOCK_VALUES // len(columns))):
        progress.report(block.start / count)
        part = block if rows is None else rows[block]
        with np.errstate(over="ignore"):
            if table:
                cells = table.part(part)
                cells.refuse_short_rows(indices)
                matrix[block] = cells.matrix(indices)
            else:
                matrix[block] = np.array([values[part] for values in arrays]).T
    return matrix


def _as_numbers(name: str, one: Field, values: Array) -> Array:
    if values.dtype.kind not in "OSU":
        return values
    with suppress(ValueError, TypeError, OverflowError):
        return values.astype(np.float64)
    numbers = list(map(to_number, values.ravel()))
    if None in numbers:
        row = numbers.index(None)
        raise InputError(
            f"{name}, row {row + 1:,} of “{one.name}”: “{str(values.flat[row])[:40]}” is not a "
            "number. Correct it, or remove the row."
        )
    return np.array(numbers)


def _require_room(name: str, rows: int, width: int) -> None:
    require_within_limits(name, rows, width)
    if rows * width > _BLOCK_VALUES:
        require_memory(name, 4 * rows * width)
