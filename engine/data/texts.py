"""From bytes and stored values to text, and whether a text spells a number or a missing value."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.workers import blocks
from engine.data.labels import LABEL_BLOCK, tidy

_MEMORY_PER_BYTE = 4  # the text, and what is made of it
_ENCODINGS = ("utf_8", "utf_16", "utf_32", "cp1252")
# No option names the encoding of an array's bytes. Latin-1 fits any, and keeps labels apart.
_LABEL_ENCODINGS = (*_ENCODINGS, "latin_1")
NUMBER = re.compile(r"(?i)[-+−]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+−]?\d+)?|inf|infinity)")
THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"  # its comma may or may not be a decimal mark
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none")
Given = TypeVar("Given")
Spelt = TypeVar("Spelt")
# As programs spell them. "Nan" and "Na" are names, and "none" is an answer to "which glasses?".
_UNKNOWN = frozenset(("", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null"))
_WRITTEN_AS_FLOAT = re.compile(r"-?(0|[1-9]\d*)\.(0+|\d+[eE][-+]\d\d)")


def decode(data: bytes, encodings: Sequence[str] = _ENCODINGS) -> str | None:
    """The text by its byte-order mark, or else in the first encoding that fits, if any does."""
    from charset_normalizer import from_bytes  # slow to import, and most arrays hold no bytes

    # It is kept from judging how much the text looks like prose, which a table does not.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=[*encodings],
        preemptive_behaviour=False,
    ).best()
    return None if match is None else str(match)


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, in `encoding` or else as `decode` finds it. Refused if empty or binary."""
    require_memory(path.name, _MEMORY_PER_BYTE * path.stat().st_size)
    data = path.read_bytes()
    try:
        text = data.decode(encoding).removeprefix("\ufeff") if encoding else decode(data)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{path.name} cannot be read as {encoding}: {error}.") from error
    if text is None or "\0" in text:
        raise InputError(
            f"{path.name} is in no known format, and is not text in UTF-8, UTF-16 with a "
            "byte-order mark, or Windows-1252. If it is text, name its encoding."
        )
    if not text or text.isspace():
        raise InputError(f"{path.name} is empty.")
    return text


def is_number(text: str) -> bool:
    return NUMBER.fullmatch(text) is not None


def to_number(value: object) -> float | None:
    """NaN for a missing value, and None for anything else that is no number."""
    text = str(value).strip()
    if is_number(text) and not re.match(THOUSANDS, text):
        return float(text.replace(",", ".").replace("−", "-"))
    return math.nan if is_missing(text) else None


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def label_texts(values: Array) -> list[str | None]:
    """None where unknown. 7.0 and "7.0" become "7", but "007" stays as it is."""
    parts = [values[rows] for rows in blocks(len(values), LABEL_BLOCK)]
    texts = [text for part in parts for text in _respelt(_stored(part), _text)]
    known = [text for text in texts if text not in _UNKNOWN]
    if values.dtype.kind not in "iub" and all(is_number(text) for text in known):
        return list(_respelt(texts, lambda text: None if text in _UNKNOWN else _plain_number(text)))
    # Beside EU and AS, NA is North America.
    codes = known and all(len(text) == 2 and text.isupper() for text in known)
    unknown = _UNKNOWN - {"NA"} if codes else _UNKNOWN
    return [None if text in unknown else text for text in texts]


def _stored(values: Array) -> list[object]:
    stored: list[object] = (values.astype(str) if values.dtype.kind in "fM" else values).tolist()
    return stored


def _respelt(values: list[Given], spell: Callable[[Given], Spelt]) -> Iterator[Spelt]:
    """Labels repeat, so each is spelt once in a block."""
    for rows in blocks(len(values), LABEL_BLOCK):
        spelling = {value: spell(value) for value in set(values[rows])}
        yield from map(spelling.__getitem__, values[rows])


def _text(value: object) -> str:
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, bytes):
        value = value.decode() if value.isascii() else decode(value, _LABEL_ENCODINGS)  # for speed
    return "" if value is None else tidy(str(value))


def _plain_number(text: str) -> str:
    text = text.replace(",", ".")
    if not _WRITTEN_AS_FLOAT.fullmatch(text):
        return text
    exact = Decimal(text)
    return str(int(exact)) if exact == int(exact) else str(np.float64(text))
