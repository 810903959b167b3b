"""JSON for dataclasses, documents and summaries. A number that is not finite becomes null."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

Value = TypeVar("Value")


def to_json(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=_plain)


def from_json(text: bytes, kind: type[Value]) -> Value:
    """Raises `msgspec.DecodeError` unless the text holds a well-formed `kind`."""
    return msgspec.json.decode(text, type=kind, dec_hook=_rich)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    raise NotImplementedError(type(value))


def _rich(kind: type, value: Any) -> object:
    return Path(value) if kind is Path else np.array(value, dtype=np.float64)
