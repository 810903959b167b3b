"""The order of a report, for HTML and PDF alike: findings, contents, chapters, appendix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import TypeVar

from msgspec.structs import replace

from engine.core.errors import InputError
from engine.core.settings import Settings, setting
from engine.core.wording import listed
from engine.documents.charts import Chart
from engine.documents.document import (
    Document,
    FaceRow,
    FaceSheet,
    Headline,
    Note,
    Photo,
    Section,
    Table,
)

Item = TypeVar("Item", Chart, FaceSheet, Table)
METHOD, REFERENCES, REPEATING, APPENDIX = "Method", "References", "How to repeat this", "Appendix"
MAX_ROWS = 1000
_SHORT_TABLE, _SHORT_SHEET = 16, 14  # rows and faces; what has more is a long list


@dataclass(frozen=True)
class ReportSettings(Settings):
    """What goes into a report."""

    report_sections: tuple[str, ...] = setting(
        (),
        "Sections",
        "The sections to include, by their titles. Unless set, all. Long lists are the Appendix.",
    )
    report_faces: bool = setting(
        False, "Include faces", "Show the photos behind the result. The report then holds faces."
    )


@dataclass(frozen=True)
class Opening:
    """What one result found. It has a heading unless the report bears its title."""

    heading: str
    text: str
    warnings: tuple[Note, ...]


@dataclass(frozen=True)
class Chapter:
    """A section under its number, with numbered titles on its figures and tables."""

    number: str
    section: Section
    headlines: tuple[Headline, ...] = ()
    pointer: str = ""  # to its long lists

    @property
    def heading(self) -> str:
        number = f"{APPENDIX} {self.number}." if self.number.isalpha() else self.number
        return f"{number} {self.section.title}"

    @property
    def depth(self) -> int:
        return self.number.count(".")


@dataclass(frozen=True)
class Report:
    """All that a renderer sets, in its order."""

    title: str
    openings: tuple[Opening, ...]
    dateline: str
    chapters: tuple[Chapter, ...]
    pictures: Mapping[Photo, bytes] = field(default_factory=dict)  # JPEG; none if unreadable

    @property
    def photos(self) -> list[Photo]:
        """Every photo that it shows."""
        found: list[Photo] = []
        for section in (chapter.section for chapter in self.chapters):
            found += (one for sheet in section.faces for row in sheet.rows for one in row.photos)
            columns = (one for table in section.tables for one in table.columns)
            paths = (cell for one in columns if one.format == "photo" for cell in one.cells)
            found += (Photo(path) for path in paths if isinstance(path, str))
        return list(dict.fromkeys(found))


def arrange(
    title: str,
    documents: Sequence[Document],
    closing: Sequence[Section],
    settings: ReportSettings,
    dateline: str,
) -> Report:
    """Lay out one result, or several under their titles.

    Args:
        title: Of the whole report.
        documents: The results, with `findings`, and titles that differ.
        closing: What follows them all, such as the references.
        settings: Which sections to take, and whether with faces.
        dateline: Says when and by what the report was made.
    """
    chosen = _chosen(documents, settings)
    layout = _Layout(settings.report_faces, with_appendix=APPENDIX in chosen)
    several = len(documents) > 1
    reported = []
    for document in documents:
        sections = [one for one in _sections(document) if _name(document, one, several) in chosen]
        if sections or not several or not settings.report_sections:
            layout.add_result(document, sections, several)
            reported.append(document)
    for section in closing:
        if section.title in chosen:
            layout.add_closing(section)
    openings = tuple(
        Opening(
            one.title if one.title != title else "",
            " ".join(one.findings),
            tuple(note for note in one.all_notes if note.warning),
        )
        for one in reported or documents
    )
    return Report(title, openings, dateline, (*layout.body, *layout.appendix))


def section_names(documents: Sequence[Document]) -> list[str]:
    """What can be chosen for a report. Among several results, a name is "result: section"."""
    several = len(documents) > 1
    own = (_name(one, section, several) for one in documents for section in _sections(one))
    return [*dict.fromkeys([*own, REFERENCES, REPEATING, APPENDIX])]


def has_faces(document: Document) -> bool:
    """Whether a report of it could show any photo."""
    columns = (one for part in document.sections for table in part.tables for one in table.columns)
    in_tables = any(one.format == "photo" and any(one.cells) for one in columns)
    return in_tables or bool(document.photos) or any(one.faces for one in document.sections)


def _sections(document: Document) -> Iterator[Section]:
    yield from document.sections
    if document.method:
        yield Section(METHOD, notes=tuple(map(Note, document.method)))


def _name(document: Document, section: Section, several: bool) -> str:
    return f"{document.title}: {section.title}" if several else section.title


def _chosen(documents: Sequence[Document], settings: ReportSettings) -> set[str]:
    """The full names of the sections that are asked for: by that, their own, or their result's."""

    def key(name: str) -> str:  # commas separate the names on the command line
        return " ".join(name.replace(",", " ").casefold().split())

    names = section_names(documents)
    meanings = {key(name): {name} for name in names}
    for document in documents:
        for section in _sections(document):
            for alias in (document.title, section.title):
                name = _name(document, section, len(documents) > 1)
                meanings.setdefault(key(alias), set()).add(name)
    for asked in settings.report_sections:
        if key(asked) not in meanings:
            raise InputError(
                f"The report has no section “{asked}”. Its sections are: {'; '.join(names)}.",
                "report_sections",
            )
    return {one for asked in settings.report_sections or names for one in meanings[key(asked)]}


class _Layout:
    """Numbers chapters, figures and tables as they are added, and sets long lists aside."""

    def __init__(self, with_faces: bool, *, with_appendix: bool) -> None:
        self.body: list[Chapter] = []
        self.appendix: list[Chapter] = []
        self._with_faces, self._with_appendix = with_faces, with_appendix
        self._counts: Counter[str] = Counter()
        self._explained: set[Note] = set()  # paragraphs on the method

    def add_result(self, document: Document, sections: list[Section], several: bool) -> None:
        shown = self._with_faces and document.photos
        head = Section(
            document.title if several else "Key figures" if document.headlines else "Remarks",
            notes=tuple(note for note in document.all_notes if not note.warning),
            faces=(FaceSheet("Photos", (FaceRow("", document.photos),)),) if shown else (),
        )
        prefix = ""
        if several or document.headlines or not _is_empty(head):
            number = self._next("")
            self.body.append(Chapter(number, self._numbered(head), document.headlines))
            prefix = f"{number}." if several else ""
        # The first table is the result itself, however long.
        first = next((table for one in document.sections for table in one.tables), None)
        for section in sections:
            short, long = _split(self._printable(section), first)
            pointer = ""
            if not _is_empty(long):
                if not (short.charts or short.tables or short.faces):
                    short, long = Section(short.title), replace(long, notes=short.notes)
                pointer = self._set_aside(replace(long, title=_name(document, section, several)))
            if not _is_empty(short):
                self.body.append(Chapter(self._next(prefix), self._numbered(short), (), pointer))

    def add_closing(self, section: Section) -> None:
        if not _is_empty(section):
            self.body.append(Chapter(self._next(""), self._numbered(section)))

    def _printable(self, section: Section) -> Section:
        """The section without what is private, and without paragraphs that were printed before."""
        notes = section.notes
        if section.title == METHOD:
            notes = tuple(note for note in notes if note not in self._explained)
            if len(notes) < len(section.notes):
                notes += (Note("What this shares with an earlier result is described there."),)
            self._explained.update(section.notes)
        return Section(
            section.title,
            tuple(chart for chart in section.charts if not chart.private),
            tuple(table for table in section.tables if table.row_count),
            notes,
            section.faces if self._with_faces else (),
        )

    def _set_aside(self, section: Section) -> str:
        """Put long lists in the appendix, if there is one. Returns a sentence that says where."""
        lists: tuple[FaceSheet | Table, ...] = (*section.faces, *section.tables)
        titles = [f"“{one.title}”" for one in lists]
        if not self._with_appendix:
            return f"Left out for length: {listed(titles)}."
        rounds, place = divmod(len(self.appendix), len(ascii_uppercase))
        number = ascii_uppercase[place] * (rounds + 1)
        self.appendix.append(Chapter(number, self._numbered(section, number)))
        return f"See Appendix {number} for {listed(titles)}."

    def _numbered(self, section: Section, prefix: str = "") -> Section:
        def titled(item: Item, kind: str) -> Item:
            return replace(item, title=f"{self._next(f'{kind} {prefix}')}. {item.title}")

        remedy = "CSV export has them all."
        tables = (one.for_print(MAX_ROWS, remedy, self._with_faces) for one in section.tables)
        return replace(
            section,
            charts=tuple(titled(one, "Figure") for one in section.charts),
            faces=tuple(titled(_cut(one), "Figure") for one in section.faces),
            tables=tuple(titled(one, "Table") for one in tables),
        )

    def _next(self, prefix: str) -> str:
        self._counts[prefix] += 1
        return f"{prefix}{self._counts[prefix]}"


def _split(section: Section, staying: Table | None) -> tuple[Section, Section]:
    """A section without its long lists, and those alone."""
    tables = [one.row_count > _SHORT_TABLE and one is not staying for one in section.tables]
    sheets = [sum(len(row.photos) for row in one.rows) > _SHORT_SHEET for one in section.faces]

    def part(base: Section, long: bool) -> Section:
        return replace(
            base,
            tables=tuple(
                one for one, is_long in zip(section.tables, tables, strict=True) if is_long == long
            ),
            faces=tuple(
                one for one, is_long in zip(section.faces, sheets, strict=True) if is_long == long
            ),
        )

    return part(section, False), part(Section(section.title), True)


def _cut(sheet: FaceSheet) -> FaceSheet:
    if len(sheet.rows) <= MAX_ROWS:
        return sheet
    caption = f"{sheet.caption} The first {MAX_ROWS:,} of {len(sheet.rows):,}.".strip()
    return replace(sheet, rows=sheet.rows[:MAX_ROWS], caption=caption)


def _is_empty(section: Section) -> bool:
    return not (section.charts or section.tables or section.notes or section.faces)
