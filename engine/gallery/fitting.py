"""Fitting a gallery's encoder. It is stored, so it must not give away whom it was fitted on."""

import numpy as np

from engine.arrays import Integers
from engine.datasets.dataset import Dataset
from engine.datasets.labels import Labels
from engine.erasure.attributes import quantities
from engine.errors import InputError
from engine.gallery.sampling import count_people, fitting_sample, person_codes
from engine.progress import Progress
from engine.reporting.wording import counted
from engine.templates.encoder import Encoder, fit_encoder
from engine.templates.settings import FEW_PEOPLE, EncoderSettings

LEAST_GROUP = 30  # an eraser holds the mean of each group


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
    _require_crowd(data, codes[labels.known], f"Erasure of {attribute}", "erase")
    if quantities(labels) is not None:
        return
    for value, rows in zip(labels.values, labels.groups(), strict=True):
        if (people := count_people(codes[rows])) < LEAST_GROUP:
            raise InputError(
                f"The {attribute} “{value}” has {counted(people, 'person', 'people')} in "
                f"{data.title}. Erasure stores each group's average face, so a group needs at "
                f"least {LEAST_GROUP}. Merge it with another, or leave its labels blank.",
                "erase",
            )
