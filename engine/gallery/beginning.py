"""What a gallery's first enrollment settles for good."""

from collections.abc import Collection
from typing import Any

from engine.arrays import Integers
from engine.datasets.dataset import Dataset
from engine.errors import InputError
from engine.gallery.calibration import measure
from engine.gallery.contents import Contents, Origin
from engine.gallery.fitting import fit_for_gallery
from engine.gallery.people import People
from engine.gallery.rows import checksum
from engine.gallery.settings import EnrollSettings
from engine.gallery.thresholds import decided
from engine.progress import Progress

_FROZEN = "The encoder is fitted once and never changes. Leave that out, or start a new gallery."


def first_contents(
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
    contents = Contents(
        encoder,
        Origin(_attributes(wanted.erase), wanted.erasure, calibration.fmr, checksum(fit)),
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
