"""The one form in which embeddings and their labels reach every job."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from engine.arrays import Floats, Integers
from engine.datasets.columns import ColumnUse
from engine.datasets.extractor import Extractor, require_same_extractor
from engine.datasets.labels import UNKNOWN, Labels
from engine.datasets.source import Source
from engine.datasets.unit_rows import UnitRows
from engine.errors import InputError


@dataclass(frozen=True)
class SkippedRow:
    """A failure to acquire. `row` is its place in the input, from 0."""

    row: int
    reason: str
    name: str | None = None
    identity: str | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """The usable rows of an input, in their order. Made by `assemble`; never changed after."""

    title: str
    embeddings: Floats  # n × d as given, not normalised
    lengths: Floats
    input_rows: Integers  # each row's place in the input, from 0
    identities: Labels | None = None
    names: Sequence[str] | None = None  # each row's file name
    attributes: Mapping[str, Labels] = field(default_factory=dict)  # keys in lower case
    skipped: tuple[SkippedRow, ...] = ()
    notes: tuple[str, ...] = ()  # what users should know of how it was read
    extractor: Extractor | None = None
    source: Source | None = None
    photo_folder: Path | None = None  # `names` are relative to it
    face_boxes: Floats | None = None  # n × (left, top, width, height) as shares of the photo
    identities_from_folders: bool = False  # a guess, which capacity takes only once confirmed
    several_faces: tuple[str, ...] = ()  # names of the photos that show more than one face
    read_at: float = field(default_factory=time.time)  # a file changed later is not this data
    warnings: tuple[str, ...] = ()  # notes that must not be missed
    columns: tuple[ColumnUse, ...] = ()  # how its files were read
    repeats: int = 0  # exact repeats that a job has left out of it

    def __len__(self) -> int:
        return len(self.embeddings)

    @property
    def dimension(self) -> int:
        return int(self.embeddings.shape[1])

    @property
    def unit(self) -> UnitRows:
        return UnitRows(self.embeddings, self.lengths)

    @property
    def people(self) -> int:
        return len(self.identities.values) if self.identities else 0

    @property
    def is_sample(self) -> bool:
        """Whether this is one of the built-in synthetic sets."""
        return bool(self.source and self.source.sample)

    @property
    def identity_labels(self) -> Labels:
        """`identities`, all unknown where there are none."""
        return self.identities or Labels(np.full(len(self), UNKNOWN, np.int32), ())

    def row_name(self, row: int) -> str:
        """How to point users to a row: its file name, or its place in the input, from 1."""
        name = self.names[row] if self.names else ""
        return name or f"row {self.input_rows[row] + 1}"

    def photo(self, row: int) -> str | None:
        """The path of the photo behind a row, where that is known."""
        return (
            str(self.photo_folder / self.names[row]) if self.photo_folder and self.names else None
        )

    def subset(self, rows: Integers) -> Dataset:
        """A copy of the chosen rows. For embeddings alone, `unit.subset` copies nothing."""
        return replace(
            self,
            embeddings=self.embeddings[rows],
            lengths=self.lengths[rows],
            input_rows=self.input_rows[rows],
            identities=None if self.identities is None else self.identities.subset(rows),
            names=None if self.names is None else [self.names[row] for row in rows],
            attributes={name: labels.subset(rows) for name, labels in self.attributes.items()},
            face_boxes=None if self.face_boxes is None else self.face_boxes[rows],
            skipped=(),
            source=None,
            repeats=0,
        )

    def attribute(self, name: str, field: str | None = None) -> Labels:
        """The attribute of that name, in any case; `field` is the setting that asked for it."""
        self.require_rows(1, f"reading “{name}”", field)
        labels = self.attributes.get(name.strip().lower())
        if labels is None:
            others = ", ".join(self.attributes)
            remedy = f"It has: {others}." if others else "Add a labels file that has it."
            raise InputError(f"{self.title} has no attribute “{name}”. {remedy}", field)
        return labels

    def require_identities(self, purpose: str, field: str | None = None) -> Labels:
        """`purpose` completes the sentence "… needs to know who each row shows"."""
        self.require_rows(1, purpose, field)
        if self.identities is None or not self.identities.values:
            raise InputError(
                f"{self.title} has no identities, and {purpose} needs to know who each row shows. "
                "Add a labels file with an identity column, or choose that column. If each "
                "person has a folder, choose the column of paths.",
                field,
            )
        return self.identities

    def require_rows(self, least: int, purpose: str, field: str | None = None) -> None:
        if len(self) < least:
            reason = self.skipped[0].reason if self.skipped else ""
            failed = reason and f" ({len(self.skipped):,} skipped; the first: {reason})"
            failed += " besides exact repeats" * bool(self.repeats)
            raise InputError(
                f"{self.title} has {len(self):,} usable row{'' if len(self) == 1 else 's'}"
                f"{failed}, and {purpose} needs at least {least:,}.",
                field,
            )

    def require_comparable(self, other: Dataset, field: str | None = None) -> None:
        if self.dimension != other.dimension:
            raise InputError(
                f"{self.title} has {self.dimension} features per row but {other.title} has "
                f"{other.dimension}. Both must come from the same feature extractor.",
                field,
            )
        require_same_extractor(self.extractor, other.extractor, (self.title, other.title), field)
