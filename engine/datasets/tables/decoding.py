"""Bytes to text."""

from pathlib import Path

from engine.errors import InputError
from engine.memory import require_memory

_MEMORY_PER_BYTE = 4  # the text, and what is made of it


def decode(data: bytes) -> str | None:
    """By the byte-order mark, or else as UTF-8 if it is that, or else as Windows-1252."""
    from bs4.dammit import UnicodeDammit  # slow to import, and most arrays hold no bytes

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup


def read_text(path: Path, encoding: str | None = None) -> str:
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
