"""Which rows are compared, and which other people the methods are fitted on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np

from engine.core.arrays import Floats, Integers, Mask
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import listed
from engine.data.attributes import attribute_groups
from engine.data.dataset import Dataset
from engine.data.duplicates import find_copies, leave_out, without_repeats
from engine.data.labels import UNKNOWN, Labels, tally
from engine.data.splits import person_folds, random_half
from engine.methods.settings import FEW_PEOPLE
from engine.readers.file_names import match_names
from engine.readers.pair_files import read_pairs
from engine.verification.pair_lists import LostPair, RowPairs, match_pairs
from engine.verification.settings import PairSettings

Fitting = Literal["none", "separate", "half", "other folds", "unlisted", "theory"]
"""Where the fit comes from. Asked for "half" or "theory", a plan may find a better source."""


@dataclass(frozen=True)
class Sample:
    """One row, as users know it."""

    name: str
    identity: str | None
    photo: str | None
    key: str  # what means just this row in `EvaluationSettings.leave_out`


@dataclass(frozen=True)
class Overlap:
    """What another dataset has in common with the tested rows."""

    title: str
    people: int | None  # by name; None if either side has no identities
    rows: int  # tested rows whose very embedding it holds
    repeats: int  # its rows that were left out as exact repeats


@dataclass(frozen=True, eq=False)
class Samples:
    """The rows of an experiment under one numbering: the dataset's first, then any probes'."""

    data: Dataset
    probes: Dataset | None = None

    @property
    def datasets(self) -> tuple[Dataset, ...]:
        return (self.data,) if self.probes is None else (self.data, self.probes)

    @cached_property
    def people(self) -> Labels:
        """Who each row shows. The same name is the same person in both datasets."""
        return _joined([one.identity_labels for one in self.datasets])

    def embeddings(self, rows: Integers) -> Floats:
        """The n × d embeddings of `rows`, which must rise and lie in one dataset."""
        dataset, first = self._locate(int(rows[0]) if len(rows) else 0)
        whole = len(rows) == len(dataset)
        return dataset.embeddings if whole else dataset.embeddings[rows - first]

    def describe(self, row: int) -> Sample:
        dataset, first = self._locate(row)
        own = row - first
        name = dataset.row_name(own)
        # On the command line, commas separate samples.
        plain = self._name_counts[name] == 1 and "," not in name and name == name.strip()
        key = name if plain else self._place(row)
        return Sample(name, self.people.text(row), dataset.photo(own), key)

    def rows_named(self, keys: Sequence[str], progress: Progress) -> list[int]:
        """The row that each `Sample.key` or file name means. Raises InputError if it is unclear."""
        places = {self._place(row): row for row in range(len(self.people))}
        rows = []
        for key, found in zip(keys, match_names(keys, self._names, progress), strict=True):
            if key not in places and len(found) != 1:
                raise InputError(self._unclear(key, found), "leave_out")
            rows.append(places[key] if key in places else found[0])
        return [*dict.fromkeys(rows)]

    def _unclear(self, key: str, rows: Sequence[int]) -> str:
        if rows:
            places = listed([f"“{self._place(row)}”" for row in rows])
            return f"“{key}” fits {len(rows):,} samples. Name the one to leave out: {places}."
        return (
            f"{self.data.title} has no sample “{key}” to leave out, or it is left out already. "
            f"Its samples have names such as “{self.describe(0).key}”."
        )

    @cached_property
    def _names(self) -> list[str]:
        return [name for one in self.datasets for name in one.names or [""] * len(one)]

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return tally(self._names)

    def _place(self, row: int) -> str:
        dataset, first = self._locate(row)
        return "probe " * bool(first) + f"row {dataset.input_rows[row - first] + 1}"

    def groups(self, attribute: str, band_width: float | None) -> Labels:
        """Each row's group. Labels are joined first, so that both datasets get the same bands."""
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


@dataclass(frozen=True, eq=False)
class Round:
    """What one fitted encoder is tested on: all pairs of the rows, unless `listed` names some."""

    references: Integers
    probes: Integers | None = None
    listed: RowPairs | None = None
    fitting: Integers | None = None  # rows of the dataset, if it supplies the fit

    def without(self, rows: Sequence[int]) -> Round:
        """The round without these rows, and without the listed pairs that name them."""

        def rest(own: Integers | None) -> Integers | None:
            return None if own is None else np.setdiff1d(own, rows)

        # A single row only tells rotations the dimension.
        fitting = (
            self.fitting if self.fitting is None or len(self.fitting) == 1 else rest(self.fitting)
        )
        if self.listed is None:
            return Round(np.setdiff1d(self.references, rows), rest(self.probes), fitting=fitting)
        named = np.isin(self.listed.references, rows) | np.isin(self.listed.probes, rows)
        pairs = self.listed.subset(~named)
        return Round(pairs.rows, listed=pairs, fitting=fitting)


@dataclass(frozen=True)
class ListReport:
    """What became of the pairs of a list."""

    title: str
    listed: int
    folds: int
    lost: tuple[LostPair, ...]
    spent_on_fitting: int  # pairs left out because the encoder was fitted on one of their people
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]  # how the data contradicts labels that were used all the same
    left_out: int = 0  # pairs that name a sample which the user left out


@dataclass(frozen=True, eq=False)
class Plan:
    """The rounds of an experiment, and where their fit comes from."""

    samples: Samples
    rounds: list[Round]
    fitting: Fitting
    repeated_probes: int = 0  # left out, since they are references too
    pair_list: ListReport | None = None
    left_out: tuple[Sample, ...] = ()  # by the user

    @property
    def tested_rows(self) -> Integers:
        sides = [side for one in self.rounds for side in (one.references, one.probes)]
        return np.unique(np.concatenate([side for side in sides if side is not None]))

    def without(self, keys: Sequence[str], progress: Progress) -> Plan:
        """The plan without the named samples. Nobody moves to another fold or half."""
        if not keys:
            return self
        rows = self.samples.rows_named(keys, progress)
        rounds = [one.without(rows) for one in self.rounds]
        sides = (side for one in rounds for side in (one.references, one.probes))
        if any(side is not None and not len(side) for side in sides):
            raise InputError("Too few samples remain to test. Leave out fewer.", "leave_out")
        before, after = (sum(len(one.listed or ()) for one in own) for own in (self.rounds, rounds))
        return replace(
            self,
            rounds=rounds,
            pair_list=self.pair_list and replace(self.pair_list, left_out=before - after),
            left_out=tuple(map(self.samples.describe, rows)),
        )


def plan_all_pairs(
    data: Dataset,
    probes: Dataset | None,
    fitting: Fitting,
    folds: int | None,
    random: np.random.Generator,
    progress: Progress,
) -> Plan:
    """Plan all pairs of `data`, or its rows against `probes`, in one round or in `folds`.

    `fitting` is "half" where the dataset must supply the fit; folds then take its place.
    """
    for dataset, field in ((data, "data"), (probes, "probes")):
        if dataset is not None:
            dataset.require_identities("measuring error rates", field)
            data.require_comparable(dataset, field)
    data, repeated_probes = without_repeats(data, progress), 0
    if probes is not None:
        probes, repeated_probes = _new_probes(without_repeats(probes, progress), data, progress)
    samples = Samples(data, probes)
    codes = samples.people.codes
    reference = np.arange(len(codes)) < len(samples.data)

    def testing(chosen: Mask) -> Round:
        tested, others = chosen & (codes != UNKNOWN), ~chosen & (codes != UNKNOWN)
        return Round(
            np.flatnonzero(tested & reference),
            None if samples.probes is None else np.flatnonzero(tested & ~reference),
            fitting=np.flatnonzero(others & reference) if fitting == "half" else None,
        )

    if folds:
        fold_of = _folds(len(samples.people.values), folds, random)[codes]
        rounds = [testing(fold_of == fold) for fold in range(folds)]
        fitting = "other folds" if fitting == "half" else fitting
    elif fitting == "half":
        rounds = [testing(~np.isin(codes, _half(codes[reference], samples.data, random)))]
    else:
        rounds = [testing(codes != UNKNOWN)]
    return Plan(samples, rounds, fitting, repeated_probes)


def plan_pair_list(
    data: Dataset,
    path: Path,
    settings: PairSettings,
    fitting: Fitting,
    random: np.random.Generator,
    progress: Progress,
) -> Plan:
    """Plan the pairs that a file lists, fitting on other people where the dataset has them."""
    reading, matching = progress.named("Reading the pairs").split(1, 1)
    file = read_pairs(path, reading)
    matched = match_pairs(file, data, settings, matching)
    data, pairs = matched.data, matched.pairs
    rounds = [Round(pairs.rows, listed=pairs)]
    if fitting in ("half", "theory"):
        fitting, rounds = _fit_on_others(data, pairs) or _fit_without_others(
            data, pairs, fitting, random
        )
    spent = len(pairs) - sum(len(one.listed or ()) for one in rounds)
    report = ListReport(
        file.title,
        len(file.pairs),
        file.folds,
        matched.lost,
        spent,
        matched.assumptions,
        matched.warnings,
    )
    return Plan(Samples(data), rounds, fitting, pair_list=report)


def _fit_on_others(data: Dataset, pairs: RowPairs) -> tuple[Fitting, list[Round]] | None:
    """Rounds that fit on the other folds' people or, failing that, on those outside the list."""
    if not data.identities:
        return None
    codes = data.identities.codes
    named = np.setdiff1d(codes[pairs.rows], UNKNOWN)
    folds = [pairs.subset(pairs.folds == fold) for fold in np.unique(pairs.folds)]
    others = [np.setdiff1d(named, codes[fold.rows]) for fold in folds]
    if all(map(len, others)):
        return "other folds", [*map(partial(_listed_round, codes), folds, others)]
    unlisted = np.setdiff1d(codes, [UNKNOWN, *named])
    if len(unlisted) >= min(FEW_PEOPLE, max(1, len(named) / 2)):
        return "unlisted", [_listed_round(codes, pairs, unlisted)]
    return None


def _fit_without_others(
    data: Dataset, pairs: RowPairs, fitting: Fitting, random: np.random.Generator
) -> tuple[Fitting, list[Round]]:
    if fitting == "theory":
        # From a single row, rotations learn only the dimension.
        return fitting, [Round(pairs.rows, listed=pairs, fitting=pairs.rows[:1])]
    codes = data.require_identities("setting people aside for fitting", "fit").codes
    half = _half(codes[pairs.rows], data, random)
    spent = np.isin(codes[pairs.references], half) | np.isin(codes[pairs.probes], half)
    if spent.all():
        raise InputError("No pair is left once people are set aside. Give a fitting set.", "fit")
    return fitting, [_listed_round(codes, pairs.subset(~spent), half)]


def _listed_round(codes: Integers, pairs: RowPairs, fitted_people: Integers) -> Round:
    return Round(pairs.rows, listed=pairs, fitting=np.flatnonzero(np.isin(codes, fitted_people)))


def _half(codes: Integers, data: Dataset, random: np.random.Generator) -> Integers:
    """The people to fit on. The test gets the larger half."""
    people = np.setdiff1d(codes, UNKNOWN)
    if len(people) < 3:
        raise InputError(
            f"{data.title} shows too few people ({len(people)}) to fit on some and test on the "
            "others. Give a fitting set, or evaluate cosine alone.",
            "fit",
        )
    return random_half(people, random)


def _folds(people: int, folds: int, random: np.random.Generator) -> Integers:
    if people < 2 * folds:
        raise InputError(
            f"{folds} folds need at least {2 * folds} people, and there are {people}.", "folds"
        )
    return person_folds(people, folds, random)


def _new_probes(probes: Dataset, data: Dataset, progress: Progress) -> tuple[Dataset, int]:
    """The probes that repeat no reference, under whatever name, and the number of those that do.

    A sample compared with itself would pass for a perfect match.
    """
    copies, known = find_copies(probes, data, progress), probes.identity_labels.known
    repeated = (copies != UNKNOWN) & data.identity_labels.known[copies] & known
    if np.array_equal(repeated, known):
        raise InputError(
            f"Every probe in {probes.title} is also a reference, and would be compared with "
            "itself. Choose other samples, or no probe set.",
            "probes",
        )
    return leave_out(probes, repeated), int(repeated.sum())
