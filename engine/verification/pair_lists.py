"""A list of pairs, matched to the rows of a dataset."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.arrays import Integers, Mask
from engine.datasets.dataset import Dataset
from engine.datasets.file_names import match_names
from engine.datasets.labels import Labels
from engine.errors import InputError
from engine.progress import Progress
from engine.verification.pair_files import NamedPair, PairFile

Reason = Literal["missing", "failed", "unlabelled"]


@dataclass(frozen=True)
class LostPair:
    """A listed pair that cannot be scored, with the sample at fault."""

    line: int
    name: str
    reason: Reason


@dataclass(frozen=True, eq=False)
class RowPairs:
    references: Integers
    probes: Integers
    genuine: Mask
    folds: Integers

    def __len__(self) -> int:
        return len(self.references)

    @property
    def rows(self) -> Integers:
        return np.union1d(self.references, self.probes)

    def subset(self, chosen: Mask) -> RowPairs:
        return RowPairs(
            self.references[chosen], self.probes[chosen], self.genuine[chosen], self.folds[chosen]
        )


def match_pairs(
    listed: PairFile, data: Dataset, progress: Progress
) -> tuple[Dataset, RowPairs, tuple[LostPair, ...]]:
    """The dataset comes back with the list's identities, if it had none and the list has."""
    row_of = _find_rows(listed, data, progress)
    if not data.people:
        data = replace(data, identities=_listed_people(listed, row_of, len(data)))
    if listed.pairs[0].genuine is None:
        data.require_identities("a pair list without labels", "pairs")
    found, lost = [], []
    for pair, fold in zip(listed.pairs, listed.fold_of, strict=True):
        progress.check()
        outcome = _match(pair, row_of, data)
        if isinstance(outcome, LostPair):
            lost.append(outcome)
        else:
            found.append((*outcome, fold))
    if not found:
        raise InputError(
            f"No pair of {listed.title} can be scored on {data.title}. The list names "
            f"“{lost[0].name}”, and the dataset has names such as “{data.row_name(0)}”.",
            "pairs",
        )
    references, probes, genuine, folds = np.array(found).T
    return data, RowPairs(references, probes, genuine.astype(bool), folds), tuple(lost)


def _find_rows(listed: PairFile, data: Dataset, progress: Progress) -> dict[str, int]:
    """The row of each file that the dataset has. Rows from `len(data)` on are skipped ones."""
    if not data.names:
        raise InputError(
            f"{data.title} has no file names, and a pair list names files. Add a labels file "
            "with a filename column.",
            "pairs",
        )
    names = [*data.names, *(row.name for row in data.skipped)]
    files = list(dict.fromkeys(file for pair in listed.pairs for file in pair.files))
    row_of = {}
    for file, rows in zip(files, match_names(files, names, progress), strict=True):
        if len(rows) > 1:
            raise InputError(
                f"{listed.title} names “{file}”, which fits {len(rows):,} rows of {data.title}, "
                f"such as “{names[rows[0]]}” and “{names[rows[1]]}”. Add its folder to the name.",
                "pairs",
            )
        if rows:
            row_of[file] = rows[0]
    return row_of


def _listed_people(listed: PairFile, row_of: dict[str, int], count: int) -> Labels | None:
    person_of = {
        row_of.get(file): person
        for pair in listed.pairs
        if pair.people
        for file, person in zip(pair.files, pair.people, strict=True)
    }
    return Labels.from_texts([*map(person_of.get, range(count))]) if person_of else None


def _match(
    pair: NamedPair, row_of: dict[str, int], data: Dataset
) -> tuple[int, int, bool] | LostPair:
    people = []
    for file in pair.files:
        if file not in row_of:
            return LostPair(pair.line, file, "missing")
        if row_of[file] >= len(data):
            return LostPair(pair.line, file, "failed")
        people.append(data.identities.text(row_of[file]) if data.identities else None)
        if pair.genuine is None and people[-1] is None:
            return LostPair(pair.line, file, "unlabelled")
    genuine = people[0] == people[1] if pair.genuine is None else pair.genuine
    return row_of[pair.files[0]], row_of[pair.files[1]], genuine
