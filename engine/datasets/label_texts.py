"""One spelling for a label, whether it was stored as text, bytes, an integer or a float."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import TypeVar

import numpy as np

from engine.arrays import Array
from engine.datasets.labels import LABEL_BLOCK, tidy
from engine.datasets.spellings import is_number
from engine.datasets.tables.decoding import decode
from engine.workers import blocks

Given = TypeVar("Given")
Spelt = TypeVar("Spelt")

# As programs spell them. "Nan" and "Na" are names, and "none" is an answer to "which glasses?".
_UNKNOWN = frozenset(("", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null"))
_WRITTEN_AS_FLOAT = re.compile(r"-?(0|[1-9]\d*)\.(0+|\d+[eE][-+]\d\d)")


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
        value = decode(value)
    return "" if value is None else tidy(str(value))


def _plain_number(text: str) -> str:
    text = text.replace(",", ".")
    if not _WRITTEN_AS_FLOAT.fullmatch(text):
        return text
    exact = Decimal(text)
    return str(int(exact)) if exact == int(exact) else str(np.float64(text))
