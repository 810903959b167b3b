"""What a reader finds in a file, before anything is known of its meaning."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from engine.arrays import Array, Floats
from engine.datasets.label_texts import label_texts
from engine.datasets.labels import tally
from engine.datasets.saving import Provenance
from engine.datasets.spellings import is_file_name
from engine.datasets.vocabulary import GENDERS, is_automatic, meaning
from engine.progress import SILENT, Progress

if TYPE_CHECKING:
    from engine.datasets.tables.cells import TextTable

NUMERIC_KINDS = "fiub"
_SAMPLE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Field:
    """A column of a table or an array of an archive. Its values are read only when needed.

    A row that has no vector is all NaN.
    """

    name: str
    stored_shape: tuple[int, ...]
    numeric: bool
    read: Callable[[Progress], Array]

    @classmethod
    def of(cls, name: str, values: Array) -> Field:
        return cls(name, values.shape, values.dtype.kind in NUMERIC_KINDS, lambda _: values)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Without axes of length 1: (n, 1, d) is (n, d), and (1, d) is (d,)."""
        return tuple(size for size in self.stored_shape if size != 1) or (1,)

    @property
    def is_column(self) -> bool:
        return len(self.shape) == 1

    @property
    def is_matrix(self) -> bool:
        return self.numeric and len(self.shape) == 2

    @property
    def width(self) -> int:
        """Features per row, if this holds embeddings."""
        return self.shape[-1]

    @property
    def vectors(self) -> int:
        """The number of rows, if this holds embeddings."""
        return math.prod(self.shape[:-1])

    @property
    def named(self) -> bool:
        return not is_automatic(self.name)

    @cached_property
    def meaning(self) -> str:
        return meaning(self.name)

    @cached_property
    def texts(self) -> list[str | None]:
        """A column as labels, None where unknown."""
        return label_texts(self.read(SILENT).ravel())

    @cached_property
    def counts(self) -> Counter[str]:
        return tally(self.texts)

    @property
    def unique(self) -> bool:
        return len(self.counts) == len(self.texts)

    @cached_property
    def fractional(self) -> bool:
        return self.numeric and any("." in text for text in self.counts)

    @property
    def counts_rows(self) -> bool:
        """Whether the values are 0, 1, 2… or 1, 2, 3…"""
        return self.numeric and any(
            all(text == str(number) for number, text in enumerate(self.texts, first))
            for first in (0, 1)
        )

    @cached_property
    def holds_file_names(self) -> bool:
        return bool(self.counts) and all(map(is_file_name, self.counts))

    @cached_property
    def holds_genders(self) -> bool:
        """Allowing for a few rows that say something else, such as "unknown"."""
        sample = list(filter(None, self.texts))
        sample = sample[:: len(sample) // _SAMPLE_ROWS + 1]
        return 2 * sum(text.lower() in GENDERS for text in sample) > len(sample)


@dataclass(frozen=True, eq=False)
class Contents:
    """The fields of one file. Their names are unique."""

    name: str
    fields: Sequence[Field]
    tabular: bool = False  # the fields are columns side by side
    keyed: bool = False  # each field is known to hold the vectors of one file or person
    table: TextTable | None = None  # the cells behind the fields, in the same order
    column_major: bool = False  # from MATLAB, where samples often stand in columns
    notes: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)
    face_boxes: Floats | None = None


def with_unique_names(fields: Sequence[Field]) -> list[Field]:
    """Fields without a name are called by their place, and repeated names are numbered."""
    seen: Counter[str] = Counter()
    renamed = []
    for place, one in enumerate(fields, 1):
        name = one.name or f"column {place}"
        seen[name] += 1
        name = name if seen[name] == 1 else f"{name} ({seen[name]})"
        renamed.append(one if name == one.name else replace(one, name=name))
    return renamed
