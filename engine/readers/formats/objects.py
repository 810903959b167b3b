"""The fields of nested lists, dicts and arrays, as pickles, JSON and MATLAB hold them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.data.dataset import MAX_ROWS, require_within_limits
from engine.data.texts import is_missing, is_number, label_texts, to_number
from engine.readers.files import is_file_name
from engine.readers.formats.batches import are_batches, length_of, one_row_each
from engine.readers.formats.fields import NUMERIC_KINDS, Field, FileFields, with_unique_names
from engine.readers.vocabulary import FEATURE_NAMES, IDENTITY_NAMES, meaning

_MAX_DEPTH = 6
_MAX_SETS = 4
_SAMPLE_ROWS = 200
_NUMBER_TYPES = (int, float, np.number)
_SCALAR_TYPES = (str, bytes, int, float, np.generic, type(None))


def contents_of(name: str, value: object, progress: Progress) -> FileFields:
    """The fields of the file `name`, whose whole content is `value`."""
    notes: tuple[str, ...] = ()
    if isinstance(value, list) and are_batches(value):
        notes = (f"The {len(value):,} matrices of {name} were taken as batches of one set.",)
        value = np.concatenate(value)
    fields = with_unique_names(fields_of(name, "", value, progress))
    return FileFields(name, fields, tabular=len(fields) > 1 and _is_table(value), notes=notes)


def fields_of(name: str, key: str, value: object, progress: Progress) -> list[Field]:
    """The fields under `key` in the file `name`. Nested keys are joined by slashes."""
    return list(_Walk(name, progress).fields(key, value, 0))


def _uneven(name: str, key: str, row: int, width: int, usual: int) -> InputError:
    place = f" of “{key}”" if key else ""
    return InputError(
        f"{name}: row {row + 1:,}{place} has {width:,} values where the others have {usual:,}. "
        "All embeddings must come from one extractor and be complete."
    )


class _Walk:
    """Descends through one value, and limits how deep and how long that can go."""

    def __init__(self, name: str, progress: Progress) -> None:
        self._name, self._progress = name, progress
        self._visits = 0

    def fields(self, key: str, value: Any, depth: int) -> Iterator[Field]:
        self._progress.check()
        self._visits += 1
        if depth > _MAX_DEPTH or self._visits > MAX_ROWS:
            raise InputError(f"{self._name} is nested too deeply to be a set of embeddings.")
        if isinstance(value, dict):
            yield from self._mapping(key, value, depth + 1)
        elif isinstance(value, np.ndarray):
            yield from self._array(key, value, depth + 1)
        elif isinstance(value, list):
            yield from self._sequence(key, value, depth + 1)
        elif value is None:
            yield Field.of(key, np.empty(0))
        elif isinstance(value, _SCALAR_TYPES):
            yield Field.of(key, np.array(value, object))

    def _mapping(self, key: str, mapping: dict[Any, Any], depth: int) -> Iterator[Field]:
        names = label_texts(np.fromiter(mapping, object, len(mapping)))
        members = list(mapping.values())
        if _is_split_table(mapping):
            yield from self._columns(key, list(mapping["columns"]), mapping["data"], depth)
            return
        paths = all(is_file_name(name or "") for name in names)
        # A key may have a list of records, as deepface gives for a photo. A few such keys are sets.
        listed = paths or len(names) > _MAX_SETS
        groups = [one if listed and isinstance(one, list) else [one] for one in members]
        if any(groups) and all(self._is_record(one) for group in groups for one in group):
            pairs = zip(names, groups, strict=True)
            rows = [(name, one) for name, group in pairs for one in group or [None]]
            yield Field.of("identity" if paths else "", np.array([row[0] for row in rows], object))
            yield from self._sequence(key, [row[1] for row in rows], depth)
            return
        if _are_columns(mapping):
            members = [list(member.values()) for member in members]
        members = _batches_joined(names, members)
        for name, given, member in zip(names, mapping, members, strict=True):
            yield from self.fields(_join(key, name or str(given)), member, depth)

    def _is_record(self, member: object) -> bool:
        """Whether it describes one row, by holding one embedding."""
        if not isinstance(member, dict):
            return False
        found = [one for name, one in member.items() if meaning(str(name)) in FEATURE_NAMES]
        return bool(found) and self._vectors(found) is not None

    def _array(self, key: str, values: Array, depth: int) -> Iterator[Field]:
        if values.dtype.names:
            for name in values.dtype.names:
                yield from self.fields(_join(key, name), values[name], depth)
        elif values.dtype.hasobject:
            yield from self.fields(key, values.tolist(), depth - 1)
        elif values.dtype.kind in "SU" and values.ndim == 2 and values.shape[1] > 1:
            yield from self._columns(key, [], values.tolist(), depth)
        else:
            yield Field.of(key, values)

    def _sequence(self, key: str, items: list[Any], depth: int) -> Iterator[Field]:
        kinds = set(map(type, items)) - {type(None)}
        if all(issubclass(kind, _SCALAR_TYPES) for kind in kinds):
            yield _column(key, items, kinds)
        elif kinds == {dict}:
            records = [item or {} for item in items]
            names = list(dict.fromkeys(name for record in records for name in record))
            columns = [[record.get(name) for record in records] for name in names]
            for name, cells in zip(names, one_row_each(names, columns), strict=True):
                yield from self.fields(_join(key, str(name)), cells, depth)
        elif (vectors := self._vectors(items)) is not None:
            yield self._matrix(key, vectors)
        elif meaning(key) in FEATURE_NAMES and kinds == {list}:
            yield self._matrix(key, [self._parsed(key, *numbered) for numbered in enumerate(items)])
        elif _are_rows(items):
            if len({len(item) for item in items}) == 1:
                yield from self._columns(key, _deepface_names(items[0]), items, depth)
        elif not key:  # such as (embeddings, labels)
            for place, item in enumerate(items):
                yield from self.fields(f"arr_{place}", item, depth)

    def _columns(
        self, key: str, names: list[Any], rows: Sequence[Any], depth: int
    ) -> Iterator[Field]:
        columns = [list(cells) for cells in zip(*rows, strict=False)]
        for place, cells in enumerate(one_row_each(names[: len(columns)], columns)):
            name = _join(key, str(names[place])) if place < len(names) else ""
            yield from self.fields(name, cells, depth)

    def _vectors(self, items: list[Any]) -> list[Array] | None:
        """Each item as a flat array, empty if absent; None unless all are vectors of numbers."""
        vectors = []
        for item in items:
            self._progress.check()
            while isinstance(item, list) and len(item) == 1 and isinstance(item[0], list):
                item = item[0]
            if isinstance(item, list):
                if not all(map(_is_number_type, set(map(type, item)))):
                    return None
                item = _numbers(item)
            elif item is None or (isinstance(item, float) and np.isnan(item)):
                item = np.empty(0)
            if not isinstance(item, np.ndarray) or item.dtype.kind not in NUMERIC_KINDS:
                return None
            if item.squeeze().ndim > 1:
                return None
            vectors.append(item.ravel())
        return vectors

    def _parsed(self, key: str, row: int, item: list[Any] | None) -> Array:
        """A vector that has text among its numbers."""
        self._progress.check()
        cells = [cell if isinstance(cell, _SCALAR_TYPES) else "[…]" for cell in item or ()]
        numbers = list(map(to_number, cells))
        if None in numbers:
            wrong = str(cells[numbers.index(None)])[:40]
            raise InputError(
                f"{self._name}, row {row + 1:,} of “{key}”: “{wrong}” is not a number. "
                "Each row must be one vector."
            )
        return np.array(numbers)

    def _matrix(self, key: str, vectors: list[Array]) -> Field:
        widths = Counter(len(vector) for vector in vectors if len(vector))
        usual = max(widths, key=widths.__getitem__, default=0)

        def read(progress: Progress) -> Array:
            require_within_limits(self._name, len(vectors), usual)
            dtype = np.result_type(np.float32, *{vector.dtype for vector in vectors})
            require_memory(self._name, dtype.itemsize * len(vectors) * usual)
            matrix = np.full((len(vectors), usual), np.nan, dtype)
            for row, vector in enumerate(vectors):
                progress.check()
                if len(vector) == usual:
                    matrix[row] = vector
                elif len(vector):
                    raise _uneven(self._name, key, row, len(vector), usual)
            return matrix

        return Field(key, (len(vectors), usual), True, read)


def _batches_joined(names: Sequence[object], members: list[Any]) -> list[Any]:
    """A dict's members. Its embeddings and the lists beside them may have an item per batch."""
    named = (
        one for name, one in zip(names, members, strict=True) if meaning(str(name)) in FEATURE_NAMES
    )
    batches = next(named, None)
    if not isinstance(batches, list) or not batches:
        return members
    places = [at for at, one in enumerate(members) if length_of(one) == len(batches)]
    columns = one_row_each([names[at] for at in places], [members[at] for at in places])
    joined = dict(zip(places, columns, strict=True))
    return [joined.get(at, one) for at, one in enumerate(members)]


def _column(key: str, items: list[Any], kinds: set[type]) -> Field:
    # Kept as objects: as floats, long identity numbers would merge.
    values = np.array(items, object)
    numeric = all(map(_is_number_type, kinds))
    if not numeric:
        # Numbers with a stray "N/A" among them, or written as text, are numbers still.
        sample = [item for item in items[:_SAMPLE_ROWS] if not is_missing(str(item))]
        numbers = [item for item in sample if is_number(str(item))]
        measured = any(not isinstance(item, str) or "." in item for item in numbers)
        numeric = measured and 2 * len(numbers) >= len(sample)
    return Field(key, values.shape, numeric, lambda _: values)


def _numbers(items: list[Any]) -> Array:
    try:
        return np.array(items, np.float64)
    except OverflowError:
        return np.full(len(items), np.inf)


def _is_number_type(kind: type) -> bool:
    return kind is type(None) or issubclass(kind, _NUMBER_TYPES)


def _are_rows(items: Any) -> bool:
    """Whether these are lists that begin alike, which (embeddings, labels) are not."""
    if not isinstance(items, list) or not all(isinstance(item, list) and item for item in items):
        return False
    return len({isinstance(item[0], list | np.ndarray) for item in items}) == 1


def _is_table(value: object) -> bool:
    return not isinstance(value, dict) or _is_split_table(value) or _are_columns(value)


def _is_split_table(mapping: dict[Any, Any]) -> bool:
    """Whether this is a table as pandas writes it with orient="split"."""
    return isinstance(mapping.get("columns"), list) and _are_rows(mapping.get("data"))


def _are_columns(mapping: dict[Any, Any]) -> bool:
    """Whether this is a table as pandas writes it by default: {column: {row: cell}}."""
    if not mapping or not all(isinstance(one, dict) and one for one in mapping.values()):
        return False
    first, *others = mapping.values()
    known = any(meaning(str(name)) in (*FEATURE_NAMES, *IDENTITY_NAMES) for name in mapping)
    numbered = all(str(row).isdigit() for row in first)
    plain = all(isinstance(cell, _SCALAR_TYPES) for cell in first.values())
    return (numbered and (known or plain)) and all(one.keys() == first.keys() for one in others)


def _deepface_names(row: list[Any]) -> list[str]:
    """Before it wrote dicts, deepface wrote [path, embedding, x, y, w, h]."""
    path_first = isinstance(row[0], str) and is_file_name(row[0])
    if path_first and len(row) in (2, 6) and isinstance(row[1], list | np.ndarray):
        return ["identity", "embedding", *(f"target_{side}" for side in "xywh")]
    return []


def _join(key: str, name: str) -> str:
    return f"{key}/{name}" if key and name else name or key
