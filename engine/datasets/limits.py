"""The largest inputs that are read, checked before memory is set aside for them."""

import psutil

from engine.errors import InputError

MAX_ROWS = 5_000_000
MAX_FEATURES = 65_536


def require_within_limits(name: str, rows: int, features: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"{name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Use a part of it."
        )
    if features > MAX_FEATURES:
        raise InputError(
            f"{name} has {features:,} features per row, and the limit is {MAX_FEATURES:,}. "
            "Check that it holds one embedding per row."
        )


def require_memory(name: str, size: int) -> None:
    free = psutil.virtual_memory().available
    if size > free:
        raise InputError(
            f"Reading {name} needs about {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            "is free. Close other programs, or use fewer rows."
        )
