"""A list of pairs, matched to the rows of a dataset."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.core.arrays import Integers, Mask
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.duplicates import find_originals, is_repeat, leave_out, places_without_repeats
from engine.data.labels import Labels
from engine.readers.pair_files import NamedPair, PairFile
from engine.verification.pair_checks import check_labels, confirm_numbers, weigh_labels
from engine.verification.pair_names import find_samples
from engine.verification.settings import IGNORED, REVERSED, PairSettings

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


@dataclass(frozen=True, eq=False)
class MatchedList:
    """A list's pairs as rows of a dataset, and what there is to say about the match."""

    data: Dataset  # without repeats, and with the list's identities if it had none
    pairs: RowPairs
    lost: tuple[LostPair, ...]
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]


def match_pairs(
    listed: PairFile, data: Dataset, settings: PairSettings, progress: Progress
) -> MatchedList:
    """Look up a list's names in a dataset, and check its labels against the data.

    Where the list names a repeat, its original is scored.
    """
    listed = _relabelled(listed, settings.pair_labels)
    samples = find_samples(listed, data, progress)
    data, row_of = samples.data, samples.row_of
    assumed = [*listed.assumptions, *samples.assumptions]
    evidence = weigh_labels(listed, data, row_of)
    if samples.numbered and not settings.numbers_are_names:
        assumed.append(confirm_numbers(listed.title, samples.numbered, evidence))
    remarks, warnings = check_labels(listed, data.title, evidence, settings.pair_labels)
    if not data.people:
        data = replace(data, identities=_listed_people(listed, row_of, len(data)))
    if listed.pairs[0].genuine is None:
        data.require_identities("a pair list without labels", "pairs")
    data, pairs, lost = _scorable(listed, data, row_of, progress)
    return MatchedList(data, pairs, lost, (*assumed, *remarks, *warnings), warnings)


def _relabelled(listed: PairFile, choice: str) -> PairFile:
    if choice not in (IGNORED, REVERSED) or listed.pairs[0].genuine is None:
        return listed
    pairs = [
        replace(pair, genuine=None if choice == IGNORED else not pair.genuine)
        for pair in listed.pairs
    ]
    return replace(listed, pairs=pairs)


def _scorable(
    listed: PairFile, data: Dataset, row_of: dict[str, int], progress: Progress
) -> tuple[Dataset, RowPairs, tuple[LostPair, ...]]:
    """The dataset without repeats, the pairs that can be scored on it, and the others."""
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
        self._copied = (np.bincount(self.originals)[self.originals] > 1).tolist()
        self._listed: dict[frozenset[int], set[int]] = {}

    def spoiling_side(self, reference: int, probe: int) -> int | None:
        """0 or 1 for the sample at fault, and None if the pair is evidence."""
        if reference != probe and not (self._copied[reference] or self._copied[probe]):
            return None
        codes, rows = self._codes, {reference, probe}
        first, second = self.originals[[reference, probe]].tolist()
        misnamed = (codes[first] == codes[second]) != (codes[reference] == codes[probe])
        if first == second or misnamed:
            return int(first == reference)
        # The very same line twice is the list's own choice, but not the same pair in disguise.
        earlier = self._listed.setdefault(frozenset((first, second)), rows)
        return None if earlier == rows else int(reference in earlier)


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
