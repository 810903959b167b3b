"""A report: what one result or several found, how, and what is needed to repeat it."""

import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Self

from msgspec import structs

from engine import __version__
from engine.app.analyses import ANALYSES, Input
from engine.app.studies.provenance import InputRecord, Outline, Provenance, record_result
from engine.core import citations
from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.progress import Progress
from engine.core.settings import Setting, Settings
from engine.core.wording import counted, distinct_names, listed
from engine.core.workers import run_all
from engine.data.photo_settings import MODEL_SETTINGS
from engine.data.source import AUTO, Source
from engine.documents.document import Document, Headline, Note, Photo, Section, Table, text_table
from engine.documents.report_layout import REFERENCES, REPEATING, ReportSettings, arrange

REPORT_FORMATS = {".html": "Web page", ".pdf": "PDF"}
_EVERYTHING = ReportSettings()
_FACE_PIXELS = 192
_INPUT_LABELS = {"data": "Dataset", "fit": "Fitting set"}
_MEASURE = re.compile(r"[−-]?(\d+\.\d+|[\d.]+ %)")  # as opposed to a count or a word
_UNSET = "Settings that are not listed were off, left to Antipode, or without effect."


@dataclass(frozen=True)
class Reported:
    """One result for a report. Its provenance holds only the settings that took effect."""

    document: Document
    provenance: Provenance
    settings_type: type[Settings] = Settings

    @classmethod
    def of(cls, document: Document, provenance: Provenance, settings_type: type[Settings]) -> Self:
        """From a provenance with all settings. Those that its version lacked stay out."""
        applied = provenance.in_effect(settings_type)
        settings = {name: applied[name] for name in applied if name in provenance.settings}
        return cls(document, structs.replace(provenance, settings=settings), settings_type)

    @classmethod
    def recorded(
        cls,
        document: Document,
        inputs: Mapping[str, Input],
        settings: Settings | None,
        progress: Progress,
        since: float = math.inf,
    ) -> Self:
        """From a job's inputs, which are hashed. The arguments are those of `record_result`."""
        provenance = record_result(inputs, settings, progress, since)
        return cls.of(document, provenance, type(settings) if settings else Settings)

    def input_label(self, name: str) -> str:
        """What the window calls one of its inputs."""
        own = (one for one in ANALYSES if one.settings_type is self.settings_type)
        labels = {declared.name: declared.label for one in own for declared in one.inputs}
        # Where results are compared, an input that differs is called "data of" its result.
        field, of, result = name.partition(" of ")
        return (_INPUT_LABELS | labels).get(field, field.capitalize()) + of + result


def require_report_format(path: Path) -> None:
    """Raise InputError unless the name ends as one of `REPORT_FORMATS`."""
    if path.suffix.lower() not in REPORT_FORMATS:
        raise InputError(f"Cannot write a report as {path.name}: end the name in .html or .pdf.")


def write_report(
    path: Path,
    results: Sequence[Reported],
    progress: Progress,
    settings: ReportSettings = _EVERYTHING,
    title: str = "",
) -> None:
    """Write a report as HTML or PDF. One with faces is readable by its owner only.

    Args:
        path: Where to write. Its ending, .html or .pdf, chooses the format.
        results: One result, or those of a study. Pictures of templates are left out.
        progress: Told how far the rendering is, and can cancel it.
        settings: Which sections to take, and whether with faces.
        title: Of the report, if not the first result's.
    """
    require_report_format(path)
    titles = distinct_titles([one.document for one in results])
    results = [
        replace(one, document=_with_findings(one, document))
        for one, document in zip(results, titles, strict=True)
    ]
    documents = [one.document for one in results]
    report = arrange(
        title or documents[0].title,
        documents,
        [_references(results), _repeating(results)],
        settings,
        f"{_day(date.today())} · Antipode {__version__}",
    )
    reading, writing = progress.named("Writing the report").split(bool(report.photos), 3)
    report = replace(report, pictures=_read_pictures(report.photos, reading))
    # Imported late, since they bring matplotlib and ReportLab with them.
    if path.suffix.lower() == ".pdf":
        from engine.documents.pdf_report import render_pdf as render
    else:
        from engine.documents.html_report import render_html as render
    content = render(report, writing)
    with replacing(path, private=bool(report.pictures)) as stream:
        stream.write(content)


def distinct_titles(documents: Sequence[Document]) -> list[Document]:
    """The documents, with a number after each title that has occurred before."""
    titles = distinct_names([one.title for one in documents])
    return [structs.replace(one, title=title) for one, title in zip(documents, titles, strict=True)]


def settings_table(result: Reported, title: str) -> Table:
    """The inputs, and the settings that took effect, each with its option on the command line."""
    provenance, declared = result.provenance, result.settings_type.declared()
    rows = [
        (result.input_label(name), text, "")
        for name, record in provenance.inputs.items()
        for text in _input_rows(record)
    ]
    rows += [
        (declared[name].label, _value_text(declared[name], value), f"--{name.replace('_', '-')}")
        for name, value in provenance.settings.items()
        if _is_stated(declared[name], value)
    ]
    return text_table(title, ("Setting", "Value", "Option"), rows)


def _is_stated(declared: Setting, value: object) -> bool:
    return not (value in (None, (), [], AUTO) or value is declared.default is False)


def _value_text(declared: Setting, value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return value if isinstance(value, str) else declared.format(value)


def _with_findings(result: Reported, document: Document) -> Document:
    """The document with sentences that open its report: on what data, and what came of it."""
    data = [*_data_sentence(result)]
    if document.findings:
        notes = tuple(note for note in document.notes if note.text not in document.findings)
        return structs.replace(document, findings=(*document.findings, *data), notes=notes)
    sentences = map(_sentence, document.headlines)
    return structs.replace(document, findings=(*sentences, *data), headlines=())


def _sentence(headline: Headline) -> str:
    detail = f" ({headline.detail.rstrip('.')})" if headline.detail else ""
    verb = " came to" if _MEASURE.fullmatch(headline.value) else ":"
    return f"{headline.label}{verb} {headline.value}{detail}."


def _data_sentence(result: Reported) -> Iterator[str]:
    roles: dict[str, list[str]] = {}
    for name, record in result.provenance.inputs.items():
        roles.setdefault(name.partition(" of ")[0], []).extend(_input_names(record))
    parts = [
        listed([*dict.fromkeys(names)]) + f" {_role(result, role)}" * bool(place)
        for place, (role, names) in enumerate(roles.items())
        if names
    ]
    if parts:
        yield f"This rests on {parts[0]}{', with ' * (len(parts) > 1)}{listed(parts[1:])}."


def _role(result: Reported, name: str) -> str:
    """Words on what an input was for. Its label is a noun, or else reads on from "to"."""
    label = result.input_label(name).lower()
    return f"to {label}" if label.endswith(" from") else f"as the {label.removeprefix('your ')}"


def _input_names(record: InputRecord) -> list[str]:
    if record.outlines:
        return [
            f"{one.title} ({_size(one)})" if one.dimension else one.title for one in record.outlines
        ]
    if record.sources:
        return [one.path.name if one.path else "the synthetic sample" for one in record.sources]
    return [file.path.name for file in record.files]


def _size(outline: Outline) -> str:
    people = f" of {counted(outline.people, 'person', 'people')}" if outline.people else ""
    return counted(outline.samples, "sample") + people


def _references(results: Sequence[Reported]) -> Section:
    cited = [text for one in results for text in one.document.citations]
    records = [record for one in results for record in one.provenance.inputs.values()]
    detectors = {one.detector for record in records for one in record.outlines}
    cited += [work for name, work in citations.DETECTORS.items() if name in detectors]
    wording = "\n".join(text for one in results for text in _own_words(one.document))
    for term, work in citations.BY_TERM.items():
        if re.search(rf"(?<!\w){term}(?!\w)", wording):
            cited.append(work)
    return Section(REFERENCES, notes=tuple(map(Note, sorted(set(cited), key=str.casefold))))


def _own_words(document: Document) -> Iterator[str]:
    """The texts in which a document names its tools, as opposed to the user's data."""
    yield from document.method
    for section in document.sections:
        yield from (chart.title for chart in section.charts)
        yield from (column.title for table in section.tables for column in table.columns)


def _repeating(results: Sequence[Reported]) -> Section:
    tables, computed = [], []
    for result in results:
        whose = f": {result.document.title}" if len(results) > 1 else ""
        tables.append(settings_table(result, f"Inputs and settings{whose}"))
        day = f" on {_day(result.provenance.day)}" if result.provenance.day else ""
        computed.append(f"by Antipode {result.provenance.version}{day}")
    files = dict.fromkeys(
        (str(file.path), file.sha256 or "unknown: it changed after it was read")
        for result in results
        for record in result.provenance.inputs.values()
        for file in record.files
    )
    tables.append(text_table("Files", ("File", "SHA-256"), [*files]))
    note = Note(f"Computed {listed([*dict.fromkeys(computed)])}. {_UNSET}")
    return Section(REPEATING, tables=tuple(one for one in tables if one.row_count), notes=(note,))


def _input_rows(record: InputRecord) -> Iterator[str]:
    if record.kind == "file":
        yield from (file.path.name for file in record.files)
    for source in record.sources:
        if source.path is None:
            yield f"The built-in synthetic sample “{source.sample}”"
        else:
            named = f", called “{source.title}”" if source.title else ""
            others = f" and {counted(len(source.others), 'more file')}" if source.others else ""
            options = "; ".join(_reading_options(source))
            yield f"{source.path.name}{others}{named}" + (options and f", read with {options}")
    yield from (f"{one.title}, from memory" for one in record.outlines[len(record.sources) :])


def _reading_options(source: Source) -> Iterator[str]:
    """The source's reading options that differ from the defaults, as on the command line."""
    yield from (f"--labels {file.name}" for file in source.labels)
    for group, options in vars(source).items():
        prefix = "labels-" if group == "labels_format" else ""
        for name, declared in options.declared().items() if isinstance(options, Settings) else ():
            if (value := getattr(options, name)) != declared.default:
                text = Path(value).name if name in MODEL_SETTINGS else declared.format(value)
                yield f"--{prefix}{name.replace('_', '-')} {text}"


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _read_pictures(photos: list[Photo], progress: Progress) -> Mapping[Photo, bytes]:
    def read(photo: Photo) -> bytes:
        from PIL import Image  # late: only faces need it

        from engine.readers.photos.decoding import read_thumbnail

        picture = io.BytesIO()
        if (pixels := read_thumbnail(Path(photo.path), _FACE_PIXELS, photo.box)) is not None:
            Image.fromarray(pixels).save(picture, "JPEG", quality=88)
        return picture.getvalue()

    pictures = zip(photos, run_all(read, photos, progress), strict=True)
    return {photo: picture for photo, picture in pictures if picture}
