"""Adding people to a gallery, and removing them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Bytes, Integers
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.wording import counted, listed
from engine.data.dataset import Dataset, SkippedRow
from engine.data.duplicates import find_originals
from engine.data.labels import Labels, tidy
from engine.gallery.contents import Contents, People
from engine.gallery.create import create_contents, require_same_choices
from engine.gallery.evidence import with_newcomers, without_departed
from engine.gallery.gallery import Gallery
from engine.gallery.label_checks import check_labels
from engine.gallery.rows import chosen_rows, enrolled_names, require_storable
from engine.gallery.settings import STRAY_ROW, EnrollSettings
from engine.gallery.thresholds import decided
from engine.pairwise.packing import PackedTemplates, unpack

_SHOWN_POSITIONS = 64


@dataclass(frozen=True, eq=False)
class Enrollment:
    """What an enrollment did, and the gallery that it left."""

    contents: Contents
    enrolled: int  # with those who were replaced
    replaced: int
    passed_over: int
    held_back: Mapping[str, str]  # why, by name
    skipped: tuple[SkippedRow, ...]
    example: tuple[str, Bytes] | None  # a name, and the start of its positive and negative
    portraits: Mapping[str, str]  # a photo of each who was enrolled from photos. Never stored


def enroll(
    gallery: Gallery,
    data: Dataset,
    fit: Dataset | None = None,
    *,
    settings: EnrollSettings,
    insisted: Collection[str] = (),
    progress: Progress = SILENT,
) -> Enrollment:
    """Store one negative template for each person in `data` whose label fits, in one change.

    The first enrollment fits the encoder and calibrates, on `fit` or else on all of `data`. Later
    ones cannot, and refuse a `fit` or a setting named in `insisted` that differs from the first.

    Args:
        gallery: Where to store them.
        data: The people's rows, with identities or file names unless `settings` has a name.
        fit: What the first enrollment fits and calibrates on.
        settings: Which rows, and what to do about known names and doubtful labels.
        insisted: The names of the settings that the user gave.
        progress: Can cancel it until the change is committed.
    """
    if settings.replace and settings.only_new:
        raise InputError("Either replace known people or pass over them, not both.", "only_new")
    chosen = chosen_rows(data, settings.rows)
    chosen.require_rows(1, "enrollment", "data")
    # Beside a name and a fitting set, "each row is another person" can only mean the fitting set.
    distinct = settings.calibration.distinct_rows and (fit is None or settings.name is None)
    names = enrolled_names(data, chosen, settings.name, distinct)
    first = gallery.contents is None
    groups, repeats = _without_repeats(chosen, names, progress)
    preparing, working, writing = progress.split(10 * first, 8, 1)
    if first:
        sizes = np.array([len(rows) for rows in groups])
        contents = create_contents(data, fit, sizes, settings, preparing)
    else:
        contents = gallery.current(preparing)
        contents.require_comparable(data)
        require_same_choices(contents, fit, settings, insisted)
    albums = dict(zip(names.values, groups, strict=True))
    done = _enrolled(contents, chosen, albums, settings, working)

    def admit(newest: Contents) -> Contents:
        nonlocal done
        if newest is not contents:  # another program has changed the gallery meanwhile
            newest.require_comparable(data)
            done = _enrolled(newest, chosen, albums, settings, writing)
        return done.contents

    progress.check()
    if not first:
        gallery.update(admit, writing)
    elif done.enrolled:
        gallery.create(done.contents)
    else:
        raise InputError(
            f"The samples of {_quoted(names.values)} do not show one person. Nothing was enrolled. "
            "Choose one person's samples, or trust the labels (--trust-labels).",
            "trust_labels",
        )
    nameless = _skipped(chosen, np.flatnonzero(~names.known), "no identity or file name")
    skipped = *chosen.skipped, *nameless, *repeats, *done.skipped
    return replace(done, skipped=tuple(sorted(skipped, key=lambda one: one.row)))


def _enrolled(
    before: Contents,
    data: Dataset,
    albums: Mapping[str, Integers],
    settings: EnrollSettings,
    progress: Progress,
) -> Enrollment:
    """What enrolling these people, each with their rows, would make of `before`."""
    checking, counting = progress.split(2, 1)
    names = _admitted(before.people, list(albums), settings)
    trusted = settings.calibration.trust_labels
    others = _without(before, names)
    checked = check_labels(others, data, [albums[name] for name in names], trusted, checking)
    candidates = [names[person] for person in checked.persons]
    held_back = dict.fromkeys(
        sorted({*names} - {*candidates}), "the samples do not show one person"
    )
    everyone = *others.people.names, *candidates
    for place, owner in {} if trusted else checked.owners.items():
        held_back[candidates[place]] = f"the same face as “{everyone[owner]}”"
    stored = np.argsort(checked.persons)
    stored = stored[[candidates[place] not in held_back for place in stored]]
    arriving = tuple(candidates[place] for place in stored)

    # A second name for a face makes no impostor, even where the user insists on it.
    witnesses, places = checked.undoubted, before.people.places
    times = np.append(before.people.enrolled, 0)
    intakes, now = with_newcomers(
        _without(before, arriving) if held_back else others,
        checked.negatives.subset(witnesses),
        data.embeddings[[checked.groups[place][0] for place in witnesses]],
        counting.named("Checking the thresholds"),
        last_enrolled=times[[places.get(candidates[place], -1) for place in witnesses]],
    )
    sizes = np.array([len(checked.groups[place]) for place in stored], np.int64)
    arrivals = People(arriving, checked.negatives.subset(stored), sizes, np.full(len(stored), now))
    people, extractor = before.people.including(arrivals), before.extractor or data.extractor
    return Enrollment(
        decided(replace(before, people=people, extractor=extractor, intakes=intakes)),
        enrolled=len(arrivals),
        replaced=len(before.people) + len(arrivals) - len(people),
        passed_over=len(albums) - len(names),
        held_back=dict(sorted(held_back.items())),
        skipped=_skipped(data, checked.strays, STRAY_ROW),
        example=_example(arrivals, checked.positives.subset(stored[:1])),
        portraits={
            candidates[place]: photo
            for place in (stored if data.photo_folder else ())
            if (photo := data.photo(checked.groups[place][0]))
        },
    )


def remove(
    gallery: Gallery, names: Sequence[str], progress: Progress = SILENT
) -> tuple[int, Contents]:
    """Remove all of these people and count them, or none if one of them is not enrolled."""
    leaving = list(dict.fromkeys(map(tidy, names)))

    def change(contents: Contents) -> Contents:
        if unknown := [name for name in leaving if name not in contents.people.places]:
            raise InputError(f"Not enrolled: {_quoted(unknown)}. Nobody was removed.")
        return decided(_without(contents, leaving))

    return len(leaving), gallery.update(change, progress)


def rename(gallery: Gallery, old: str, new: str, progress: Progress = SILENT) -> Contents:
    """Give an enrolled person another name, which nobody else may have."""
    old, new = tidy(old), tidy(new)
    if not new:
        raise InputError("Type the new name.", "name")
    require_storable(new)

    def change(contents: Contents) -> Contents:
        people = contents.people
        if old not in people.places:
            raise InputError(f"Not enrolled: “{old}”. Nobody was renamed.")
        if new != old and new in people.places:
            raise InputError(f"“{new}” is enrolled already. Choose another name.", "name")
        names = tuple(new if name == old else name for name in people.names)
        return replace(contents, people=replace(people, names=names))

    return gallery.update(change, progress)


def _without(contents: Contents, names: Collection[str]) -> Contents:
    leaving = [name for name in names if name in contents.people.places]
    if not leaving:
        return contents
    return without_departed(replace(contents, people=contents.people.without(leaving)))


def _admitted(people: People, names: Sequence[str], settings: EnrollSettings) -> list[str]:
    """Those of `names` who are not passed over."""
    known = [name for name in names if name in people.places]
    if known and not (settings.replace or settings.only_new):
        raise InputError(
            f"Enrolled already: {_quoted(known)} ({len(known):,} of "
            f"{counted(len(names), 'person', 'people')}). Nothing was changed.",
            "replace",
        )
    return [name for name in names if settings.replace or name not in people.places]


def _without_repeats(
    data: Dataset, names: Labels, progress: Progress
) -> tuple[list[Integers], tuple[SkippedRow, ...]]:
    """Each name's rows, and those left out because they repeat another of that name exactly."""
    pairs = names.codes.astype(np.int64) * len(data) + find_originals(data, progress)
    original = np.zeros(len(data), bool)
    original[np.unique(pairs, return_index=True)[1]] = True
    repeats = _skipped(
        data, np.flatnonzero(names.known & ~original), "repeats another sample exactly"
    )
    return [rows[original[rows]] for rows in names.groups()], repeats


def _example(people: People, positive: PackedTemplates) -> tuple[str, Bytes] | None:
    """The first of `people`, whose `positive` this is."""
    if not len(people):
        return None
    both = [unpack(side) for side in (positive, people.negatives.subset(slice(1)))]
    return people.names[0], np.vstack(both)[:, :_SHOWN_POSITIONS]


def _skipped(data: Dataset, rows: Integers, reason: str) -> tuple[SkippedRow, ...]:
    return tuple(
        SkippedRow(
            int(data.input_rows[row]),
            reason,
            data.names[row] if data.names else None,
            data.identities.text(row) if data.identities else None,
        )
        for row in rows.tolist()
    )


def _quoted(names: Sequence[str]) -> str:
    return listed([f"“{name}”" for name in names], 3)
