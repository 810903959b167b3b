"""A column of text labels, held as small integers."""

from __future__ import annotations

import heapq
import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, repeat

import numpy as np

from engine.core.arrays import Doubles, Integers, Mask
from engine.core.wording import legible
from engine.core.workers import blocks

UNKNOWN = -1
MAX_CODES = 10  # up to so many different numbers name categories, as 0 and 1 do for gender
LABEL_BLOCK = 1 << 15
"""Labels per call of a built-in such as `sorted`, which lets no other thread run until it ends."""


def tidy(text: str) -> str:
    """One spelling for text that looks the same: plain spaces, none outside, accents composed."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))


def tally(texts: Sequence[str | None]) -> Counter[str]:
    """How often each text occurs that is not blank."""
    counts: Counter[str] = Counter()
    for rows in blocks(len(texts), LABEL_BLOCK):
        counts.update(filter(None, texts[rows]))
    return counts


def _in_order(texts: list[str]) -> tuple[str, ...]:
    runs = [sorted(texts[rows]) for rows in blocks(len(texts), LABEL_BLOCK)]
    return tuple(text for text, _ in groupby(heapq.merge(*runs)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of labels: row i has `values[codes[i]]`, or none if its code is `UNKNOWN`.

    `values` is sorted, and each of them occurs in at least one row.
    """

    codes: Integers
    values: tuple[str, ...]

    @classmethod
    def from_texts(cls, texts: Sequence[str | None], *, fold_case: bool = False) -> Labels:
        """Labels from a text per row; a blank one is unknown.

        With `fold_case`, texts that differ in case are one label, in its commonest spelling.
        """
        counts = tally(texts)
        spelling = {text: tidy(legible(text)) for text in counts if text.strip()}
        if fold_case:
            commonest: dict[str, str] = {}
            for text in sorted(spelling, key=lambda text: (counts[text], spelling[text])):
                commonest[_folded(spelling[text])] = spelling[text]
            spelling = {text: commonest[_folded(clean)] for text, clean in spelling.items()}
        values = _in_order(list(spelling.values()))
        position = {value: code for code, value in enumerate(values)}
        code_of: dict[str | None, int] = {text: position[clean] for text, clean in spelling.items()}
        codes = np.empty(len(texts), np.int32)
        for rows in blocks(len(texts), LABEL_BLOCK):
            codes[rows] = np.fromiter(map(code_of.get, texts[rows], repeat(UNKNOWN)), np.int32)
        return cls(codes, values)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def known(self) -> Mask:
        return np.not_equal(self.codes, UNKNOWN)

    def text(self, row: int) -> str | None:
        code = int(self.codes[row])
        return None if code == UNKNOWN else self.values[code]

    def texts(self) -> list[str | None]:
        lookup = [*self.values, None]
        return [lookup[code] for code in self.codes.tolist()]

    def counts(self) -> Integers:
        """The number of rows with each value."""
        return np.bincount(self.codes[self.known], minlength=len(self.values))

    def groups(self) -> list[Integers]:
        """For each value, its rows in rising order."""
        order = np.argsort(self.codes, kind="stable")[np.count_nonzero(~self.known) :]
        return [*np.split(order, np.cumsum(self.counts()))[:-1]]

    def groups_like(self, other: Labels) -> bool:
        """Whether the rows known to both are grouped alike, whatever the groups are called."""
        both = self.known & other.known
        ours, theirs = self.codes[both].astype(np.int64), other.codes[both]
        pairs = np.unique(ours * len(other.values) + theirs)
        return len(pairs) == len(np.unique(ours)) == len(np.unique(theirs))

    def subset(self, rows: Integers) -> Labels:
        codes = self.codes[rows]
        used = np.unique(codes[codes != UNKNOWN])
        renumbered = np.full(len(self.values) + 1, UNKNOWN, np.int32)
        renumbered[used] = np.arange(len(used))
        return Labels(renumbered[codes], tuple(self.values[code] for code in used.tolist()))

    @cached_property
    def value_numbers(self) -> Doubles:
        """Each of `values` as a finite number, or NaN."""
        return np.array([_number(value) for value in self.values], np.float64)

    @property
    def quantities(self) -> Doubles | None:
        """Each row's number, NaN where it has none; None if there are too few to be a measure."""
        if np.isfinite(self.value_numbers).sum() <= MAX_CODES:
            return None
        return np.append(self.value_numbers, np.nan)[self.codes]


def _number(text: str) -> float:
    try:
        return number if math.isfinite(number := float(text)) else math.nan
    except ValueError:
        return math.nan
