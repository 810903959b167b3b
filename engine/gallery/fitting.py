"""Fitting a gallery's encoder. It is stored, so it must not give away whom it was fitted on."""

import numpy as np

from engine.arrays import Doubles, Integers
from engine.datasets.dataset import Dataset
from engine.datasets.labels import Labels
from engine.errors import InputError
from engine.gallery.sampling import count_people, fitting_sample, person_codes
from engine.progress import Progress
from engine.reporting.wording import counted
from engine.templates.encoder import Encoder, fit_encoder
from engine.templates.settings import CROWD, FEW_PEOPLE, EncoderSettings

_LARGEST_SHARE = 0.1  # of a quantity's variance, for one person


def fit_for_gallery(
    data: Dataset, settings: EncoderSettings, distinct_rows: bool, progress: Progress
) -> Encoder:
    data.require_rows(1, "fitting an encoder", "fit")
    codes = person_codes(data, distinct_rows)
    rows = fitting_sample(codes)
    sample, codes = data.subset(rows), codes[rows]
    if settings.enlarge != "rotations":
        _require_crowd(data, codes, f"Enlargement “{settings.enlarge}”", "enlarge")
    for attribute in settings.erase:
        _require_hidden_groups(data, codes, attribute, sample.attribute(attribute, "erase"))
    # Never seeded: with the same rotations everywhere, anyone could read exported templates.
    random = np.random.default_rng()
    return fit_encoder(sample, settings, random, progress, distinct_rows=distinct_rows)


def _require_crowd(data: Dataset, codes: Integers, what: str, field: str) -> None:
    if (people := count_people(codes)) < FEW_PEOPLE:
        remedy = "" if data.people else ", say that each row is another person (--distinct-rows)"
        raise InputError(
            f"{what} must be fitted on at least {FEW_PEOPLE} people, or the gallery would give "
            f"their faces away. {data.title} has {people} that count. Choose a larger fitting "
            f"set{remedy}, or enlarge by rotations and erase nothing.",
            field,
        )


def _require_hidden_groups(data: Dataset, codes: Integers, attribute: str, labels: Labels) -> None:
    numbers = labels.quantities
    known = labels.known if numbers is None else ~np.isnan(numbers)
    _require_crowd(data, codes[known], f"Erasure of {attribute}", "erase")
    if numbers is not None:
        _require_no_outlier(data, attribute, numbers[known], codes[known])
        return
    for value, rows in zip(labels.values, labels.groups(), strict=True):
        if (people := count_people(codes[rows])) < CROWD:
            raise InputError(
                f"The {attribute} “{value}” has {counted(people, 'person', 'people')} in "
                f"{data.title}. Erasure stores each group's average face, so a group needs at "
                f"least {CROWD}. Merge it with another, or leave its labels blank.",
                "erase",
            )


def _require_no_outlier(data: Dataset, attribute: str, numbers: Doubles, codes: Integers) -> None:
    """The erased direction is a mean of faces, each weighted by how unusual its number is."""
    _, first_rows = np.unique(codes, return_index=True)
    squares = np.square(numbers - numbers[first_rows].mean())
    if squares.max() > _LARGEST_SHARE * squares[first_rows].sum():
        raise InputError(
            f"The {attribute} {numbers[squares.argmax()]:g} in {data.title} is so far from the "
            "others that erasure would store that person's face. Correct it, or leave it blank.",
            "erase",
        )
