"""A list of pairs, matched to the rows of a dataset."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.core.arrays import Integers, Mask
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.duplicates import find_originals, is_repeat, leave_out, places_without_repeats
from engine.data.labels import Labels
from engine.readers.file_names import match_names
from engine.readers.pair_files import NamedPair, PairFile

Reason = Literal["missing", "failed", "unlabelled", "repeat"]


@dataclass(frozen=True)
class LostPair:
    """A listed pair that cannot be scored, with the sample at fault."""

    line: int
    name: str
    reason: Reason


@dataclass(frozen=True, eq=False)
class RowPairs:
    """Pairs as rows of a dataset. Each array has an entry per pair."""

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
    """Find the rows of the listed pairs, and the pairs that cannot be scored.

    The dataset comes back without repeats, and with the list's identities if it had none. Where
    the list names a repeat, its original is scored.
    """
    row_of = _find_rows(listed, data, progress)
    if not data.people:
        data = replace(data, identities=_listed_people(listed, row_of, len(data)))
    if listed.pairs[0].genuine is None:
        data.require_identities("a pair list without labels", "pairs")
    found, lost = [], []
    repeats = _Repeats(data, progress)
    for pair, fold in zip(listed.pairs, listed.fold_of, strict=True):
        progress.check()
        outcome = _match(pair, row_of, data)
        if isinstance(outcome, LostPair):
            lost.append(outcome)
        elif (side := repeats.spoiling_side(*outcome[:2])) is not None:
            lost.append(LostPair(pair.line, pair.files[side], "repeat"))
        else:
            found.append((*outcome, fold))
    if not found and all(pair.reason == "repeat" for pair in lost):
        raise InputError(
            f"Every pair of {listed.title} compares a sample with its exact repeat. List pairs "
            "of different samples.",
            "pairs",
        )
    if not found:
        raise InputError(
            f"No pair of {listed.title} can be scored on {data.title}. The list names "
            f"“{lost[0].name}”, and the dataset has names such as “{data.row_name(0)}”.",
            "pairs",
        )
    references, probes, genuine, folds = np.array(found).T
    place = places_without_repeats(repeats.originals)
    pairs = RowPairs(place[references], place[probes], genuine.astype(bool), folds)
    return leave_out(data, is_repeat(repeats.originals)), pairs, tuple(lost)


class _Repeats:
    """Finds the listed pairs that exact repeats make worthless. Ask in the list's order."""

    def __init__(self, data: Dataset, progress: Progress) -> None:
        self.originals, self._codes = find_originals(data, progress), data.identity_labels.codes
        self._listed: dict[frozenset[int], set[int]] = {}

    def spoiling_side(self, reference: int, probe: int) -> int | None:
        """0 or 1 for the sample at fault, and None if the pair is evidence."""
        codes, rows = self._codes, {reference, probe}
        first, second = self.originals[[reference, probe]].tolist()
        misnamed = (codes[first] == codes[second]) != (codes[reference] == codes[probe])
        if first == second or misnamed:
            return int(first == reference)
        # The very same line twice is the list's own choice, but not the same pair in disguise.
        earlier = self._listed.setdefault(frozenset((first, second)), rows)
        return None if earlier == rows else int(reference in earlier)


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
        if len(rows) > 1 and not _one_sample(data, rows):
            raise InputError(
                f"{listed.title} names “{file}”, which fits {len(rows):,} rows of {data.title}, "
                f"such as “{names[rows[0]]}” and “{names[rows[1]]}”. Add its folder to the name.",
                "pairs",
            )
        if rows:
            row_of[file] = rows[0]
    return row_of


def _one_sample(data: Dataset, rows: Sequence[int]) -> bool:
    """Whether it makes no difference which row is meant: all are equal, or all failed."""
    if max(rows) >= len(data):
        return min(rows) >= len(data)
    return bool((data.embeddings[list(rows)] == data.embeddings[rows[0]]).all())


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
