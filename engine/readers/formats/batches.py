"""Embeddings that were saved in batches or a person at a time, as one row each."""

import zipfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.errors import InputError
from engine.readers.formats.fields import NUMERIC_KINDS, reading
from engine.readers.vocabulary import FEATURE_NAMES, meaning

_MAX_CYCLE = 4
_LARGE_BATCH = 32
_MIN_FEATURES = 8  # boxes and landmarks are lists of shorter lists


def join_appended(name: str, parts: list[Any]) -> tuple[Any, tuple[str, ...]]:
    """One value for all that were written to a file one after another, and a note of that."""
    parts = [part for part in parts if not _is_empty(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0], ()
    kinds = list(map(_kind, parts))
    lengths = range(1, min(_MAX_CYCLE, len(parts)) + 1)
    cycle = next((at for at in lengths if kinds == kinds[:at] * (len(kinds) // at)), None)
    if cycle is None:
        raise InputError(
            f"{name} was appended to {len(parts) - 1:,} times, with parts of different kinds. "
            "Load them all, and save them as one."
        )
    note = f"{name} was appended to, and its {len(parts):,} parts were read as one set."
    if cycle == 1:
        with reading(name, "a file whose parts belong together"):
            return _joined(parts), (note,)
    # Written in turns, such as a name and then its vector.
    turns = [parts[at : at + cycle] for at in range(0, len(parts), cycle)]
    return turns if len(turns) > 1 else parts, (note,)


def open_archive(path: Path) -> zipfile.ZipFile:
    """A zip archive. Of several in one file only the last would be seen, so that is refused."""
    archive = zipfile.ZipFile(path)
    if min((member.header_offset for member in archive.infolist()), default=0):
        archive.close()
        raise InputError(
            f"{path.name} was appended to, so it holds several archives, and only the last can be "
            "read. Collect all embeddings first, and save them once."
        )
    return archive


def one_row_each(names: Sequence[object], columns: list[list[Any]]) -> list[list[Any]]:
    """The columns of a table in which a row may hold several vectors, with a row for each.

    A cell beside them is shared out if it has as many items, and repeated otherwise.
    """
    places = [at for at, name in enumerate(names) if meaning(str(name)) in FEATURE_NAMES]
    named = bool(places)
    for place in places or range(len(columns)):
        groups = [_vectors_in(cell, 2 if named else _MIN_FEATURES) for cell in columns[place]]
        if any(group is not None for group in groups):
            break
    else:
        return columns
    counts = [1 if group is None else len(group) for group in groups]
    others = (columns[at][0] for at in places or range(len(columns)) if at != place)
    if any(_is_embedding(cell, counts[0]) for cell in others):
        return columns  # the matrix is something else, such as the photo
    vectors = [group or [cell] for group, cell in zip(groups, columns[place], strict=True)]
    return [
        [*chain.from_iterable(vectors if at == place else map(_shared_out, column, counts))]
        for at, column in enumerate(columns)
    ]


def length_of(value: object) -> int:
    """The items of a list or the rows of an array; 0 for anything else."""
    if isinstance(value, np.ndarray):
        return len(value) if value.ndim else 0
    return len(value) if isinstance(value, list) else 0


def are_batches(value: list[Any]) -> bool:
    """Whether these are matrices as a data loader cuts them, and not one for each person."""
    if len(value) < 2 or not all(isinstance(one, np.ndarray) and one.ndim == 2 for one in value):
        return False
    (size, width), last = value[0].shape, len(value[-1])
    alike = all(one.shape == (size, width) for one in value[:-1]) and value[-1].shape[1] == width
    return alike and width > 1 and not size % 8 and (last < size or last == size >= _LARGE_BATCH)


def _is_embedding(cell: Any, batch: int) -> bool:
    long = length_of(cell) >= _MIN_FEATURES and len(cell) != batch
    return long and isinstance(cell[0], float | np.floating)


def _vectors_in(cell: Any, shortest: int) -> list[Any] | None:
    """The rows of a matrix or of a list of vectors; None for anything else."""
    if isinstance(cell, np.ndarray):
        cell = cell.squeeze() if cell.ndim > 2 else cell  # pooling leaves n × d × 1 × 1
        matrix = cell.ndim == 2 and cell.dtype.kind in NUMERIC_KINDS and cell.shape[1] >= shortest
        return list(cell) or None if matrix else None
    if not isinstance(cell, list) or not cell:
        return None
    if isinstance(cell[0], dict) and all(isinstance(one, dict) and "0" in one for one in cell):
        cell = [list(one.values()) for one in cell]  # as JavaScript writes a Float32Array
    first = cell[0]
    vector = _kind(first) == (1, "number") and len(first) >= shortest
    return cell if vector else None


def _shared_out(cell: Any, count: int) -> list[Any]:
    if isinstance(cell, np.ndarray) and cell.shape[:1] == (count,):
        return cell.tolist() if cell.ndim == 1 else list(cell)
    if isinstance(cell, list) and len(cell) == 1:
        return cell * count
    # Too few or too many names stay so, and are reported.
    shared = isinstance(cell, list) and (len(cell) == count or _kind(cell) == (1, "text"))
    return cell if shared else [cell] * count


def _kind(value: Any) -> tuple[int, str]:
    """How deep the first item lies in lists and arrays, and what it is."""
    depth = 0
    while length_of(value):
        depth, value = depth + 1, value[0]
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    return depth, "dict" if isinstance(value, dict) else "text" if isinstance(
        value, str | bytes
    ) else "number"


def _is_empty(part: Any) -> bool:
    return not part.size if isinstance(part, np.ndarray) else part in ([], {})


def _joined(parts: list[Any]) -> Any:
    first = parts[0]
    if isinstance(first, dict):
        return _joined_mappings(parts)
    if not isinstance(first, list | np.ndarray) or _is_row(first):
        return parts
    shapes = {part.shape[1:] if isinstance(part, np.ndarray) else None for part in parts}
    if len(shapes) == 1 and None not in shapes:
        return np.concatenate(parts)
    return [*chain.from_iterable(parts)]


def _is_row(part: Any) -> bool:
    """Whether this is one vector or a tuple such as (name, vector), and no batch."""
    if isinstance(part, np.ndarray) and not part.dtype.hasobject:
        # Quantised embeddings have bytes for values, and labels wider integers.
        return part.ndim == 1 and (part.dtype.kind == "f" or part.dtype.itemsize == 1)
    return isinstance(part[0], float) or len(set(map(_kind, part))) > 1


def _joined_mappings(parts: list[dict[Any, Any]]) -> Any:
    keys = [key for part in parts for key in part]
    merged = {key: one for part in parts for key, one in part.items()}
    if len(merged) == len(keys):
        return merged
    described = any(meaning(str(key)) in FEATURE_NAMES for key in merged)
    if described or any(_kind(one)[1] == "text" or not _kind(one)[0] for one in merged.values()):
        return parts  # records
    # A person who was registered again has the vectors of both times.
    return [{"identity": key, "embedding": one} for part in parts for key, one in part.items()]
