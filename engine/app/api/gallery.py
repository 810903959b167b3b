"""Galleries for Python callers."""

from functools import partial
from typing import Any, Self

from engine.app.api.arguments import (
    Data,
    PathLike,
    as_dataset_like,
    as_path,
    as_settings,
    take_photo_options,
)
from engine.app.api.result import Result
from engine.core.workers import as_guest
from engine.data.dataset import Dataset
from engine.gallery import calibration, enrollment, export, gallery, matching, thresholds
from engine.gallery.create import as_applied
from engine.gallery.reports import overview, search, verification
from engine.gallery.settings import (
    CalibrationSettings,
    EnrollSettings,
    IdentifySettings,
    ThresholdSettings,
    VerifySettings,
)


class Gallery:
    """People stored as negative templates. A new one is in memory until it is saved.

    Each method is the command of its name, and its `settings` are that command's options. Among
    them are those for photos, such as `recognizer`, where a path is given.
    """

    def __init__(self) -> None:
        self._gallery = gallery.Gallery()

    @classmethod
    def open(cls, path: PathLike, passphrase: str) -> Self:
        """Open a saved gallery. Every change then goes into its file at once."""
        opened = cls()
        opened._gallery = gallery.Gallery.open(as_path(path), passphrase)
        return opened

    def save(self, path: PathLike, passphrase: str) -> None:
        """Write a new encrypted file, and work on it from now on. No file is ever replaced."""
        self._gallery.save_as(as_path(path), passphrase)

    @property
    def names(self) -> list[str]:
        """Who is enrolled, in alphabetical order, with s2 before s10."""
        if self._gallery.contents is None:
            return []
        return self._gallery.current().people.sorted_names()

    def enroll(self, data: Data, *, fit: Data | None = None, **settings: Any) -> Result:
        """Store a template of each person whose label fits; `held_back` lists the others.

        Args:
            data: Embeddings with identities, or one person's, shape (n, d) or (d,), with `name`.
            fit: What the first enrollment fits and calibrates on. Default: `data`.
            **settings: Such as `name="Ada"`, `replace=True`, `fmr=0.001` or `erase="gender"`.
        """
        photos, like = take_photo_options(settings), self._gallery.extractor
        chosen = as_settings(EnrollSettings, settings)
        fitting = None if fit is None else as_dataset_like(fit, like, photos)
        people = as_dataset_like(data, like or (fitting.extractor if fitting else None), photos)
        with as_guest() as progress:
            done = enrollment.enroll(
                self._gallery,
                people,
                fitting,
                settings=chosen,
                insisted=settings,
                progress=progress,
            )
        return Result(
            partial(overview.summarise_enrollment, done),
            partial(overview.present_enrollment, self._gallery.title, done, listed=False),
            {"data": people, "fit": fitting},
            as_applied(chosen, done.contents),
        )

    def verify(self, probes: Data, **settings: Any) -> Result:
        """Check probes, shape (n, d) or (d,), against their own identities or one `claim`."""
        data, chosen = self._read(probes, settings), as_settings(VerifySettings, settings)
        with as_guest() as progress:
            found = matching.verify(self._gallery, data, settings=chosen, progress=progress)
        summarise = partial(verification.summarise_verification, found)
        present = partial(verification.present_verification, found, {})
        return Result(summarise, present, {"data": data}, chosen)

    def identify(self, probes: Data, **settings: Any) -> Result:
        """List the `top` candidates for probes of shape (n, d) or (d,)."""
        data, chosen = self._read(probes, settings), as_settings(IdentifySettings, settings)
        with as_guest() as progress:
            found = matching.identify(self._gallery, data, settings=chosen, progress=progress)
        summarise = partial(search.summarise_search, found)
        return Result(summarise, partial(search.present_search, found, {}), {"data": data}, chosen)

    def calibrate(
        self, data: Data | None = None, *, estimate: bool = False, **settings: Any
    ) -> Result:
        """Set the thresholds from labelled `data`, or without it for another `fmr`.

        Without data, `estimate` takes what too few enrolled people suggest.
        """
        labelled = None if data is None else self._read(data, settings)
        values = {"fmr": self._gallery.current().target_fmr} | settings
        chosen = as_settings(CalibrationSettings, values)
        with as_guest() as progress:
            if labelled is None:
                thresholds.take_target(self._gallery, chosen.fmr, progress, estimate=estimate)
            else:
                calibration.calibrate(self._gallery, labelled, settings=chosen, progress=progress)
        return self._listing(labelled)

    def set_threshold(self, threshold: float, method: str = "negative") -> Result:
        """Store a threshold of your own, which nothing then moves."""
        chosen = as_settings(ThresholdSettings, {"method": method})
        thresholds.type_threshold(self._gallery, chosen.method, float(threshold))
        return self.describe()

    def describe(self) -> Result:
        """The people, the encoder and the thresholds, as `antipode gallery list` gives them."""
        return self._listing()

    def _read(self, data: Data, settings: dict[str, Any]) -> Dataset:
        return as_dataset_like(data, self._gallery.extractor, take_photo_options(settings))

    def _listing(self, calibrated_on: Dataset | None = None) -> Result:
        contents = self._gallery.current()
        return Result(
            partial(overview.summarise_listing, contents),
            partial(overview.present_gallery, self._gallery.title, contents),
            {"data": calibrated_on},
        )

    def remove(self, *names: str | int) -> None:
        """Remove all of these people, or nobody if one of them is not enrolled."""
        enrollment.remove(self._gallery, [*map(str, names)])

    def rename(self, old: str | int, new: str | int) -> None:
        """Give a person another name, which nobody else may have."""
        enrollment.rename(self._gallery, str(old), str(new))

    def rekey(self, passphrase: str) -> None:
        """Encrypt the file under a new passphrase and a new key."""
        self._gallery.rekey(passphrase)

    def export(self, path: PathLike) -> None:
        """Write names and negative templates, unencrypted, as .npz or .csv."""
        export.export_templates(self._gallery, as_path(path))

    def __len__(self) -> int:
        return len(self._gallery.current().people) if self._gallery.contents else 0

    def __repr__(self) -> str:
        contents = self._gallery.contents  # as last seen, since a repr must not wait for a lock
        people = len(contents.people) if contents else 0
        return f"<Gallery “{self._gallery.title}”: {people:,} enrolled>"
