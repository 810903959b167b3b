"""A repeated study as one document."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from engine.app.studies.replay import Repetition
from engine.core.serialisation import Summary
from engine.documents.document import Document, Headline, Section
from engine.documents.report import settings_table, text_table

_VERDICTS = {
    True: Headline("", "Same numbers", tone="good"),
    False: Headline("", "Different numbers", tone="bad"),
    None: Headline("", "Not run before"),
}


def summarise_repetitions(repetitions: Sequence[Repetition]) -> Summary:
    return {
        "same": all(one.same is not False for one in repetitions),
        "analyses": [
            {"analysis": one.request.analysis.name, "same": one.same, "result": one.summary}
            for one in repetitions
        ],
    }


def present_repetitions(name: str, repetitions: Sequence[Repetition]) -> Document:
    documents = [one.document for one in repetitions]
    return Document(
        f"Study {name}",
        tuple(replace(_VERDICTS[one.same], label=one.document.title) for one in repetitions),
        sections=tuple(section for one in repetitions for section in _sections(one)),
        method=tuple(dict.fromkeys(text for one in documents for text in one.method)),
        citations=tuple(dict.fromkeys(text for one in documents for text in one.citations)),
    )


def _sections(repetition: Repetition) -> Iterator[Section]:
    document = repetition.document
    rows = [(one.label, one.value, one.detail) for one in document.headlines]
    figures = text_table(document.title, ("Figure", "Value", "Detail"), rows)
    yield Section(document.title, tables=(figures,), notes=document.notes)
    for section in document.sections:
        yield replace(section, title=f"{document.title}: {section.title}")
    settings = settings_table(repetition.request.settings.values())
    yield Section(f"{document.title}: Settings", tables=(settings,))
