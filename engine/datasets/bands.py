"""An attribute as groups to compare: categories as they are, and measures such as age in bands."""

import math

import numpy as np

from engine.arrays import Doubles
from engine.datasets.dataset import Dataset
from engine.datasets.labels import MOST_CODES, UNKNOWN, Labels
from engine.settings import setting

_DECADE = 10.0


def band_width_setting() -> float | None:
    """The `band_width` field of every job that groups by an attribute."""
    explanation = (
        "The width of the bands into which a numeric attribute is cut. Unless set, ages are cut "
        "into decades and other measures at round steps."
    )
    return setting(None, "Band width", explanation, low=1e-6, unset="Decades", advanced=True)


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
    if len(codes) <= MOST_CODES and not (is_age and codes[-1] > MOST_CODES):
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
