"""The rows of an experiment under one numbering: the dataset's first, then any probes'."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Floats, Integers
from engine.core.progress import Progress
from engine.data.attributes import attribute_groups
from engine.data.dataset import Dataset
from engine.data.duplicates import find_copies, leave_out, without_repeats
from engine.data.labels import UNKNOWN, Labels


@dataclass(frozen=True)
class Sample:
    """One row, as users know it."""

    name: str
    identity: str | None
    photo: str | None


@dataclass(frozen=True)
class Overlap:
    """What another dataset has in common with the tested rows."""

    title: str
    people: int | None  # by name; None if either side has no identities
    rows: int  # tested rows whose very embedding it holds
    repeats: int  # its rows that were left out as exact repeats


@dataclass(frozen=True, eq=False)
class Samples:
    data: Dataset
    probes: Dataset | None = None

    @property
    def datasets(self) -> tuple[Dataset, ...]:
        return (self.data,) if self.probes is None else (self.data, self.probes)

    @cached_property
    def people(self) -> Labels:
        """The same name is the same person in both datasets."""
        return _joined([one.identity_labels for one in self.datasets])

    def embeddings(self, rows: Integers) -> Floats:
        """The rows must rise, and lie in one dataset."""
        dataset, first = self._locate(int(rows[0]) if len(rows) else 0)
        whole = len(rows) == len(dataset)
        return dataset.embeddings if whole else dataset.embeddings[rows - first]

    def describe(self, row: int) -> Sample:
        dataset, first = self._locate(row)
        own = row - first
        return Sample(dataset.row_name(own), self.people.text(row), dataset.photo(own))

    def groups(self, attribute: str, band_width: float | None) -> Labels:
        """Joined before they are cut, so that both datasets get the same bands."""
        labels = _joined([dataset.attribute(attribute, "by") for dataset in self.datasets])
        holder = replace(self.data, attributes={attribute.strip().lower(): labels})
        return attribute_groups(holder, attribute, band_width)

    def set_apart(self, other: Dataset, progress: Progress) -> Dataset:
        """A fitting or development set without repeats of its own, or of ours under other names.

        People who are shared by name are the user's choice, and so is a set of nothing but copies.
        The result is then reported as in-sample.
        """
        other = without_repeats(other, progress)
        renamed, theirs = np.zeros(len(other), bool), other.identity_labels
        for dataset in self.datasets:
            copies, ours = find_copies(other, dataset, progress), dataset.identity_labels
            for row in np.flatnonzero((copies != UNKNOWN) & theirs.known).tolist():
                renamed[row] |= ours.text(int(copies[row])) not in (None, theirs.text(row))
        return other if renamed.all() else leave_out(other, renamed)

    def overlap(self, other: Dataset, rows: Integers, progress: Progress) -> Overlap:
        ours = self.people.subset(rows).values
        people = len({*ours} & {*other.identities.values}) if ours and other.identities else None
        copies = np.concatenate([find_copies(one, other, progress) for one in self.datasets])
        return Overlap(other.title, people, int(np.sum(copies[rows] != UNKNOWN)), other.repeats)

    def _locate(self, row: int) -> tuple[Dataset, int]:
        """A row's dataset, and the number of that dataset's first row."""
        if self.probes is None or row < len(self.data):
            return self.data, 0
        return self.probes, len(self.data)


def _joined(parts: list[Labels]) -> Labels:
    if len(parts) == 1:
        return parts[0]
    return Labels.from_texts([text for part in parts for text in part.texts()])
