"""Adding people to a gallery, and removing them."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Bytes, Integers
from engine.datasets.dataset import Dataset, SkippedRow
from engine.datasets.labels import Labels, tidy
from engine.datasets.mean_faces import mean_faces
from engine.errors import InputError
from engine.gallery.beginning import first_contents, require_same_choices
from engine.gallery.contents import Contents
from engine.gallery.gallery import Gallery
from engine.gallery.people import People
from engine.gallery.rows import chosen_rows, enrolled_names
from engine.gallery.settings import EnrollSettings
from engine.pairwise.packing import PackedTemplates, unpack
from engine.progress import SILENT, Progress
from engine.reporting.wording import counted, listed
from engine.templates.negation import negate_securely

_SHOWN_POSITIONS = 64


@dataclass(frozen=True, eq=False)
class Enrollment:
    contents: Contents
    enrolled: int  # with those who were replaced
    replaced: int
    passed_over: int
    skipped: tuple[SkippedRow, ...]
    example: tuple[str, Bytes] | None  # a name, and the start of its positive and negative


def enroll(
    gallery: Gallery,
    data: Dataset,
    fit: Dataset | None = None,
    *,
    settings: EnrollSettings,
    insisted: Collection[str] = (),
    progress: Progress = SILENT,
) -> Enrollment:
    """Store one negative template for each person in `data`: all of them, or none.

    The first enrollment fits the encoder and calibrates, on `fit` or else on all of `data`. Later
    ones cannot, and refuse a `fit` or a setting named in `insisted` that differs from the first.
    """
    if settings.replace and settings.only_new:
        raise InputError("Either replace known people or pass over them, not both.", "only_new")
    chosen = chosen_rows(data, settings.rows)
    chosen.require_rows(1, "enrollment", "data")
    # Beside a name and a fitting set, "each row is another person" can only mean the fitting set.
    distinct = settings.calibration.distinct_rows and (fit is None or settings.name is None)
    names = enrolled_names(data, chosen, settings.name, distinct)
    first = gallery.contents is None
    preparing, encoding, negating, writing = progress.split(20 * first, 3, 1, 3)
    if first:
        contents = first_contents(data, fit, settings, preparing)
    else:
        contents = gallery.current(preparing)
        contents.require_comparable(data)
        require_same_choices(contents, fit, settings, insisted)
        _admitted(contents.people, names.values, settings)  # refuse before the work is done

    encoder = contents.encoder
    as_given = encoder.enlarge == "none" and encoder.eraser is None
    averaging, encoding = encoding.named("Encoding").split(1, 5)
    means = mean_faces(chosen, names.groups(), averaging, as_given=as_given)
    positives = encoder.positives(means, encoding)
    now = np.full(len(positives), int(time.time()))
    negatives = negate_securely(positives, negating.named("Encoding"))
    arrivals = People(names.values, negatives, names.counts(), now)
    before = contents.people

    def admit(newest: Contents) -> Contents:
        nonlocal before
        newest.require_comparable(data)
        before = newest.people  # another program may have enrolled some meanwhile
        people = before.including(arrivals.subset(_admitted(before, names.values, settings)))
        return replace(newest, people=people, extractor=newest.extractor or data.extractor)

    progress.check()
    contents = gallery.begin(admit(contents)) if first else gallery.update(admit, writing)
    admitted = _admitted(before, names.values, settings)
    return Enrollment(
        contents,
        enrolled=len(admitted),
        replaced=len(before) + len(admitted) - len(contents.people),
        passed_over=len(arrivals) - len(admitted),
        skipped=_skipped_rows(chosen, names),
        example=_example(arrivals, positives, admitted[:1]),
    )


def remove(
    gallery: Gallery, names: Sequence[str], progress: Progress = SILENT
) -> tuple[int, Contents]:
    """Remove all of these people and count them, or none if one of them is not enrolled."""
    leaving = list(dict.fromkeys(map(tidy, names)))

    def change(contents: Contents) -> Contents:
        if unknown := [name for name in leaving if name not in contents.people.places]:
            raise InputError(f"Not enrolled: {_quoted(unknown)}. Nobody was removed.")
        return replace(contents, people=contents.people.without(leaving))

    return len(leaving), gallery.update(change, progress)


def _admitted(people: People, names: Sequence[str], settings: EnrollSettings) -> Integers:
    """The places in `names` of those to store."""
    known = [name for name in names if name in people.places]
    if known and not (settings.replace or settings.only_new):
        raise InputError(
            f"Enrolled already: {_quoted(known)} ({len(known):,} of "
            f"{counted(len(names), 'person', 'people')}). Nothing was changed.",
            "replace",
        )
    return np.flatnonzero([settings.replace or name not in people.places for name in names])


def _example(
    people: People, positives: PackedTemplates, place: Integers
) -> tuple[str, Bytes] | None:
    if not len(place):
        return None
    both = [unpack(side.subset(place)) for side in (positives, people.negatives)]
    return people.names[place[0]], np.vstack(both)[:, :_SHOWN_POSITIONS]


def _skipped_rows(data: Dataset, names: Labels) -> tuple[SkippedRow, ...]:
    nameless = data.input_rows[~names.known].tolist()
    skipped = [*data.skipped, *(SkippedRow(row, "no identity or file name") for row in nameless)]
    return tuple(sorted(skipped, key=lambda one: one.row))


def _quoted(names: Sequence[str]) -> str:
    return listed([f"“{name}”" for name in names], 3)
