"""Three sets of people with nobody in common: one fits, one trains the tests, one scores them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import Array, Integers, Mask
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

MAX_ROWS = 6000  # bounds the classifiers, whose fits cannot be interrupted
MAX_PHOTOS = 10  # of one person, where rows must be sampled
MIN_PEOPLE = 10  # in a group
FOLDS = 3


@dataclass(frozen=True)
class CohortFacts:
    """Who was tested and who was left out, as reports state it."""

    attribute: str
    title: str
    fit_title: str | None  # None if half of the dataset's people were fitted on
    has_identities: bool
    fit_has_identities: bool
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


@dataclass(frozen=True, eq=False)
class Cohort:
    """The people of an audit: a fitting set, and tested rows split for training and scoring."""

    fit: Dataset
    tested: Dataset
    attribute: Attribute
    people: Integers
    training: Integers  # labelled rows of `tested`
    scoring: Integers
    folds: Integers  # of the training rows, for choosing a classifier's settings
    facts: CohortFacts

    @property
    def numeric(self) -> bool:
        return self.attribute.numbers is not None

    @cached_property
    def targets(self) -> Array:
        """What the tests try to read, for every tested row."""
        numbers = self.attribute.numbers
        return self.attribute.groups if numbers is None else numbers


def split_cohort(
    data: Dataset, fit: Dataset | None, name: str | None, seed: int, progress: Progress
) -> Cohort:
    """Split `data` by person to audit the attribute `name`. Without `fit`, half is fitted on."""
    if not name:
        offered = ", ".join(data.attributes) or "none; add a labels file"
        raise InputError(f"Choose an attribute to audit. {data.title} has: {offered}.", "attribute")
    data = without_repeats(data, progress)
    remaining = data.title + ", without its exact repeats," * bool(data.repeats)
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
    attribute = read_attribute(tested, name, MIN_PEOPLE, "attribute")
    training, scoring, folds = _halves(people, attribute, stream(seed, "halves"))
    first_rows = scoring[np.unique(people[scoring], return_index=True)[1]]
    smallest = int(np.bincount(attribute.groups[first_rows], minlength=attribute.group_count).min())
    facts = CohortFacts(
        attribute=name.strip(),
        title=data.title,
        fit_title=None if fit is None else fit.title,
        has_identities=bool(data.people),
        fit_has_identities=bool(fitting.people),
        rows=len(rows),
        training_people=len(np.unique(people[training])),
        scoring_people=len(first_rows),
        smallest_group=smallest,
        failures=len(data.skipped),
        repeats=data.repeats,
        fit_repeats=fitting.repeats,
        unnamed=int(np.sum(~usable)),
        shared=0 if fit is None else int(np.sum(usable & fitted)),
        unsampled=int(np.sum(usable & ~fitted)) - len(rows),
        unlabelled=int(np.sum(~attribute.known)),
        left_out=attribute.left_out,
        group_names=attribute.group_names,
    )
    return Cohort(fitting, tested, attribute, people, training, scoring, folds, facts)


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
