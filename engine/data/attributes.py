"""Attributes as jobs see them: groups to compare, or quantities such as age."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Doubles, Integers, Mask
from engine.core.errors import InputError
from engine.core.settings import setting, when_set
from engine.core.wording import counted, listed
from engine.data.dataset import Dataset
from engine.data.labels import MAX_CODES, UNKNOWN, Labels
from engine.data.splits import people_of

_DECADE = 10.0
_MAX_GROUPS = 20
_BANDS = 4


def band_width_setting() -> float | None:
    """The `band_width` field of every job that groups by an attribute."""
    explanation = (
        "The width of the bands into which a numeric attribute is cut. Unless set, ages are cut "
        "into decades and other measures at round steps."
    )
    return setting(
        None,
        "Band width",
        explanation,
        low=1e-6,
        unset="Decades",
        applies=when_set("by"),
        advanced=True,
    )


def attribute_groups(
    dataset: Dataset, name: str, width: float | None = None, field: str | None = None
) -> Labels:
    """Each row's group under the attribute `name`; `field` is the setting that asked for it.

    A band includes its lower edge and not its upper one. Numbers and bands come in rising order,
    and after them any other labels, such as "90+".
    """
    labels = dataset.attribute(name, field)
    numbers = labels.value_numbers
    numeric = np.isfinite(numbers)
    if not numeric.any():
        return labels
    places, names = _cut(numbers[numeric], name.strip().lower() == "age", width)
    others = [value for value, known in zip(labels.values, numeric, strict=True) if not known]
    group_of_value = np.full(len(numbers) + 1, UNKNOWN, np.int32)
    group_of_value[:-1][numeric] = places
    group_of_value[:-1][~numeric] = len(names) + np.arange(len(others))
    return Labels(group_of_value[labels.codes], (*names, *others))


def by_majority(groups: Labels, identities: Labels) -> Labels:
    """Move all rows of each person into the group of most of them; of equals, the first.

    Rows without an identity stay where they are.
    """
    voting = groups.known & identities.known
    ballots = np.stack([identities.codes[voting], groups.codes[voting]])
    (people, choices), votes = np.unique(ballots, axis=1, return_counts=True)
    ranked = np.lexsort((choices, -votes, people))
    winners = ranked[np.unique(people[ranked], return_index=True)[1]]
    group_of_person = np.full(len(identities.values) + 1, UNKNOWN, np.int32)
    group_of_person[people[winners]] = choices[winners]
    codes = np.where(identities.known, group_of_person[identities.codes], groups.codes)
    # `subset` drops the groups that lost all their rows.
    return Labels(codes, groups.values).subset(np.arange(len(codes)))


def _cut(numbers: Doubles, is_age: bool, width: float | None) -> tuple[list[int], list[str]]:
    """Each number's group, and the groups' names."""
    codes, places = np.unique(numbers, return_inverse=True)
    if len(codes) <= MAX_CODES and not (is_age and codes[-1] > MAX_CODES):
        return places.tolist(), [_text(code) for code in codes]
    width = width or (_DECADE if is_age else 10.0 ** math.floor(math.log10(np.ptp(codes) / 2)))
    # Rounded first, or 0.3 / 0.1 would fall just short of 3.
    bands, places = np.unique(np.floor(np.round(numbers / width, 9)), return_inverse=True)
    whole = width % 1 == 0 and not (numbers % 1).any()
    return places.tolist(), [_band_name(band * width, width, whole) for band in bands]


def _band_name(low: float, width: float, whole: bool) -> str:
    if not whole:
        return f"{_text(low)} to <{_text(low + width)}"
    if width == 1:
        return _text(low)
    return f"{_text(low)}{'–' if low >= 0 else ' to '}{_text(low + width - 1)}"


def _text(number: float) -> str:
    return f"{number + 0.0:.15g}"


@dataclass(frozen=True, eq=False)
class Attribute:
    """Each row's group under one attribute. A quantity's groups are bands of equal size."""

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


def read_attribute(data: Dataset, name: str, min_people: int, field: str) -> Attribute:
    """The attribute `name` for erasure or an audit.

    Raises InputError unless most labelled people are in groups of `min_people` or more.
    """
    labels = data.attribute(name, field)
    numbers = labels.quantities
    codes = labels.codes if numbers is None else _bands(numbers)
    known = codes != UNKNOWN
    # A person whose label varies between photos counts once, for the label of the first.
    _, first_row = np.unique(people_of(data)[known], return_index=True)
    sizes = np.bincount(codes[known][first_row])
    kept = np.flatnonzero(sizes >= min_people)
    if len(kept) < 2 or 2 * sizes[kept].sum() < sizes.sum():
        raise InputError(
            f"“{name}” in {data.title} {_shortfall(labels, sizes, min_people)}. Use more "
            "labelled people, or another attribute.",
            field,
        )
    if len(kept) > _MAX_GROUPS:
        raise InputError(
            f"“{name}” in {data.title} has {len(kept):,} groups, and the limit is {_MAX_GROUPS}. "
            "Merge some in a labels file.",
            field,
        )
    groups = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), UNKNOWN)
    names = tuple(labels.values[code] for code in kept) if numbers is None else ()
    left_out = np.setdiff1d(labels.codes[groups == UNKNOWN], UNKNOWN)
    return Attribute(groups, names, numbers, tuple(labels.values[code] for code in left_out))


def _shortfall(labels: Labels, sizes: Integers, min_people: int) -> str:
    known = f"is known for {counted(int(sizes.sum()), 'person', 'people')}"
    if labels.quantities is not None:
        return f"{known}, but it takes varied numbers for at least {_BANDS * min_people} people"
    groups = [f"{size:,} “{label}”" for label, size in zip(labels.values, sizes, strict=False)]
    return (
        f"{known} ({listed(groups) or 'no labels'}), but most must be in two or more groups of at "
        f"least {min_people} people each"
    )


def _bands(numbers: Doubles) -> Integers:
    edges = np.nanquantile(numbers, np.arange(1, _BANDS) / _BANDS)
    return np.where(np.isnan(numbers), UNKNOWN, np.searchsorted(edges, numbers))
