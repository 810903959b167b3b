"""The largest inputs that are read, checked before memory is set aside for them."""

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
