"""What a gallery's first enrollment settles for good.

The encoder is stored, so it must not give away whom it was fitted on."""

from collections.abc import Collection
from typing import Any

import numpy as np

from engine.core.arrays import Doubles, Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import counted
from engine.data.dataset import Dataset
from engine.data.labels import Labels
from engine.gallery.calibration import measure
from engine.gallery.contents import Contents, Origin, People
from engine.gallery.rows import checksum
from engine.gallery.sampling import count_people, fitting_sample, person_codes
from engine.gallery.settings import EnrollSettings
from engine.gallery.thresholds import decided
from engine.methods.encoder import Encoder, fit_encoder
from engine.methods.settings import CROWD, FEW_PEOPLE, EncoderSettings

_MAX_SHARE = 0.1  # of a quantity's variance, for one person
_FROZEN = "The encoder is fitted once and never changes. Leave that out, or start a new gallery."


def fit_for_gallery(
    data: Dataset, settings: EncoderSettings, distinct_rows: bool, progress: Progress
) -> Encoder:
    """Fit an encoder with secret rotations. Refuse a fit that would give faces away."""
    data.require_rows(1, "fitting an encoder", "fit")
    codes = person_codes(data, distinct_rows)
    rows = fitting_sample(codes)
    sample, codes = data.subset(rows) if len(rows) < len(data) else data, codes[rows]
    if settings.enlarge != "rotations":
        _require_crowd(data, codes, f"Enlargement “{settings.enlarge}”", "enlarge")
    for attribute in settings.erase:
        _require_hidden_groups(data, codes, attribute, sample.attribute(attribute, "erase"))
    # Never seeded: with the same rotations everywhere, anyone could read exported templates.
    random = np.random.default_rng()
    return fit_encoder(sample, settings, random, progress, distinct_rows=distinct_rows)


def _require_crowd(data: Dataset, codes: Integers, what: str, field: str) -> None:
    if (people := count_people(codes)) < FEW_PEOPLE:
        remedy = "" if data.people else ", say that each sample is another person (--distinct-rows)"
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
    """Refuse a lone extreme: the erased direction weighs each face by how unusual it is."""
    _, first_rows = np.unique(codes, return_index=True)
    squares = np.square(numbers - numbers[first_rows].mean())
    if squares.max() > _MAX_SHARE * squares[first_rows].sum():
        raise InputError(
            f"The {attribute} {numbers[squares.argmax()]:g} in {data.title} is so far from the "
            "others that erasure would store that person's face. Correct it, or leave it blank.",
            "erase",
        )


def create_contents(
    data: Dataset,
    fit: Dataset | None,
    sizes: Integers,
    settings: EnrollSettings,
    progress: Progress,
) -> Contents:
    """A gallery with nobody in it, fitted and calibrated for people with `sizes` rows each."""
    fit = data if fit is None else fit
    data.require_comparable(fit, "fit")
    wanted, calibration = settings.encoder, settings.calibration
    fitting, calibrating = progress.split(4 if wanted.enlarge == "network" else 0.5, 1)
    encoder = fit_for_gallery(fit, wanted, calibration.distinct_rows, fitting)
    erasure = wanted.values()["erasure"]
    contents = Contents(
        encoder,
        Origin(_attributes(wanted.erase), erasure, calibration.fmr, checksum(fit)),
        fit.extractor,
        {},
        People.nobody(encoder.length, encoder.bins),
    )
    return decided(contents, measure(contents, fit, sizes, calibration, calibrating))


def require_same_choices(
    contents: Contents, fit: Dataset | None, settings: EnrollSettings, insisted: Collection[str]
) -> None:
    """Refuse what a later enrollment could only ignore. It may repeat the first one's options."""
    if fit is not None and checksum(fit) != contents.origin.fit_checksum:
        raise InputError(
            f"The gallery was not fitted on {fit.title}. {_FROZEN} "
            "For new thresholds from that data, calibrate the gallery.",
            "fit",
        )
    asked = settings.values() | {"erase": _attributes(settings.encoder.erase)}
    for name, own in _encoder_choices(contents).items():
        if name in insisted and asked[name] != own:
            declared = EnrollSettings.declared()[name]
            theirs, ours = (declared.format(one) or "nothing" for one in (own, asked[name]))
            raise InputError(
                f"{declared.label}: the gallery has {theirs}, not {ours}. {_FROZEN}", name
            )
    targets = contents.origin.fmr, contents.target_fmr
    if "fmr" in insisted and settings.calibration.fmr not in targets:
        raise InputError(
            "The gallery has another target FMR, and enrolling never changes that. "
            "Leave that out, and change it with “gallery calibrate”.",
            "fmr",
        )


def as_applied(settings: EnrollSettings, contents: Contents) -> EnrollSettings:
    """The settings with the gallery's own encoder and target, which no later enrollment changes."""
    target = {"fmr": contents.target_fmr}
    return EnrollSettings.from_values(settings.values() | _encoder_choices(contents) | target)


def _encoder_choices(contents: Contents) -> dict[str, Any]:
    """The settings that had an effect on the encoder."""
    encoder, origin = contents.encoder, contents.origin
    choices = {"enlarge": encoder.enlarge, "bins": encoder.bins, "erase": origin.erase}
    if encoder.enlarge != "none":
        choices["length"] = encoder.length
    if origin.erase:
        choices["erasure"] = origin.erasure
    return choices


def _attributes(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({name.strip().lower() for name in names}))
