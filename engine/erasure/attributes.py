"""Attributes as erasure and the audit see them: quantities, such as age, or groups of people."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.arrays import Doubles, Integers, Mask
from engine.datasets.dataset import Dataset
from engine.datasets.labels import UNKNOWN, Labels
from engine.errors import InputError
from engine.reporting.wording import counted, listed

_MOST_GROUPS = 20
_BANDS = 4
_PHOTO_DISCOUNT = 0.8


def people_of(data: Dataset) -> Integers:
    """A number for each row's person. A row without an identity counts as a person of its own."""
    own = data.people + np.arange(len(data))
    if data.identities is None:
        return own
    return np.where(data.identities.known, data.identities.codes, own)


def row_weights(people: Integers) -> Doubles:
    """A person's further photos add a little, but far less than a further person does."""
    return np.asarray(np.bincount(people)[people] ** -_PHOTO_DISCOUNT, np.float64)


def deal(people: Integers, groups: Integers, hands: int, random: np.random.Generator) -> Integers:
    """Each row's hand. A person stays in one hand, and every hand gets its share of each group."""
    _, first_row, person = np.unique(people, return_index=True, return_inverse=True)
    order = np.lexsort((random.random(len(first_row)), groups[first_row]))
    return np.argsort(order)[person] % hands


@dataclass(frozen=True, eq=False)
class Attribute:
    """Every attribute has groups; those of a quantity are bands with equal numbers of rows."""

    groups: Integers  # from 0, or `UNKNOWN`
    group_names: tuple[str, ...]  # empty for a quantity
    numbers: Doubles | None
    left_out: tuple[str, ...]  # labels that are too rare, or text among numbers: taken as unknown

    @property
    def known(self) -> Mask:
        return np.not_equal(self.groups, UNKNOWN)

    @property
    def group_count(self) -> int:
        return int(self.groups.max()) + 1


def read_attribute(data: Dataset, name: str, least_people: int, field: str) -> Attribute:
    """Raises InputError unless most labelled people are in groups of `least_people` or more."""
    labels = data.attribute(name, field)
    numbers = labels.quantities
    codes = labels.codes if numbers is None else _bands(numbers)
    known = codes != UNKNOWN
    # A person whose label varies between photos counts once, for the label of the first.
    _, first_row = np.unique(people_of(data)[known], return_index=True)
    sizes = np.bincount(codes[known][first_row])
    kept = np.flatnonzero(sizes >= least_people)
    if len(kept) < 2 or 2 * sizes[kept].sum() < sizes.sum():
        raise InputError(
            f"“{name}” in {data.title} {_shortfall(labels, sizes, least_people)}. Use more "
            "labelled people, or another attribute.",
            field,
        )
    if len(kept) > _MOST_GROUPS:
        raise InputError(
            f"“{name}” in {data.title} has {len(kept):,} groups, and the limit is {_MOST_GROUPS}. "
            "Merge some in a labels file.",
            field,
        )
    groups = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), UNKNOWN)
    names = tuple(labels.values[code] for code in kept) if numbers is None else ()
    left_out = np.setdiff1d(labels.codes[groups == UNKNOWN], UNKNOWN)
    return Attribute(groups, names, numbers, tuple(labels.values[code] for code in left_out))


def _shortfall(labels: Labels, sizes: Integers, least_people: int) -> str:
    known = f"is known for {counted(int(sizes.sum()), 'person', 'people')}"
    if labels.quantities is not None:
        return f"{known}, but it takes varied numbers for at least {_BANDS * least_people} people"
    groups = [f"{size:,} “{label}”" for label, size in zip(labels.values, sizes, strict=False)]
    return (
        f"{known} ({listed(groups) or 'no labels'}), but most must be in two or more groups of at "
        f"least {least_people} people each"
    )


def _bands(numbers: Doubles) -> Integers:
    edges = np.nanquantile(numbers, np.arange(1, _BANDS) / _BANDS)
    return np.where(np.isnan(numbers), UNKNOWN, np.searchsorted(edges, numbers))
