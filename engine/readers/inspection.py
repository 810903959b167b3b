"""What a loaded dataset holds, for people who want to check it before they use it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from engine.core.progress import SILENT, Progress
from engine.core.serialisation import Summary
from engine.core.wording import counted
from engine.data.dataset import Dataset
from engine.data.duplicates import find_originals, first_occurrences, is_repeat
from engine.data.labels import Labels
from engine.documents.document import Column, Document, Headline, Note, Section, Table

_COMMONEST = 6
_MAX_LISTED = 100_000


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


def inspect_dataset(dataset: Dataset, progress: Progress = SILENT) -> DatasetInspection:
    """Find the exact duplicates, and count the genuine pairs and the rows without an identity."""
    first = first_occurrences(dataset.embeddings, progress.named("Looking for duplicates"))
    rows = np.flatnonzero(is_repeat(first))
    other_person = np.zeros(len(dataset), bool)
    unidentified, genuine_pairs = len(dataset), 0
    if people := dataset.identities:
        other_person = (people.codes != people.codes[first]) & people.known & people.known[first]
        unidentified -= int(people.known.sum())
        if len(rows):
            people = people.subset(np.unique(find_originals(dataset, progress)))
        counts = people.counts()
        genuine_pairs = int((counts * (counts - 1) // 2).sum())
    found = map(Duplicate, rows.tolist(), first[rows].tolist(), other_person[rows].tolist())
    return DatasetInspection(dataset, tuple(found), unidentified, genuine_pairs)


def present_inspection(found: DatasetInspection, max_listed: int = _MAX_LISTED) -> Document:
    """The inspection as a document. Lists of rows are cut after `max_listed`."""
    dataset = found.dataset
    sections = (
        Section("Contents", tables=_filled(_attributes(dataset), _columns(dataset))),
        Section("Duplicates", tables=_filled(_duplicates(found, max_listed))),
        Section("Skipped rows", tables=_filled(_skipped(dataset, max_listed))),
        Section("Several faces", tables=_filled(_several_faces(dataset, max_listed))),
    )
    return Document(
        dataset.title,
        _headlines(found),
        _notes(found),
        tuple(section for section in sections if section.tables),
        method=(
            "A row is skipped if it has no embedding, or one that is all zeros or not finite. "
            "A duplicate is a row whose 32-bit values all equal those of an earlier row.",
        ),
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
        "several_faces": dataset.several_faces,
        "notes": [note.text for note in _notes(found)],
    }


def _headlines(found: DatasetInspection) -> tuple[Headline, ...]:
    dataset = found.dataset
    reasons = Counter(row.reason for row in dataset.skipped).most_common(2)
    pairs = counted(found.genuine_pairs, "genuine pair") if dataset.people else ""
    return (
        Headline("Rows", f"{len(dataset):,}"),
        Headline(
            "Features",
            f"{dataset.dimension:,}",
            dataset.extractor.name if dataset.extractor else "",
        ),
        Headline("Identities", f"{dataset.people:,}", pairs),
        Headline("Exact duplicates", f"{len(found.duplicates):,}"),
        Headline(
            "Skipped", f"{len(dataset.skipped):,}", ", ".join(reason for reason, _ in reasons)
        ),
    )


def _notes(found: DatasetInspection) -> tuple[Note, ...]:
    dataset = found.dataset
    warnings, notes = list(dataset.warnings), list(dataset.notes)
    if conflicts := sum(one.other_person for one in found.duplicates):
        warnings.append(
            f"Duplicates that are labelled as two different people: {conflicts:,}. "
            "One of each two labels is wrong."
        )
    if dataset.people and found.unidentified:
        notes.append(f"Rows without an identity, which join no pair: {found.unidentified:,}.")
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
        ("Row", [one.row for one in shown]),
        ("Same as", [one.first for one in shown]),
    ):
        columns.append(Column(title, [dataset.row_name(row) for row in rows]))
        if people := dataset.identities:
            columns.append(Column("Identity", [people.text(row) for row in rows]))
    kept = "Duplicates stay in the dataset, and experiments count each face once."
    return Table("Exact duplicates", tuple(columns), _cut(len(found.duplicates), limit) + kept)


def _skipped(dataset: Dataset, limit: int) -> Table:
    shown = dataset.skipped[:limit]
    columns = (
        Column("Row", [one.row + 1 for one in shown], "count"),
        Column("Name", [one.name for one in shown]),
        Column("Identity", [one.identity for one in shown]),
        Column("Reason", [one.reason for one in shown]),
    )
    used = tuple(column for column in columns if any(column.cells))
    return Table("Skipped rows", used, _cut(len(dataset.skipped), limit).strip())


def _several_faces(dataset: Dataset, limit: int) -> Table:
    names = Column("Photo", list(dataset.several_faces[:limit]))
    return Table("Photos with several faces", (names,), _cut(len(dataset.several_faces), limit))


def _cut(count: int, limit: int) -> str:
    return f"The first {limit:,} of {count:,}. " if count > limit else ""


def _filled(*tables: Table) -> tuple[Table, ...]:
    return tuple(table for table in tables if table.row_count)
