"""Three sets of people with nobody in common: one fits, one trains the tests, one scores them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, Doubles, Integers, Mask
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.attributes import Attribute, read_attribute
from engine.data.dataset import Dataset
from engine.data.duplicates import find_copies, without_repeats
from engine.data.labels import UNKNOWN
from engine.data.splits import (
    people_of,
    random_half,
    shuffled_by_person,
    stratified_group_folds,
    stream,
)
from engine.privacy.outside import OutsideLabels, label_outside, lookalikes, require_same_model

MAX_ROWS = 6000  # tested, and as many outside faces: kernel matrices grow with the square
MAX_PHOTOS = 10  # of one person, where rows must be sampled
MIN_PEOPLE = 10  # in a group
FOLDS = 3
_FEW_VALUES = 16
OUTSIDE = -1  # the fold of outside faces, which are never held out


@dataclass(frozen=True)
class OutsideFacts:
    """What became of the attacker's own faces."""

    title: str
    people: int  # whom the tests were trained on; none if they lack the attribute
    shared: int  # rows left out because they show a tested person, or may
    assumptions: tuple[str, ...]


@dataclass(frozen=True)
class CohortFacts:
    """Who was tested and who was left out, as reports state it."""

    attribute: str
    title: str
    fit_title: str | None  # None if half of the dataset's people were fitted on
    has_identities: bool
    fit_has_identities: bool
    coarse: bool  # the embeddings take so few values that they may be templates
    rows: int
    training_people: int
    scoring_people: int
    smallest_group: int  # of scoring people
    failures: int
    repeats: int  # exact repeats, left out
    fit_repeats: int  # the same, of a separate fitting set
    unnamed: int  # rows left out for want of an identity
    shared: int  # rows left out because the fitting set has them or their person
    unsampled: int
    unlabelled: int  # audited rows that only the attribute's tests leave out
    left_out: tuple[str, ...]  # labels
    group_names: tuple[str, ...]  # empty for a quantity
    chance: float  # what guessing reaches; for a quantity, by the training people's median
    outside: OutsideFacts | None


@dataclass(frozen=True, eq=False)
class Lesson:
    """The labelled rows that a test is trained on. Outside faces are numbered after the tested."""

    rows: Integers
    targets: Array
    people: Integers
    folds: Integers
    turns: Doubles  # from 0 to 1: where each row's person stands in their group and fold
    numeric: bool

    @property
    def size(self) -> int:
        """The number of people."""
        return len(np.unique(self.people))

    def part(self, share: float) -> Lesson:
        """That share of the people of every group and fold. Larger parts hold smaller ones."""
        kept = self.turns < share
        return Lesson(
            self.rows[kept],
            self.targets[kept],
            self.people[kept],
            self.folds[kept],
            self.turns[kept],
            self.numeric,
        )


@dataclass(frozen=True, eq=False)
class Cohort:
    """The people of an audit: a fitting set, and tested rows split for training and scoring.

    The cohorts of several attributes have the same datasets, and each its own halves.
    """

    fit: Dataset
    tested: Dataset
    outside: Dataset | None
    attribute: Attribute
    people: Integers
    training: Integers  # labelled rows of `tested`
    scoring: Integers
    folds: Integers  # of the training rows, for choosing a classifier's settings
    outside_labels: OutsideLabels | None
    facts: CohortFacts

    @property
    def numeric(self) -> bool:
        return self.attribute.numbers is not None

    @cached_property
    def targets(self) -> Array:
        """What the tests try to read, for every tested row."""
        numbers = self.attribute.numbers
        return self.attribute.groups if numbers is None else numbers

    def lesson(self, random: np.random.Generator, *, outside: bool = False) -> Lesson:
        """The training rows, and with `outside` any of the attacker's own faces after them."""
        rows, folds = self.training, self.folds
        targets, people = self.targets[rows], self.people[rows]
        if outside and self.outside is not None and self.outside_labels is not None:
            more = self.outside_labels.rows
            rows = np.append(rows, len(self.tested) + more)
            targets = np.append(targets, self.outside_labels.targets)
            people = np.append(people, people.max() + 1 + people_of(self.outside)[more])
            folds = np.append(folds, np.full(len(more), OUTSIDE))
        cells = folds if self.numeric else folds + (FOLDS + 1) * targets
        _, first_row, person = np.unique(people, return_index=True, return_inverse=True)
        turns = np.empty(len(first_row))
        for cell in np.unique(cells[first_row]):
            members = np.flatnonzero(cells[first_row] == cell)
            turns[members] = random.permutation(len(members)) / len(members)
        return Lesson(rows, targets, people, folds, turns[person], self.numeric)


def split_cohorts(
    data: Dataset,
    fit: Dataset | None,
    outside: Dataset | None,
    names: Sequence[str],
    seed: int,
    progress: Progress,
) -> list[Cohort]:
    """Split `data` by person, for each attribute named. Without `fit`, half is fitted on."""
    if not names:
        offered = ", ".join(data.attributes) or "none; add a labels file"
        raise InputError(f"Choose an attribute to audit. {data.title} has: {offered}.", "attribute")
    data = without_repeats(data, progress)
    remaining = data.title + ", without its exact repeats," * bool(data.repeats)
    for name in names:
        read_attribute(replace(data, title=remaining), name, MIN_PEOPLE, "attribute")
    progress = progress.named("Splitting the people")
    people = np.unique(people_of(data), return_inverse=True)[1]
    # A row without an identity may show any of the named people.
    usable = data.identities.known if data.identities and data.people else np.ones(len(data), bool)
    if fit is None:
        fitted = np.isin(people, random_half(people[usable], stream(seed, "split")))
        half = data.subset(np.flatnonzero(usable & fitted))
        fitting = replace(half, title=f"the fitting half of {data.title}")
    else:
        data.require_comparable(fit, "fit")
        fitting = without_repeats(fit, progress)
        fitted = np.isin(people, people[_shared(data, fit, progress)])
        _require_others(data, fit, usable & ~fitted)
    rows = _sampled(np.flatnonzero(usable & ~fitted), people, stream(seed, "sample"))
    title = data.title if len(rows) == len(data) else f"the tested part of {data.title}"
    tested, people = replace(data.subset(rows), title=title), people[rows]
    known = 0
    if outside is not None:
        if not any(_has(outside, name) for name in names):
            outside.attribute(names[0], "outside")
        outside, known = _strangers(outside, tested, people, seed, progress.quiet())

    def split(name: str) -> Cohort:
        attribute = read_attribute(tested, name, MIN_PEOPLE, "attribute")
        training, scoring, folds = _halves(people, attribute, stream(seed, "halves"))
        first_rows = scoring[np.unique(people[scoring], return_index=True)[1]]
        sizes = np.bincount(attribute.groups[first_rows], minlength=attribute.group_count)
        chance = 1 / attribute.group_count
        if (numbers := attribute.numbers) is not None:
            chance = float(np.abs(numbers[scoring] - np.median(numbers[training])).mean())
        labels = outside_facts = None
        if outside is not None:
            outside_facts = OutsideFacts(outside.title, 0, known, ())
            if _has(outside, name):
                labels = label_outside(outside, name, tested, attribute, training)
                count = len(np.unique(people_of(outside)[labels.rows]))
                outside_facts = OutsideFacts(outside.title, count, known, labels.assumptions)
        facts = CohortFacts(
            attribute=name.strip(),
            title=data.title,
            fit_title=None if fit is None else fit.title,
            has_identities=bool(data.people),
            fit_has_identities=bool(fitting.people),
            coarse=len(np.unique(tested.embeddings[:100])) <= _FEW_VALUES,
            rows=len(rows),
            training_people=len(np.unique(people[training])),
            scoring_people=len(first_rows),
            smallest_group=int(sizes.min()),
            failures=len(data.skipped),
            repeats=data.repeats,
            fit_repeats=fitting.repeats,
            unnamed=int(np.sum(~usable)),
            shared=0 if fit is None else int(np.sum(usable & fitted)),
            unsampled=int(np.sum(usable & ~fitted)) - len(rows),
            unlabelled=int(np.sum(~attribute.known)),
            left_out=attribute.left_out,
            group_names=attribute.group_names,
            chance=chance,
            outside=outside_facts,
        )
        return Cohort(
            fitting, tested, outside, attribute, people, training, scoring, folds, labels, facts
        )

    return [*map(split, names)]


def _has(data: Dataset, attribute: str) -> bool:
    return attribute.strip().lower() in data.attributes


def _strangers(
    outside: Dataset, tested: Dataset, people: Integers, seed: int, progress: Progress
) -> tuple[Dataset, int]:
    """A sample of the outside faces without the tested people, and how many rows showed those."""
    tested.require_comparable(outside, "outside")
    outside = without_repeats(outside, progress)
    theirs = people_of(outside)
    named = np.isin(theirs, theirs[_shared(outside, tested, progress)])
    rows = _sampled(np.flatnonzero(~named), theirs, stream(seed, "outside"))
    alike = 0
    if len(rows):
        sample = outside.subset(rows)
        require_same_model(tested, sample, progress)
        doubtful = np.isin(theirs[rows], theirs[rows][lookalikes(tested, people, sample, progress)])
        rows, alike = rows[~doubtful], int(doubtful.sum())
    if not len(rows):
        raise InputError(
            f"Everybody in {outside.title} is also tested, by name or by face, and the attacker's "
            "own faces must show other people. Choose another set, or give its people other names.",
            "outside",
        )
    return outside.subset(rows), int(named.sum()) + alike


def _shared(data: Dataset, fit: Dataset, progress: Progress) -> Mask:
    shared: Mask = find_copies(data, fit, progress) != UNKNOWN
    if data.identities and fit.identities:
        names = set(fit.identities.values)
        codes = [code for code, name in enumerate(data.identities.values) if name in names]
        shared |= np.isin(data.identities.codes, codes)
    return shared


def _require_others(data: Dataset, fit: Dataset, others: Mask) -> None:
    if not others.any():
        raise InputError(
            f"Everybody in {data.title} is also in {fit.title}, by name or by embedding, and "
            "nobody is tested whom the encoder was fitted on. Fit on other people under other "
            "names, or give no fitting set.",
            "fit",
        )


def _sampled(rows: Integers, people: Integers, random: np.random.Generator) -> Integers:
    """Sample at most `MAX_ROWS`, person by person, so that genuine pairs survive."""
    if len(rows) <= MAX_ROWS:
        return rows
    rows, ranks = shuffled_by_person(rows, people, random)
    return np.sort(rows[ranks < MAX_PHOTOS][:MAX_ROWS])


def _halves(
    people: Integers, attribute: Attribute, random: np.random.Generator
) -> tuple[Integers, Integers, Integers]:
    rows = np.flatnonzero(attribute.known)
    folds = stratified_group_folds(people[rows], attribute.groups[rows], 2 * FOLDS, random)
    trains = folds % 2 == 0
    return rows[trains], rows[~trains], folds[trains] // 2
