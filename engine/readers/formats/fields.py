"""What a reader finds in a file, before anything is known of its meaning."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import Array, Floats, Integers
from engine.core.errors import InputError, is_out_of_memory
from engine.core.memory import require_memory
from engine.core.progress import SILENT, Cancelled, Progress
from engine.core.workers import blocks
from engine.data.dataset import require_within_limits
from engine.data.labels import tally
from engine.data.saving import SavedMetadata
from engine.data.texts import label_texts, to_number
from engine.readers.files import is_file_name
from engine.readers.vocabulary import GENDERS, is_automatic, meaning

if TYPE_CHECKING:
    from engine.readers.tables.cells import TextTable


NUMERIC_KINDS = "fiub"
_SAMPLE_ROWS = 1000
_BLOCK_VALUES = 1 << 21


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a library raises for unexpected bytes into an `InputError` about the file.

    `kind` completes "damaged or not …", as "a Parquet file" does.
    """
    try:
        yield
    except (InputError, Cancelled, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a Rust library is no Exception
        if is_out_of_memory(error):
            raise
        detail = str(error).partition("\n")[0][:120].rstrip(".") or type(error).__name__
        raise InputError(
            f"{name} is cut short, damaged or not {kind} ({detail}). Copy or save it again."
        ) from error


@dataclass(frozen=True, eq=False)
class Field:
    """A column of a table or an array of an archive. Its values are read only when needed.

    A row that has no vector is all NaN.
    """

    name: str
    stored_shape: tuple[int, ...]
    numeric: bool
    read: Callable[[Progress], Array]

    @classmethod
    def of(cls, name: str, values: Array) -> Field:
        return cls(name, values.shape, values.dtype.kind in NUMERIC_KINDS, lambda _: values)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Without axes of length 1: (n, 1, d) is (n, d), and (1, d) is (d,)."""
        return tuple(size for size in self.stored_shape if size != 1) or (1,)

    @property
    def is_column(self) -> bool:
        return len(self.shape) == 1

    @property
    def is_matrix(self) -> bool:
        return self.numeric and len(self.shape) == 2

    @property
    def width(self) -> int:
        """Features per row, if this holds embeddings."""
        return self.shape[-1]

    @property
    def vectors(self) -> int:
        """The number of rows, if this holds embeddings."""
        return math.prod(self.shape[:-1])

    @property
    def named(self) -> bool:
        return not is_automatic(self.name)

    @cached_property
    def meaning(self) -> str:
        return meaning(self.name)

    @cached_property
    def texts(self) -> list[str | None]:
        """A column as labels, None where unknown."""
        return label_texts(self.read(SILENT).ravel())

    @cached_property
    def counts(self) -> Counter[str]:
        return tally(self.texts)

    @property
    def unique(self) -> bool:
        return len(self.counts) == len(self.texts)

    @cached_property
    def fractional(self) -> bool:
        return self.numeric and any("." in text for text in self.counts)

    @property
    def counts_rows(self) -> bool:
        """Whether the values are 0, 1, 2… or 1, 2, 3…"""
        return self.numeric and any(
            all(text == str(number) for number, text in enumerate(self.texts, first))
            for first in (0, 1)
        )

    @cached_property
    def holds_file_names(self) -> bool:
        return bool(self.counts) and all(map(is_file_name, self.counts))

    @cached_property
    def holds_genders(self) -> bool:
        """Allowing for a few rows that say something else, such as "unknown"."""
        sample = list(filter(None, self.texts))
        sample = sample[:: len(sample) // _SAMPLE_ROWS + 1]
        return 2 * sum(text.lower() in GENDERS for text in sample) > len(sample)


@dataclass(frozen=True, eq=False)
class FileFields:
    """The fields of one file, with unique names, and what its format says about their layout."""

    name: str
    fields: Sequence[Field]
    tabular: bool = False  # the fields are columns side by side
    keyed: bool = False  # each field is known to hold the vectors of one file or person
    table: TextTable | None = None  # the cells behind the fields, in the same order
    column_major: bool = False  # from MATLAB, where samples often stand in columns
    notes: tuple[str, ...] = ()
    saved: bool = False  # by Antipode, so in the clean form
    provenance: SavedMetadata = field(default_factory=SavedMetadata)
    face_boxes: Floats | None = None


def from_bfloat16(halves: Array) -> Array:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    values: Array = np.left_shift(halves, 16, dtype=np.uint32).view(np.float32)
    return values


def with_unique_names(fields: Sequence[Field]) -> list[Field]:
    """Fields without a name are called by their place, and repeated names are numbered."""
    seen: Counter[str] = Counter()
    renamed = []
    for place, one in enumerate(fields, 1):
        name = one.name or f"column {place}"
        seen[name] += 1
        name = name if seen[name] == 1 else f"{name} ({seen[name]})"
        renamed.append(one if name == one.name else replace(one, name=name))
    return renamed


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
    contents: FileFields, columns: Sequence[Field], progress: Progress, rows: Integers | None = None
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
    step = max(1, _BLOCK_VALUES // len(columns))
    for block in table.batches(count) if table else blocks(count, step):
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
