"""The one form in which embeddings and their labels reach every job, and how it is assembled."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from engine.core.arrays import Array, Floats, Integers
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.wording import counted, distinct_names
from engine.core.workers import blocks
from engine.data.labels import UNKNOWN, Labels
from engine.data.source import ColumnUse, Source
from engine.data.texts import label_texts
from engine.data.unit_rows import UnitRows, row_lengths

MAX_ROWS = 5_000_000
MAX_FEATURES = 65_536
Texts = Sequence[str | None]
_BLOCK_ROWS = 1024


def require_within_limits(name: str, rows: int, features: int) -> None:
    """Refuse an input that is too large, before memory is set aside for it."""
    if rows > MAX_ROWS:
        raise InputError(
            f"{name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Use a part of it."
        )
    if features > MAX_FEATURES:
        raise InputError(
            f"{name} has {features:,} features per row, and the limit is {MAX_FEATURES:,}. "
            "Check that it holds one embedding per row."
        )


@dataclass(frozen=True)
class Extractor:
    """The face recogniser, with its preprocessing, that made a set of embeddings."""

    name: str  # for people
    fingerprint: str  # equal exactly when the embeddings may be compared
    family: str | None = None  # "arcface", "adaface", "sface"…; decides which presets can apply


def fingerprints(*extractors: Extractor | None) -> tuple[str, ...]:
    """Those of the extractors that are known, for `Source.like`."""
    return tuple(one.fingerprint for one in extractors if one)


def require_same_extractor(
    first: Extractor | None,
    second: Extractor | None,
    names: tuple[str, str],
    field: str | None = None,
) -> None:
    """Refuse embeddings known to come from two models. `names` says what the two sides are."""
    if first and second and first.fingerprint != second.fingerprint:
        raise InputError(
            f"{names[0]} comes from {first.name} but {names[1]} from {second.name}. Embeddings of "
            "different models or preprocessing cannot be compared: make both with the same one.",
            field,
        )


@dataclass(frozen=True)
class SkippedRow:
    """A failure to acquire. `row` is its place in the input, from 0."""

    row: int
    reason: str
    name: str | None = None
    identity: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Embeddings with their labels: the usable rows of an input, in their order.

    Made by `from_arrays` or by a reader, and never changed after.
    """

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
    photo_hashes: Mapping[str, str] = field(default_factory=dict)  # of some, from a saved file
    face_boxes: Floats | None = None  # n × (left, top, width, height) as shares of the photo
    identities_from_folders: bool = False  # a guess, which capacity takes only once confirmed
    detector: str = ""  # the kind that found the faces, such as "YuNet"
    convention_found: bool = False  # not chosen by the user, so a gallery's may take its place
    several_faces: tuple[str, ...] = ()  # names of the photos that show more than one face
    read_at: float = field(default_factory=time.time)  # a file changed later is not this data
    warnings: tuple[str, ...] = ()  # notes that must not be missed
    columns: tuple[ColumnUse, ...] = ()  # how its files were read
    repeats: int = 0  # exact repeats that a job has left out of it
    unmatched: int = 0  # rows that a comparison has left out, since not every dataset has them

    @staticmethod
    def from_arrays(
        embeddings: ArrayLike,
        identities: ArrayLike | None = None,
        *,
        names: ArrayLike | None = None,
        title: str = "Embeddings",
        **attributes: ArrayLike,
    ) -> Dataset:
        """A dataset of copies of these arrays. Rows of zeros or not finite are failures to acquire.

        Args:
            embeddings: Shape (n, d), or (d,) for a single row.
            identities: Who each row shows, as text or numbers, shape (n,). None or NaN is unknown.
            names: Each row's file name, shape (n,), which pair lists refer to.
            title: What results call the dataset.
            **attributes: Further labels of shape (n,), such as `gender=…` or `age=…`.
        """
        values = _as_matrix(embeddings, title)

        def texts(name: str, labels: ArrayLike) -> list[str | None]:
            column = np.atleast_1d(np.asarray(labels).squeeze())
            if column.shape != (len(values),):
                raise InputError(
                    f"{title} has {len(values):,} rows, but “{name}” has the shape "
                    f"{np.shape(labels)}. Give one label for each row."
                )
            return label_texts(column)

        return assemble(
            title,
            values,
            identities=None if identities is None else texts("identities", identities),
            names=None if names is None else [one or "" for one in texts("names", names)],
            attributes={name: texts(name, labels) for name, labels in attributes.items()},
        )

    def __len__(self) -> int:
        return len(self.embeddings)

    def __repr__(self) -> str:
        facts = [f"{len(self):,} × {self.dimension}", counted(self.people, "person", "people")]
        facts += [*self.attributes, *([f"{len(self.skipped):,} skipped"] if self.skipped else [])]
        return f"<Dataset “{self.title}”: {', '.join(facts)}>"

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
    def noun(self) -> str:
        """What users call one of its rows."""
        return "photo" if self.photo_folder else "sample"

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
        """The identities. If there are none, the message says that `purpose` needs them."""
        self.require_rows(1, purpose, field)
        if self.identities is None or not self.identities.values:
            raise InputError(
                f"{self.title} has no identities, and {purpose} needs to know who is shown. "
                "Add a labels file with an identity column, or choose that column. If each "
                "person has a folder, choose the column of paths.",
                field,
            )
        return self.identities

    def require_rows(self, least: int, purpose: str, field: str | None = None) -> None:
        """Refuse a dataset that has too few usable rows for `purpose`."""
        if len(self) < least:
            reason = self.skipped[0].reason if self.skipped else ""
            failed = reason and f" ({len(self.skipped):,} skipped; the first: {reason})"
            failed += " besides exact repeats" * bool(self.repeats)
            raise InputError(
                f"{self.title} has {len(self):,} usable sample{'' if len(self) == 1 else 's'}"
                f"{failed}, and {purpose} needs at least {least:,}.",
                field,
            )

    def require_comparable(self, other: Dataset, field: str | None = None) -> None:
        """Refuse embeddings of another dimension or recogniser."""
        if self.dimension != other.dimension:
            raise InputError(
                f"{self.title} has {self.dimension} features per sample but {other.title} has "
                f"{other.dimension}. Both must come from the same feature extractor.",
                field,
            )
        require_same_extractor(self.extractor, other.extractor, (self.title, other.title), field)


def assemble(
    title: str,
    embeddings: Array,
    *,
    identities: Texts | None = None,
    names: Sequence[str] | None = None,
    attributes: Mapping[str, Texts] | None = None,
    failures: Mapping[int, str] | None = None,
    progress: Progress = SILENT,
) -> Dataset:
    """Build a dataset from one entry per input row.

    Takes over `embeddings`: a float32 array is compacted in place. `failures` gives the reasons
    for rows that the reader already knows to be unusable.
    """
    values = _as_floats(embeddings, progress)
    lengths = row_lengths(values, progress)
    reasons = {int(row): "all zeros" for row in np.flatnonzero(lengths == 0)}
    reasons |= {int(row): "not finite" for row in np.flatnonzero(~np.isfinite(lengths))}
    reasons |= failures or {}
    kept = np.delete(np.arange(len(values)), list(reasons))
    people = None if identities is None else Labels.from_texts(identities)
    progress.check()
    skipped = tuple(
        SkippedRow(row, reason, names[row] if names else None, people.text(row) if people else None)
        for row, reason in sorted(reasons.items())
    )
    return Dataset(
        title,
        _compact(values, kept),
        lengths[kept],
        kept,
        identities=people.subset(kept) if people and people.values else None,
        names=None if names is None else [names[row] for row in kept.tolist()],
        attributes={
            name.strip().lower(): Labels.from_texts(texts, fold_case=True).subset(kept)
            for name, texts in (attributes or {}).items()
        },
        skipped=skipped,
    )


def _as_matrix(embeddings: ArrayLike, title: str) -> Floats:
    """A new n × d array."""
    try:
        given = np.atleast_2d(np.asarray(embeddings))
        if given.ndim != 2 or not given.size or given.dtype.kind == "c":
            raise ValueError(f"it is {given.dtype} of the shape {given.shape}")
        require_within_limits(title, *given.shape)
        with np.errstate(over="ignore"):
            return np.array(given, np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{title} must be an n × d array of real numbers: {error}") from None


def _as_floats(embeddings: Array, progress: Progress) -> Floats:
    if embeddings.dtype == np.float32 and embeddings.flags.carray:
        return np.asarray(embeddings)
    values = np.empty(embeddings.shape, np.float32)
    for rows in blocks(len(values), _BLOCK_ROWS):
        progress.check()
        with np.errstate(over="ignore"):
            values[rows] = embeddings[rows]
    return values


def _compact(values: Floats, kept: Integers) -> Floats:
    if len(kept) < len(values):
        # Rows only move towards the front, so no block overwrites one that is still to move.
        for rows in blocks(len(kept), _BLOCK_ROWS):
            values[rows] = values[kept[rows]]
    return values[: len(kept)]


def mean_faces(
    data: Dataset, groups: Sequence[Integers], progress: Progress, *, as_given: bool = False
) -> Floats:
    """Each group's mean direction at its mean length; with `as_given`, its plain mean.

    A lone row stays bit for bit as it is.
    """
    means, unit = data.embeddings[[rows[0] for rows in groups]], data.unit
    for person, rows in enumerate(groups):
        if len(rows) > 1:
            progress.report(person / len(groups))
            faces = data.embeddings[rows] if as_given else unit[rows] * data.lengths[rows].mean()
            means[person] = faces.mean(axis=0, dtype=np.float64)
            if not means[person].any():
                raise InputError(
                    f"In {data.title}, {data.row_name(rows[0])} and that person's other samples "
                    "cancel each other out, so they cannot show one face. Check their labels.",
                    "data",
                )
    return means


def dataset_names(datasets: Sequence[Dataset]) -> list[str]:
    """Their titles, where equal ones gain the folder that tells them apart, or a number."""
    paths = [one.source.path if one.source else None for one in datasets]
    return distinct_names([one.title for one in datasets], paths)
