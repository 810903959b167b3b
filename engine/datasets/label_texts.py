"""One spelling for a label, whether it was stored as text, bytes, an integer or a float."""

import re
from decimal import Decimal

import numpy as np

from engine.arrays import Array
from engine.datasets.labels import tidy
from engine.datasets.spellings import is_number
from engine.datasets.tables.decoding import decode

# As programs spell them. "Nan" and "Na" are names, and "none" is an answer to "which glasses?".
_UNKNOWN = frozenset(("", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null"))
_WRITTEN_AS_FLOAT = re.compile(r"-?(0|[1-9]\d*)\.(0+|\d+[eE][-+]\d\d)")


def label_texts(values: Array) -> list[str | None]:
    """None where unknown. 7.0 and "7.0" become "7", but "007" stays as it is."""
    stored = (values.astype(str) if values.dtype.kind in "fM" else values).tolist()
    spelling = {value: _text(value) for value in set(stored)}
    known = set(spelling.values()) - _UNKNOWN
    final = {text: text for text in known}
    if all(map(is_number, known)):
        final = {text: _plain_number(text) for text in known}
    elif all(len(text) == 2 and text.isupper() for text in known):
        final["NA"] = "NA"  # beside EU and AS, it is North America
    lookup = {value: final.get(text) for value, text in spelling.items()}
    return [lookup[value] for value in stored]


def _text(value: object) -> str:
    if isinstance(value, bytes):
        value = decode(value)
    return "" if value is None else tidy(str(value))


def _plain_number(text: str) -> str:
    text = text.replace(",", ".")
    if not _WRITTEN_AS_FLOAT.fullmatch(text):
        return text
    exact = Decimal(text)
    return str(int(exact)) if exact == int(exact) else str(np.float64(text))
