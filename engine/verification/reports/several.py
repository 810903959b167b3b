"""The results of several inputs as one document, and as JSON."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import starmap

from msgspec.structs import replace

from engine.core.serialisation import Summary
from engine.core.wording import counted, listed
from engine.documents.document import Column, Document, Note, Section, Table
from engine.verification.alignment import Alignment
from engine.verification.reports.comparison import DIFFERENCES, SideBySide
from engine.verification.several import Result, Several
from engine.verification.systems import System

SystemsOf = Callable[[Result], tuple[System, ...]]
_NOUNS = {"data": ("sample", "dataset"), "probes": ("probe", "probe set")}
_OVERLAID = ("DET curve", "ROC curve", "Closed set: CMC", "Open set: FNIR against FPIR")


def all_systems(
    systems_of: SystemsOf[Result], found: Result | Several[Result]
) -> tuple[System, ...]:
    """The systems of one result, or of several under their inputs' names."""
    if not isinstance(found, Several):
        return systems_of(found)
    results = found.results.items()
    return tuple(replace(one, run=name) for name, result in results for one in systems_of(result))


def present_all(
    present: Callable[[Result], Document],
    systems_of: SystemsOf[Result],
    found: Result | Several[Result],
) -> Document:
    """One result's document or, for several, their comparison followed by their own sections."""
    if not isinstance(found, Several):
        return present(found)
    documents = {name: present(result) for name, result in found.results.items()}
    subject = next(iter(documents.values())).title.partition(" of ")[0]
    merged = merged_document(f"{subject} of {listed([*documents], 3)}", documents)
    matching = [note for one in found.alignments.items() for note in _alignment_notes(*one)]
    merged = replace(
        merged, notes=(*matching, *merged.notes), sections=tuple(_merged_sections(documents))
    )
    holdings = starmap(_holdings_table, found.alignments.items())
    return SideBySide(all_systems(systems_of, found)).opening(merged, *holdings)


def summarise_all(
    summarise: Callable[[Result], Summary],
    systems_of: SystemsOf[Result],
    found: Result | Several[Result],
) -> Summary:
    """One result's JSON or, for several, each one's with their differences."""
    if not isinstance(found, Several):
        return summarise(found)
    return {
        "systems": [{"name": name, **summarise(one)} for name, one in found.results.items()],
        "differences": SideBySide(all_systems(systems_of, found)).summary(),
        "matching": {field: asdict(one) for field, one in found.alignments.items()},
    }


def merged_document(title: str, documents: Mapping[str, Document]) -> Document:
    """A document without sections that says once whatever the named ones say."""

    def once(part: str) -> tuple[str, ...]:
        return (*dict.fromkeys(text for one in documents.values() for text in getattr(one, part)),)

    assumed = {name: [*map(Note, one.assumptions)] for name, one in documents.items()}
    return Document(
        title,
        notes=tuple(_merged_notes({name: one.notes for name, one in documents.items()})),
        method=once("method"),
        citations=once("citations"),
        assumptions=tuple(note.text for note in _merged_notes(assumed)),
    )


def _merged_notes(notes: Mapping[str, Sequence[Note]]) -> Iterator[Note]:
    """Each note once, for all the names that it holds for. Notes may differ in just that name."""
    holders: dict[Note, list[str]] = {}
    for name, own in notes.items():
        for note in own:
            common = all(note in others for others in notes.values())
            pattern = note.text if common else note.text.replace(f" {name} ", " \0 ", 1)
            holders.setdefault(replace(note, text=pattern), []).append(name)
    for note, names in holders.items():
        whose = listed(names, len(names))
        said = "\0" in note.text or len(names) == len(notes)
        yield replace(
            note, text=note.text.replace("\0", whose) if said else f"{whose}: {note.text}"
        )


def _merged_sections(documents: Mapping[str, Document]) -> Iterator[Section]:
    """Sections of one title as one, whose plots and tables say which input they are of."""
    owned = [(name, section) for name, one in documents.items() for section in one.sections]
    for title in dict.fromkeys(section.title for _, section in owned):
        if title == DIFFERENCES:  # among one input's methods; those across inputs take their place
            continue
        parts = [(name, section) for name, section in owned if section.title == title]
        charts = [(name, one) for name, part in parts for one in part.charts]
        tables = [(name, one) for name, part in parts for one in part.tables]
        yield replace(
            parts[0][1],
            charts=tuple(
                replace(one, title=f"{name}: {one.title}")
                for name, one in charts
                if one.title not in _OVERLAID
            ),
            tables=tuple(replace(one, title=f"{name}: {one.title}") for name, one in tables),
            notes=tuple(dict.fromkeys(note for _, part in parts for note in part.notes)),
        )


def _alignment_notes(field: str, found: Alignment) -> Iterator[Note]:
    sample, dataset = _NOUNS[field]
    key = "file name" if found.by_name else "row, where the identities agree"
    text = f"Matched by {key}: {counted(found.shared, sample)} that every {dataset} holds."
    if found.names_differ:
        text += " No file name is in all of them, so check that they are the same photos."
    holdings = found.holdings
    lost = [f"{one.unmatched:,} of {one.name}" for one in holdings if one.unmatched]
    if found.repeats:
        lost.append(f"{found.repeats:,} that only some hold as exact repeats")
    if lost:
        text += f" Left out of the comparison: {listed(lost)}."
    yield Note(text, warning=bool(lost) or found.names_differ)
    if len({one.failures for one in holdings}) > 1:
        failures = listed([f"{one.failures:,} in {one.name}" for one in holdings])
        yield Note(
            f"Failures to acquire differ, and count in no rate: {failures}. That flatters a system "
            "which fails on hard photos.",
            warning=True,
        )


def _holdings_table(field: str, found: Alignment) -> Table:
    sample, dataset = _NOUNS[field]
    holdings = found.holdings
    return Table(
        f"What each {dataset} holds",
        (
            Column("System", [one.name for one in holdings]),
            Column(f"Usable {sample}s", [one.usable for one in holdings], "count"),
            Column("Failures to acquire", [one.failures for one in holdings], "count"),
            Column("Not usable in all", [one.unmatched for one in holdings], "count"),
            Column("Repeats in some", [found.repeats] * len(holdings), "count"),
            Column("Shared", [found.shared] * len(holdings), "count"),
        ),
    )
