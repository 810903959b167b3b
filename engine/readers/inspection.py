"""What a loaded dataset holds, for people who want to check it before they use it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from engine.core.progress import SILENT, Progress
from engine.core.serialisation import Summary
from engine.core.wording import counted, listed, natural_key
from engine.data.dataset import Dataset
from engine.data.duplicates import find_originals, first_occurrences, is_repeat
from engine.data.labels import Labels
from engine.data.photo_files import photos_are_gone
from engine.documents.document import (
    Column,
    Document,
    FaceSheet,
    Headline,
    Note,
    Photo,
    Section,
    Table,
)
from engine.documents.faces import face_of, face_sheets
from engine.readers.misfiled import MAX_PEOPLE_PAIRED, LabelCheck, Suspect, find_misfiled

_COMMONEST = 6
_MAX_LISTED = 100_000
_SHOWN_LARGE = 3  # so few photos of one person
_MAX_FACES, _MAX_SUSPECTS_SHOWN, _BESIDE = 6000, 200, 2
_METHOD = (
    "A sample is skipped if it has no embedding, or one that is all zeros or not finite. A "
    "duplicate is a sample whose 32-bit values all equal those of an earlier one.",
    "A label is suspected if the sample is hardly more like its person's other samples than "
    "strangers are, or far more like another person's; and if two people are as alike as one "
    f"(among at most {MAX_PEOPLE_PAIRED:,}). Likeness is the mean cosine.",
)


@dataclass(frozen=True)
class Duplicate:
    """`row` has the same embedding as the earlier row `first`. Both are rows of the dataset."""

    row: int
    first: int
    other_person: bool  # the two are labelled as different people


@dataclass(frozen=True)
class DatasetInspection:
    """A dataset with its duplicates and the counts that show whether it was read as meant."""

    dataset: Dataset
    duplicates: tuple[Duplicate, ...]
    unidentified: int  # rows without an identity
    genuine_pairs: int  # without exact repeats
    labels: LabelCheck | None  # None without identities
    photos_gone: bool


def inspect_dataset(dataset: Dataset, progress: Progress = SILENT) -> DatasetInspection:
    """Find the exact duplicates and the suspected labels, and count the genuine pairs."""
    comparing, checking = progress.named("Looking for duplicates").split(1, 2)
    first = first_occurrences(dataset.embeddings, comparing)
    rows = np.flatnonzero(is_repeat(first))
    other_person = np.zeros(len(dataset), bool)
    unidentified, genuine_pairs, labels = len(dataset), 0, None
    if people := dataset.identities:
        other_person = (people.codes != people.codes[first]) & people.known & people.known[first]
        unidentified -= int(people.known.sum())
        labels = find_misfiled(dataset, people, checking.named("Checking the labels"))
        if len(rows):
            people = people.subset(np.unique(find_originals(dataset, progress.quiet())))
        counts = people.counts()
        genuine_pairs = int((counts * (counts - 1) // 2).sum())
    found = map(Duplicate, rows.tolist(), first[rows].tolist(), other_person[rows].tolist())
    return DatasetInspection(
        dataset, tuple(found), unidentified, genuine_pairs, labels, photos_are_gone(dataset)
    )


def present_inspection(found: DatasetInspection, max_listed: int = _MAX_LISTED) -> Document:
    """The inspection as a document. Lists of samples are cut after `max_listed`."""
    dataset = found.dataset
    shown = replace(dataset, photo_folder=None) if found.photos_gone else dataset
    suspects = found.labels.suspects if found.labels else ()
    few = len(dataset) <= _SHOWN_LARGE and dataset.people < 2
    large = (face_of(shown, row) for row in range(len(dataset) * few))
    contents = _attributes(dataset), _columns(dataset)
    sections = (
        Section("Faces", faces=() if few else _faces(shown)),
        Section(
            "Suspected labels",
            faces=_suspected_faces(shown, suspects),
            tables=_filled(_suspects(dataset, suspects, max_listed)),
        ),
        Section(f"Skipped {dataset.noun}s", tables=_filled(_skipped(shown, max_listed))),
        Section("Duplicates", tables=_filled(_duplicates(found, max_listed))),
        Section("Several faces", tables=_filled(_several_faces(shown, max_listed))),
        Section("Contents", tables=_filled(*contents, _people(dataset, max_listed))),
    )
    return Document(
        dataset.title,
        _headlines(found),
        _notes(found),
        tuple(section for section in sections if section.tables or section.faces),
        photos=tuple(filter(None, large)),
        method=_METHOD,
        findings=(_in_a_sentence(found),),
    )


def summarise_inspection(found: DatasetInspection) -> Summary:
    """The inspection as JSON. Rows are numbered as in the input, from 1."""
    dataset = found.dataset
    place = dataset.input_rows + 1
    return {
        "title": dataset.title,
        "rows": len(dataset),
        "dimension": dataset.dimension,
        "identities": dataset.people,
        "unidentified": found.unidentified,
        "genuine_pairs": found.genuine_pairs,
        "extractor": dataset.extractor.name if dataset.extractor else None,
        "attributes": {name: _counts(labels) for name, labels in dataset.attributes.items()},
        "columns": dataset.columns,
        "duplicates": [
            {"row": int(place[one.row]), "same_as": int(place[one.first])}
            for one in found.duplicates
        ],
        "skipped": [
            {"row": one.row + 1, "name": one.name, "identity": one.identity, "reason": one.reason}
            for one in dataset.skipped
        ],
        "suspected_labels": None
        if found.labels is None or found.labels.obstacle
        else [_suspect_summary(dataset, one) for one in found.labels.suspects],
        "several_faces": dataset.several_faces,
        "notes": [note.text for note in _notes(found)],
    }


def _in_a_sentence(found: DatasetInspection) -> str:
    dataset = found.dataset
    text = f"The dataset holds {counted(len(dataset), dataset.noun)}"
    if dataset.people and dataset.identities:
        counts = dataset.identities.counts()
        each = " to ".join(f"{count:,}" for count in dict.fromkeys((counts.min(), counts.max())))
        text += f" of {counted(dataset.people, 'person', 'people')}"
        text += f", with {each} each" * (dataset.people > 1)
    else:
        text += " without a person's name"
    labelled = f", labelled by {listed([*dataset.attributes])}" if dataset.attributes else ""
    model = f" The model was {dataset.extractor.name}." if dataset.extractor else ""
    return f"{text}{labelled}.{model}"


def _headlines(found: DatasetInspection) -> tuple[Headline, ...]:
    """The size, and then only what has something to say."""
    dataset, check = found.dataset, found.labels
    size = f"{dataset.dimension:,} features each"
    tiles = [Headline(f"{dataset.noun.capitalize()}s", f"{len(dataset):,}", size)]
    if check and dataset.people > 1:
        pairs = f"{counted(found.genuine_pairs, 'pair')} of one person"
        tiles += [Headline("People", f"{dataset.people:,}", pairs), _label_headline(check)]
    if dataset.skipped:
        reasons = Counter(row.reason for row in dataset.skipped).most_common()
        why = listed([f"{reason} ({count:,})" for reason, count in reasons], 2)
        tiles.append(Headline("Skipped", f"{len(dataset.skipped):,}", why, "bad"))
    if found.duplicates:
        tiles.append(Headline("Exact duplicates", f"{len(found.duplicates):,}", "each counts once"))
    return tuple(tiles)


def _label_headline(check: LabelCheck) -> Headline:
    title = "Suspected wrong labels"
    if check.obstacle:
        return Headline(title, "not checked", check.obstacle)
    if check.suspects:
        return Headline(title, f"{len(check.suspects):,}", "to look at; nothing was changed", "bad")
    return Headline(title, "none found", "by comparing each person's faces", "good")


def _faces(dataset: Dataset) -> tuple[FaceSheet, ...]:
    """A row for each person. In a large set, each shows equally few."""
    if dataset.photo_folder is None:
        return ()
    people = dataset.identity_labels
    groups = sorted(
        zip(people.values, people.groups(), strict=True), key=lambda one: natural_key(one[0])
    )
    groups = [*groups, ("Without a name", np.flatnonzero(~people.known))][:_MAX_FACES]
    sizes = np.array([len(rows) for _, rows in groups])
    each = bisect_right(
        range(1, _MAX_FACES + 1), _MAX_FACES, key=lambda most: np.minimum(sizes, most).sum()
    )
    shown = int(np.minimum(sizes, each).sum())
    rows = (
        (
            f"{name} ({len(own):,})" if len(own) > 1 else name,
            [face_of(dataset, row) for row in own[:each]],
        )
        for name, own in groups
    )
    cut = f"{shown:,} of the {len(dataset):,} photos are shown. " * (shown < len(dataset))
    return face_sheets(
        "Faces by person" if people.values else "Faces",
        rows,
        f"{cut}Click a face to see its photo.",
    )


def _reason(dataset: Dataset, suspect: Suspect) -> str:
    people = dataset.identity_labels
    name = people.text(suspect.row)
    if suspect.resembles is None:
        return f"Filed as {name}, but unlike that person's other {dataset.noun}s"
    other = people.values[suspect.resembles]
    return (
        f"{name} and {other} may be one person"
        if suspect.whole
        else f"Filed as {name}, but looks like {other}"
    )


def _suspected_faces(dataset: Dataset, suspects: tuple[Suspect, ...]) -> tuple[FaceSheet, ...]:
    if not (suspects and dataset.photo_folder):
        return ()
    people, doubted = dataset.identity_labels, {one.row for one in suspects}
    groups = people.groups()

    def faces(suspect: Suspect) -> Iterator[Photo | None]:
        yield face_of(dataset, suspect.row, "This photo")
        for person in (people.codes[suspect.row], suspect.resembles):
            if person is not None:
                others = (row for row in groups[person] if row not in doubted)
                yield from (
                    face_of(dataset, row, people.values[person]) for row in islice(others, _BESIDE)
                )

    rows = ((_reason(dataset, one), faces(one)) for one in suspects[:_MAX_SUSPECTS_SHOWN])
    caption = "Each suspect comes first, then its person's other photos, then those it resembles."
    return face_sheets(
        "Suspected wrong labels", rows, _cut(len(suspects), _MAX_SUSPECTS_SHOWN) + caption
    )


def _suspects(dataset: Dataset, suspects: tuple[Suspect, ...], limit: int) -> Table:
    shown = suspects[:limit]
    columns = (
        Column(dataset.noun.capitalize(), [dataset.row_name(one.row) for one in shown]),
        Column("Why", [_reason(dataset, one) for one in shown]),
        Column("Own person", [one.own for one in shown], "number", 2, help="Mean cosine."),
        Column("Other person", [one.other for one in shown], "number", 2, help="Mean cosine."),
    )
    caption = f"Of a person's only two {dataset.noun}s, either may be the wrong one."
    return Table("Labels to check", columns, _cut(len(suspects), limit) + caption)


def _suspect_summary(dataset: Dataset, suspect: Suspect) -> Summary:
    people = dataset.identity_labels
    return {
        "row": int(dataset.input_rows[suspect.row]) + 1,
        "name": dataset.names[suspect.row] if dataset.names else None,
        "identity": people.text(suspect.row),
        "resembles": None if suspect.resembles is None else people.values[suspect.resembles],
        "own_cosine": suspect.own,
        "other_cosine": suspect.other,
        "whole_person": suspect.whole,
    }


def _people(dataset: Dataset, limit: int) -> Table:
    shown = Counter(_counts(dataset.identity_labels)).most_common(limit)
    columns = (
        Column("Person", [name for name, _ in shown]),
        Column(f"{dataset.noun.capitalize()}s", [count for _, count in shown], "count"),
    )
    return Table("People", columns, _cut(dataset.people, limit).strip())


def _notes(found: DatasetInspection) -> tuple[Note, ...]:
    dataset = found.dataset
    warnings, notes = list(dataset.warnings), list(dataset.notes)
    if conflicts := sum(one.other_person for one in found.duplicates):
        warnings.append(
            f"Duplicates that are labelled as two different people: {conflicts:,}. "
            "One of each two labels is wrong."
        )
    if found.photos_gone:
        warnings.append(
            f"The photos are no longer in {dataset.photo_folder}. Locate them to see the faces; "
            "no figure depends on that."
        )
    if dataset.people and found.unidentified:
        notes.append(
            f"Without a person, and so in no pair: {counted(found.unidentified, dataset.noun)}."
        )
    return (*(Note(text, warning=True) for text in warnings), *map(Note, notes))


def _counts(labels: Labels) -> dict[str, int]:
    return dict(zip(labels.values, labels.counts().tolist(), strict=True))


def _values(labels: Labels) -> str:
    numbers = labels.value_numbers
    if len(numbers) > _COMMONEST and np.isfinite(numbers).all():
        return f"{numbers.min():g} to {numbers.max():g}"
    common = [f"{value} ({n:,})" for value, n in Counter(_counts(labels)).most_common(_COMMONEST)]
    return ", ".join(common) + (", …" if len(labels.values) > _COMMONEST else "")


def _attributes(dataset: Dataset) -> Table:
    attributes = dataset.attributes.values()
    columns = (
        Column("Attribute", list(dataset.attributes)),
        Column("Values", [_values(labels) for labels in attributes]),
        Column("Distinct", [len(labels.values) for labels in attributes], "count"),
        Column("Unknown", [int((~labels.known).sum()) for labels in attributes], "count"),
    )
    return Table("Attributes", columns)


def _columns(dataset: Dataset) -> Table:
    uses = dataset.columns
    columns = (
        Column("Column", [use.name + (f" ({use.count:,})" * (use.count > 1)) for use in uses]),
        Column("Role", [use.role.value for use in uses]),
        Column("File", [use.file for use in uses]),
    )
    return Table("Columns", columns)


def _duplicates(found: DatasetInspection, limit: int) -> Table:
    dataset, shown = found.dataset, found.duplicates[:limit]
    columns = []
    for title, rows in (
        (dataset.noun.capitalize(), [one.row for one in shown]),
        ("Same as", [one.first for one in shown]),
    ):
        columns.append(Column(title, [dataset.row_name(row) for row in rows]))
        if people := dataset.identities:
            columns.append(Column("Person", [people.text(row) for row in rows]))
    kept = "Duplicates stay in the dataset, and experiments count each face once."
    return Table("Exact duplicates", tuple(columns), _cut(len(found.duplicates), limit) + kept)


def _skipped(dataset: Dataset, limit: int) -> Table:
    shown = dataset.skipped[:limit]
    columns = (
        _pictures(dataset, [one.name for one in shown]),
        Column("Row", [None if dataset.photo_folder else one.row + 1 for one in shown], "count"),
        Column("File", [one.name for one in shown]),
        Column("Person", [one.identity for one in shown]),
        Column("Reason", [one.reason for one in shown]),
    )
    used = tuple(column for column in columns if any(column.cells))
    return Table(f"Skipped {dataset.noun}s", used, _cut(len(dataset.skipped), limit).strip())


def _several_faces(dataset: Dataset, limit: int) -> Table:
    names = dataset.several_faces[:limit]
    columns = _pictures(dataset, names), Column("File", [*names])
    return Table("Photos with several faces", columns, _cut(len(dataset.several_faces), limit))


def _pictures(dataset: Dataset, names: Sequence[str | None]) -> Column:
    folder = dataset.photo_folder
    return Column(
        "Photo", [str(folder / name) if folder and name else None for name in names], "photo"
    )


def _cut(count: int, limit: int) -> str:
    return f"The first {limit:,} of {count:,}. " if count > limit else ""


def _filled(*tables: Table) -> tuple[Table, ...]:
    return tuple(table for table in tables if table.row_count)
