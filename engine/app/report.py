"""A report: a document, its method, and what is needed to repeat it, as HTML or PDF."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from engine.app.studies.provenance import InputRecord, Provenance
from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.progress import Progress
from engine.core.settings import Settings
from engine.data.source import Source
from engine.documents.document import Document, Note, Section, Table, text_table

REPORT_FORMATS = {".html": "Web page", ".pdf": "PDF"}
MAX_ROWS = 1000


def require_report_format(path: Path) -> None:
    """Raise InputError unless the name ends as one of `REPORT_FORMATS`."""
    if path.suffix.lower() not in REPORT_FORMATS:
        raise InputError(f"Cannot write a report as {path.name}: end the name in .html or .pdf.")


def write_report(
    path: Path, document: Document, provenance: Provenance, progress: Progress
) -> None:
    """Write a document as HTML or PDF, followed by its method, references and provenance.

    Args:
        path: Where to write. Its ending, .html or .pdf, chooses the format.
        document: The result. Private charts and photos are left out, and long tables are cut.
        provenance: The inputs and settings that gave it, from `record_result`.
        progress: Told how far the rendering is, and can cancel it.
    """
    require_report_format(path)
    sections = [
        *document.for_print(MAX_ROWS, "CSV export has them all.").sections,
        *_appendices(document, provenance),
    ]
    filled = tuple(one for one in sections if one.charts or one.tables or one.notes)
    # Imported late, since they bring matplotlib and ReportLab with them.
    if path.suffix.lower() == ".pdf":
        from engine.documents.pdf_report import render_pdf as render
    else:
        from engine.documents.html_report import render_html as render
    content = render(replace(document, sections=filled), progress.named("Writing the report"))
    with replacing(path) as stream:
        stream.write(content)


def settings_table(values: Mapping[str, object]) -> Table:
    """A table of settings, named as on the command line."""
    rows = [(name.replace("_", "-"), _value_text(value)) for name, value in values.items()]
    return text_table("Settings", ("Setting", "Value"), rows)


def _appendices(document: Document, provenance: Provenance) -> Iterator[Section]:
    yield Section("Method", notes=tuple(map(Note, document.method)))
    yield Section("References", notes=tuple(map(Note, document.citations)))
    inputs = [
        (name, *row) for name, record in provenance.inputs.items() for row in _input_rows(record)
    ]
    tables = (
        text_table("Inputs", ("Input", "Source", "SHA-256"), inputs),
        settings_table(provenance.settings),
    )
    yield Section(
        "How to repeat this",
        tables=tuple(table for table in tables if table.row_count),
        notes=(Note(f"Computed by Antipode {provenance.version}."),),
    )


def _input_rows(record: InputRecord) -> Iterator[tuple[str, str]]:
    for file in record.files:
        yield str(file.path), file.sha256 or "unknown: it changed after it was read"
    for source in record.sources:
        options = [f"{name} = {_value_text(value)}" for name, value in _reading_options(source)]
        if source.sample:
            yield f"The built-in synthetic sample “{source.sample}”", ""
        elif options and source.path:
            yield f"{source.path.name} was read with: {'; '.join(options)}", ""


def _reading_options(source: Source) -> Iterator[tuple[str, object]]:
    """The source's reading options that differ from the defaults."""
    if source.labels:
        yield "labels", [file.name for file in source.labels]
    for group, options in vars(source).items():
        if isinstance(options, Settings):
            for name, value in options.values().items():
                if value != options.declared()[name].default:
                    yield f"{group}.{name}", value


def _value_text(value: object) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(str, value)) or "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    return "not set" if value is None else str(value)
