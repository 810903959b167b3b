"""From bytes and stored values to text, and whether a text spells a number or a missing value."""

from __future__ import annotations

import codecs
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TextIO, TypeVar

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import SILENT, Progress
from engine.core.workers import blocks
from engine.data.labels import LABEL_BLOCK, tidy

_MEMORY_PER_BYTE = 4  # the text, and what is made of it
_BLOCK = 1 << 20  # bytes or characters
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


def _encoding_of(data: bytes, encodings: Sequence[str]) -> str | None:
    """The encoding by its byte-order mark, or else the first that fits, if any does."""
    if data.isascii():
        return encodings[0]
    from charset_normalizer import from_bytes  # slow to import

    # It is kept from judging how much the text looks like prose, which a table does not.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=[*encodings],
        preemptive_behaviour=False,
    ).best()
    return None if match is None else match.encoding


@dataclass(frozen=True)
class TextFile:
    """A file that is decoded a part at a time, and as often as needed."""

    path: Path
    encoding: str
    named: str | None  # the encoding as the user gave it
    stored: os.stat_result

    @classmethod
    def of(cls, path: Path, named: str | None = None, progress: Progress = SILENT) -> TextFile:
        """The file in the `named` encoding, or else in that of its first part beyond ASCII."""
        stored = path.stat()
        encoding = named or _encoding_of(_beyond_ascii(path, progress), _ENCODINGS)
        if encoding is None:
            raise _not_text(path)
        return cls(path, encoding, named, stored)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """A stream for `read`, in which all lines end in "\\n"."""
        now = self.path.stat()
        if (now.st_size, now.st_mtime_ns) != (self.stored.st_size, self.stored.st_mtime_ns):
            raise InputError(f"{self.path.name} changed while it was being read. Open it again.")
        try:
            stream = self.path.open(encoding=self._codec())
        except LookupError as error:
            raise self._undecodable(error) from error
        with stream:
            yield stream

    def read(self, stream: TextIO, characters: int) -> str:
        """So many characters and the rest of their last line, without a byte-order mark."""
        mark = "" if stream.buffer.tell() else "\ufeff"
        try:
            text = stream.read(characters) + stream.readline()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # it counts from the start of its part
                before = stream.buffer.tell() - len(error.object)
                error.start, error.end = error.start + before, error.end + before
            raise self._undecodable(error) from error
        if "\0" in text:
            raise _not_text(self.path)
        return text.removeprefix(mark)

    def share_read(self, stream: TextIO) -> float:
        return min(1, stream.buffer.tell() / max(1, self.stored.st_size))

    def _codec(self) -> str:
        """Python's streams of UTF-16 and UTF-32 insist on a byte-order mark, or on its absence."""
        name = codecs.lookup(self.encoding).name
        if name not in ("utf-16", "utf-32"):
            return self.encoding
        with self.path.open("rb") as stream:
            big = stream.read(4).startswith("\ufeff".encode(f"{name}-be"))
        return f"{name}-{'be' if big else 'le'}"

    def _undecodable(self, error: Exception) -> InputError:
        if self.named is None:
            return _not_text(self.path)
        return InputError(f"{self.path.name} cannot be read as {self.named}: {error}.")


def _beyond_ascii(path: Path, progress: Progress) -> bytes:
    """The first block of a file that is not ASCII, and so much more that no character is cut."""
    with path.open("rb") as stream:
        while (block := stream.read(_BLOCK)) and block.isascii():
            progress.check()
        parts = [block]
        while not parts[-1][-4:].isascii():
            parts.append(stream.read(_BLOCK // 16))
    return b"".join(parts)


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path.name} is in no known format, and is not text in UTF-8, UTF-16 with a "
        "byte-order mark, or Windows-1252. If it is text, name its encoding."
    )


def read_text(path: Path, encoding: str | None = None) -> str:
    """All the text of a `TextFile`. Refused if empty or binary."""
    require_memory(path.name, _MEMORY_PER_BYTE * path.stat().st_size)
    file = TextFile.of(path, encoding)
    with file.open() as stream:
        text = "".join(iter(partial(file.read, stream, _BLOCK), ""))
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
    texts: list[str] = []
    known: set[str] = set()
    for rows in blocks(len(values), LABEL_BLOCK):
        texts += _respelt(_stored(values[rows]), _text)
        known.update(texts[rows])
    known -= _UNKNOWN
    if values.dtype.kind not in "iub" and all(is_number(text) for text in known):
        return _respelt(texts, lambda text: None if text in _UNKNOWN else _plain_number(text))
    # Beside EU and AS, NA is North America.
    codes = known and all(len(text) == 2 and text.isupper() for text in known)
    unknown = _UNKNOWN - {"NA"} if codes else _UNKNOWN
    return [None if text in unknown else text for text in texts]


def _stored(values: Array) -> list[object]:
    stored: list[object] = (values.astype(str) if values.dtype.kind in "fM" else values).tolist()
    return stored


def _respelt(values: list[Given], spell: Callable[[Given], Spelt]) -> list[Spelt]:
    """Labels repeat, so each is spelt once in a block."""
    spelt: list[Spelt] = []
    for rows in blocks(len(values), LABEL_BLOCK):
        spelling = {value: spell(value) for value in set(values[rows])}
        spelt += map(spelling.__getitem__, values[rows])
    return spelt


def _text(value: object) -> str:
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, bytes):
        value = value.decode(_encoding_of(value, _LABEL_ENCODINGS) or "latin_1")
        value = value.removeprefix("\ufeff")
    return "" if value is None else tidy(str(value))


def _plain_number(text: str) -> str:
    text = text.replace(",", ".")
    if not _WRITTEN_AS_FLOAT.fullmatch(text):
        return text
    exact = Decimal(text)
    return str(int(exact)) if exact == int(exact) else str(np.float64(text))
