"""Several recognisers' embeddings of the same photos, cut down to the same rows in one order."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import counted
from engine.data.dataset import Dataset
from engine.data.duplicates import find_originals
from engine.data.labels import UNKNOWN, Labels
from engine.readers.file_names import match_names

_OTHER_PHOTOS = "Datasets of other photos can be evaluated one by one, and their results kept."


@dataclass(frozen=True)
class Holding:
    """What one dataset brought to the match."""

    name: str
    usable: int
    failures: int
    unmatched: int  # usable samples that another dataset lacks, or failed on


@dataclass(frozen=True)
class Alignment:
    """How datasets were matched, and what only some of them hold."""

    by_name: bool  # else by row
    names_differ: bool  # all have file names, and yet they were matched by row
    shared: int
    repeats: int  # left out of all, since only some hold them as exact repeats
    holdings: tuple[Holding, ...]


def align(
    datasets: Mapping[str, Dataset], field: str, progress: Progress
) -> tuple[list[Dataset], Alignment]:
    """The named datasets with only the samples that all hold, under the same names and labels.

    Samples are matched by file name, or else by row. Raises InputError, for `field`, if the
    datasets disagree about who a sample shows.
    """
    sets = list(datasets.values())
    for one in sets:
        one.require_rows(1, "a comparison", field)
    named = all(one.names for one in sets)
    places = _by_name(sets, progress) if named else np.empty((len(sets), 0), np.intp)
    if not (by_name := bool(places.size)):
        places = _by_row(datasets, field)
    parts = [one.subset(rows) for one, rows in zip(sets, places, strict=True)]
    people = _agreed_people(dict(zip(datasets, parts, strict=True)), by_name, field)
    parts = _labelled_alike(parts, people)
    # Where all agree on a repeat, each experiment treats it as it always does.
    originals = np.array([find_originals(one, progress) for one in parts])
    kept = np.flatnonzero((originals == originals[0]).all(axis=0))
    repeats = len(people) - len(kept)
    aligned = [
        replace(
            part.subset(kept) if repeats else part,
            skipped=whole.skipped,
            unmatched=len(whole) - len(kept),
        )
        for part, whole in zip(parts, sets, strict=True)
    ]
    holdings = tuple(
        Holding(name, len(one), len(one.skipped), len(one) - len(people))
        for name, one in datasets.items()
    )
    return aligned, Alignment(by_name, named and not by_name, len(kept), repeats, holdings)


def show_same_people(first: Dataset, second: Dataset) -> bool:
    """Whether two datasets name mostly the same people, as two recognisers' of one set do."""
    ours, theirs = first.identity_labels.values, second.identity_labels.values
    return 2 * len({*ours}.intersection(theirs)) > max(len(ours), len(theirs))


def _by_name(sets: Sequence[Dataset], progress: Progress) -> Integers:
    """Each dataset's row of each shared sample, shape (datasets, samples)."""
    names = [list(one.names or ()) for one in sets]
    if any(len({*own}) < len(own) for own in names) and all(one.people for one in sets):
        # Every person may have a 1.jpg.
        names = [
            [name and f"{person}/{name}" for person, name in zip(people, own, strict=True)]
            for people, own in zip(
                (one.identity_labels.texts() for one in sets), names, strict=True
            )
        ]
    rows = [_one_to_one(match_names(names[0], own, progress)) for own in names[1:]]
    places = np.array([np.arange(len(names[0])), *rows])
    return np.asarray(places[:, (places != UNKNOWN).all(axis=0)])


def _one_to_one(matches: Sequence[Sequence[int]]) -> list[int]:
    """A row for each name, used once. Rows under one name are matched in their order."""
    turns: Counter[int] = Counter()
    rows = []
    for candidates in matches:
        first = candidates[0] if candidates else UNKNOWN
        rows.append(candidates[turns[first]] if turns[first] < len(candidates) else UNKNOWN)
        turns[first] += 1
    return rows


def _by_row(datasets: Mapping[str, Dataset], field: str) -> Integers:
    """As `_by_name`, by each row's place in its input, where failures to acquire count too."""
    shared = next(iter(datasets.values())).input_rows
    for one in datasets.values():
        one.require_identities("matching it to the others without shared file names", field)
        shared = np.intersect1d(shared, one.input_rows)
    if not len(shared):
        raise InputError(f"The datasets have no usable sample in common. {_OTHER_PHOTOS}", field)
    orders = [np.argsort(one.input_rows, kind="stable") for one in datasets.values()]
    return np.array(
        [
            order[one.input_rows[order].searchsorted(shared)]
            for one, order in zip(datasets.values(), orders, strict=True)
        ]
    )


def _agreed_people(parts: Mapping[str, Dataset], by_name: bool, field: str) -> Labels:
    """Who each row shows, according to the datasets that say."""
    (first_name, first), *others = parts.items()
    people, sayers = first.identity_labels.texts(), [first_name] * len(first)
    for name, part in others:
        theirs = part.identity_labels.texts()
        said = [row for row, person in enumerate(theirs) if person is not None]
        if wrong := [row for row in said if people[row] not in (None, theirs[row])]:
            row = wrong[0]
            sample = f"“{first.row_name(row)}”" if by_name else f"row {first.input_rows[row] + 1}"
            remedy = "Give them the same labels."
            if not by_name:
                remedy = (
                    "They share no file names, so they were matched by row. Add file names, or "
                    f"put the rows in the same order. {_OTHER_PHOTOS}"
                )
            raise InputError(
                f"The datasets disagree about the identity of {counted(len(wrong), 'sample')}: "
                f"{sample} is “{people[row]}” in {sayers[row]} but “{theirs[row]}” in {name}. "
                f"{remedy}",
                field,
            )
        for row in said:
            if people[row] is None:
                people[row], sayers[row] = theirs[row], name
    return Labels.from_texts(people)


def _labelled_alike(parts: Sequence[Dataset], people: Labels) -> list[Dataset]:
    """The parts with one set of names, photos and attributes, so that all are split alike."""
    lead = max(parts, key=lambda one: (one.photo_folder is not None, one.names is not None))
    attributes = {name: labels for one in parts[::-1] for name, labels in one.attributes.items()}
    return [
        replace(
            one,
            identities=people if people.values else None,
            attributes=attributes,
            names=lead.names,
            input_rows=lead.input_rows,
            photo_folder=lead.photo_folder,
            face_boxes=lead.face_boxes,
        )
        for one in parts
    ]
