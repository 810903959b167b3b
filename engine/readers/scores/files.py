"""Opening a score file: text as rows, binary formats as arrays, and either as a table."""

from __future__ import annotations

import gzip
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from engine.core.arrays import Array, Doubles
from engine.core.errors import InputError
from engine.core.files import protect_inputs
from engine.core.frames import pl
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.wording import listed
from engine.data.texts import label_texts
from engine.readers.formats.fields import NUMERIC_KINDS, reading
from engine.readers.formats.registry import TEXT, format_of, open_contents, suffixes
from engine.readers.scores import columns
from engine.readers.scores.settings import ALL_COLUMNS, ScoreSettings
from engine.readers.tables.cells import TextTable
from engine.readers.tables.headers import split_header
from engine.readers.tables.text_tables import read_rows
from engine.readers.vocabulary import is_automatic

MAX_LIST_WIDTH = 5
"""The most unnamed columns that one comparison has."""
_BLOCK_BYTES = 1 << 22
_MEMORY_PER_BYTE = 4
_MEMORY_PER_CELL = 48
_UNREAD = {
    rb"[SD]2\r?\n.*\n.*\nM[FB] ": "an OpenBR (BEE) matrix",
    rb"%%MatrixMarket": "a Matrix Market file",
}


@dataclass(frozen=True, eq=False)
class Arrays:
    """The arrays of a binary file by their names, without axes of length 1."""

    name: str
    values: Mapping[str, Array]
    notes: tuple[str, ...]

    @property
    def numeric_names(self) -> list[str]:
        return [name for name, one in self.values.items() if one.dtype.kind in "fiu"]

    def scores(self, name: str) -> Doubles:
        return self.values[name].astype(np.float64).ravel()

    def bare_scores(self, chosen: str | None) -> str | None:
        """The name of the array that was chosen or is alone, unless it may list identities too."""
        if chosen in self.numeric_names:
            return chosen
        if len(self.values) > 1 or not self.numeric_names or chosen not in (None, ALL_COLUMNS):
            return None
        name = self.numeric_names[0]
        return None if _is_list(self.values[name]) and not chosen else name


def open_scores(path: Path, settings: ScoreSettings, progress: Progress) -> TextTable | Arrays:
    """The rows of text or of a workbook, titles and header included, or else a file's arrays."""
    protect_inputs([path])
    progress = progress.named(f"Reading {path.name}")
    if not _start(path).startswith(b"\x1f\x8b"):
        return _open(path, settings, progress)
    with TemporaryDirectory() as folder:
        unpacked = Path(folder, path.stem)
        with unpacked.open("wb") as target, gzip.open(path) as packed:
            while block := _next_block(packed, path.name):
                progress.check()
                require_memory(path.name, _MEMORY_PER_BYTE * (target.tell() + len(block)))
                target.write(block)
        return replace(_open(unpacked, settings, progress), name=path.name)


def as_table(contents: TextTable | Arrays, settings: ScoreSettings) -> TextTable:
    """The comparisons below any header, without the row numbers of pandas and R."""
    if isinstance(contents, Arrays):
        return _tabulated(contents)
    table = split_header(contents, columns.KNOWN_NAMES, settings.table_format.header)
    if table.header and table.header[0] in ("", "Unnamed: 0") and table.width > 1:
        lengths = None if table.lengths is None else table.lengths - 1
        return replace(table, held=table.held[:, 1:], header=table.header[1:], lengths=lengths)
    return table


def _start(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(1024)


def _next_block(packed: gzip.GzipFile, name: str) -> bytes:
    with reading(name, "a gzip file"):
        return packed.read(_BLOCK_BYTES)


def _open(path: Path, settings: ScoreSettings, progress: Progress) -> TextTable | Arrays:
    start = _start(path)
    for signature, kind in _UNREAD.items():
        if re.match(signature, start):
            raise InputError(
                f"{path.name} is {kind}, which Antipode does not read. Save the scores as text, "
                "each with its label or the two identities."
            )
    # Text without a suffix, as bob writes it, can begin like a signature: PK01 is an identity.
    binary = b"\0" in start or path.suffix.lower() in suffixes()
    if binary and format_of(path).reader is not TEXT.reader:
        return _arrays(path, settings, progress)
    rows = read_rows(path, settings.table_format, progress)
    # bob allows comments anywhere. One on the first line may be a header, as NumPy writes it.
    comments = rows.column(0).str.contains(r"^#(\s|$)").fill_null(False).to_numpy(writable=True)
    comments[0] = False
    return rows.part(np.flatnonzero(~comments)) if comments.any() else rows


def _arrays(path: Path, settings: ScoreSettings, progress: Progress) -> Arrays:
    values = {}
    with open_contents(path, settings.table_format, progress) as contents:
        for field in contents.fields:
            array = field.read(progress).reshape(field.shape)
            if array.dtype.hasobject and field.numeric:
                array = _as_numbers(array)
            if array.size:
                values[field.name] = array
    if not values:
        raise InputError(f"{path.name} holds no scores.")
    return Arrays(path.name, values, contents.notes)


def _as_numbers(objects: Array) -> Array:
    """Whole numbers stay whole, since long identity numbers would merge as floats."""
    if any(isinstance(one, str) for one in objects.flat):
        return objects
    numbers = np.array(objects.tolist())
    return numbers.astype(np.float64) if numbers.dtype.hasobject else numbers


def _is_list(array: Array) -> bool:
    """Whether an array can be a comparison a row, or a comparison a column."""
    return array.ndim == 2 and min(array.shape) <= MAX_LIST_WIDTH


def _tabulated(arrays: Arrays) -> TextTable:
    """Arrays of one length side by side. Single values, such as a threshold, are left out."""
    found: list[tuple[str, Array]] = []
    several = {name: one for name, one in arrays.values.items() if one.size > 1} or arrays.values
    for name, array in several.items():
        if array.ndim == 1:
            found.append((name.rpartition("/")[2], array))
        elif _is_list(array):
            upright = array.shape[1] <= MAX_LIST_WIDTH
            found += [("", column) for column in (array.T if upright else array)]
    lengths = {len(column) for _, column in found}
    if len(lengths) != 1 or any(one.ndim > 1 and not _is_list(one) for one in several.values()):
        shapes = [_described(name, one) for name, one in several.items()]
        raise InputError(
            f"{arrays.name} holds {listed(shapes)}, and does not say which scores are genuine. "
            "Save arrays called “genuine” and “impostor”, or “score” and “label” of one length."
        )
    rows = lengths.pop()
    require_memory(arrays.name, _MEMORY_PER_CELL * rows * len(found))
    cells = pl.DataFrame({str(place): _texts(one) for place, (_, one) in enumerate(found)})
    header = tuple(name for name, _ in found)
    return TextTable(arrays.name, cells, np.arange(rows) + 1, header=header, notes=arrays.notes)


def _described(name: str, array: Array) -> str:
    title = "an array" if is_automatic(name) else f"“{name}”"
    return f"{title} of {' × '.join(map(str, array.shape))}"


def _texts(column: Array) -> pl.Series:
    if column.dtype.kind not in NUMERIC_KINDS:
        return pl.Series(label_texts(column), dtype=pl.String)
    exact = np.float64 if column.dtype.kind == "f" else column.dtype.newbyteorder("=")
    return pl.Series(column.astype(exact)).cast(pl.String)
