"""JSON for dataclasses, documents and summaries. A number that is not finite becomes null."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec
import numpy as np

from engine.core.paths import native_path
from engine.core.wording import legible

Value = TypeVar("Value")
Summary: TypeAlias = dict[str, Any]
"""What `--json` prints: fractions, radians, and None for what the data cannot support."""


def to_json(value: object) -> bytes:
    """The value as JSON. It is valid UTF-8, also if a file name in it is not."""
    return msgspec.json.encode(with_texts(value, legible), enc_hook=_plain)


def to_ascii_json(value: object) -> str:
    r"""The value as JSON with \u00eb for ë, so that a reader's code page cannot spoil a name."""
    return re.sub(r"[^\0-\x7f]+", lambda run: json.dumps(run[0])[1:-1], to_json(value).decode())


def with_texts(value: object, change: Callable[[str], str]) -> object:
    """The value as dictionaries and lists, with `change` applied to each text and path in it."""

    def visit(part: Any) -> Any:
        if isinstance(part, str):
            return change(part)
        if isinstance(part, dict):
            return {visit(key): visit(one) for key, one in part.items()}
        return [*map(visit, part)] if isinstance(part, list | tuple) else part

    return visit(msgspec.to_builtins(value, enc_hook=_plain))


def from_plain(value: object, kind: type[Value]) -> Value:
    """What `with_texts` gave, as a `kind` again."""
    return msgspec.convert(value, kind, dec_hook=_rich)


def from_json(text: bytes, kind: type[Value]) -> Value:
    """Decode JSON as a `kind`, or raise `msgspec.DecodeError`."""
    return msgspec.json.decode(text, type=kind, dec_hook=_rich)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    raise NotImplementedError(type(value))


def _rich(kind: type, value: Any) -> object:
    return Path(native_path(value)) if kind is Path else np.array(value, dtype=np.float64)
