"""What a piece of text spells: a number, the lack of a value, or the name of a file."""

import math
import re

from engine.photos.files import PHOTO_SUFFIXES

NUMBER = re.compile(r"(?i)[-+−]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+−]?\d+)?|inf|infinity)")
THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"  # its comma may or may not be a decimal mark
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none")
FILE_SUFFIXES = (*PHOTO_SUFFIXES, ".npy")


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


def is_file_name(text: str) -> bool:
    return text.lower().endswith(FILE_SUFFIXES)
