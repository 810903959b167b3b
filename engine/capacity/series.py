"""Sets that are named by a number, such as checkpoints or truncation values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

MIN_SETS = 3
# A hyphen is a minus sign only where it cannot be a separator, as in psi_-0.5 or psi=-1.
_NUMBER = re.compile(r"((?:(?<![^\W_])-)?\d+(?:\.\d+)?(?:e[-+]?\d{1,2})?(?:[kM](?![A-Za-z]))?)")
_LAST_WORD = re.compile(r"[^\W\d_]{2,}(?=[\W_]*$)")
_MULTIPLES = {"k": 1e3, "M": 1e6}


@dataclass(frozen=True)
class Series:
    """The number in each set's name, and the word before it."""

    label: str
    values: tuple[float, ...]


def find_series(names: Sequence[str]) -> Series | None:
    """The series of names that differ only in a number, or in numbers that rise together."""
    pieces = [_NUMBER.split(name) for name in names]
    if len(names) < MIN_SETS or len({tuple(own[::2]) for own in pieces}) > 1:
        return None
    columns = zip(*(map(_value, own[1::2]) for own in pieces), strict=True)
    varying = {place: values for place, values in enumerate(columns) if len(set(values)) > 1}
    orders = {tuple(sorted(range(len(names)), key=own.__getitem__)) for own in varying.values()}
    if len(orders) != 1:
        return None
    place, values = next(iter(varying.items()))
    word = _LAST_WORD.search(pieces[0][2 * place])
    label = word[0] if word else "Number in the name"
    return Series(label, values) if len(set(values)) == len(values) else None


def _value(text: str) -> float:
    return float(text.rstrip("kM")) * _MULTIPLES.get(text[-1], 1)
