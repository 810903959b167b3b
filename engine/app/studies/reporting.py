"""A study as a whole: its stored results for a report, and as one document for a terminal."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from engine.app.analyses import analysis_named
from engine.app.report import Reported, distinct_titles, settings_table
from engine.app.studies.kept import kept_comparisons, same_result
from engine.app.studies.study import Entry, Study
from engine.core.errors import InputError
from engine.core.serialisation import Summary
from engine.documents.document import Document, Headline, Section, text_table


def reported(entry: Entry) -> Reported:
    """An entry that has a result, ready for a report. A kept one goes by its name."""
    assert entry.document is not None
    title = f"{entry.document.title} ({entry.name})" if entry.name else entry.document.title
    settings_type = analysis_named(entry.analysis).settings_type
    settings_type.from_values(entry.provenance.settings)  # refuses values that were spoilt
    return Reported.of(replace(entry.document, title=title), entry.provenance, settings_type)


def study_results(entries: Sequence[Entry]) -> list[Reported]:
    """The stored results, each once, after the comparisons of kept ones. No input is read."""
    comparisons = [*kept_comparisons(entries)]
    names = {id(one): name for compared in comparisons for name, one in compared.named_entries}
    results = [one.reported() for one in comparisons]
    results += (
        reported(replace(one, name=names.get(id(one), one.name))) for one in found_entries(entries)
    )
    if not results:
        raise InputError("The study holds no result yet. Run an experiment first.")
    return results


def found_entries(entries: Sequence[Entry]) -> list[Entry]:
    """The entries that have results. A page's latest is left out if it is also kept."""
    kept = [one for one in entries if one.kept]
    return [
        one
        for one in entries
        if one.kept or (one.document and not any(same_result(one, other) for other in kept))
    ]


def summarise_study(study: Study) -> Summary:
    """The JSON of `antipode show`."""
    found = found_entries(study.entries)
    return {
        "analyses": [
            {"analysis": one.analysis, "name": one.name or None, "result": one.summary}
            for one in found
        ],
        "comparisons": [one.summary() for one in kept_comparisons(study.entries)],
    }


def present_study(
    title: str, results: Sequence[Reported], headlines: Sequence[Headline] = ()
) -> Document:
    """One document of all the results, each with its inputs and settings."""
    documents = distinct_titles([one.document for one in results])
    parts = zip(documents, results, strict=True)
    return Document(
        title,
        tuple(headlines),
        sections=tuple(section for part in parts for section in _sections(*part)),
        assumptions=tuple(dict.fromkeys(text for one in documents for text in one.assumptions)),
    )


def _sections(document: Document, result: Reported) -> Iterator[Section]:
    rows = [(one.label, one.value, one.detail) for one in document.headlines]
    figures = text_table(document.title, ("Figure", "Value", "Detail"), rows)
    yield Section(document.title, tables=(figures,) if rows else (), notes=document.notes)
    yield from document.sections
    yield Section(document.title, tables=(settings_table(result, "Inputs and settings"),))
