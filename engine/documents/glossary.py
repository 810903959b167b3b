"""The terms of art that are explained where they first appear."""

import re
from collections.abc import Iterable, Iterator

from engine.documents.document import Section

_MEANINGS = {
    r"(?i:\bnegative (template|reference|score))|\bNegative\b": (
        "A negative template stores what a face is not: at each position, a value that the face "
        "does not have."
    ),
    r"(?i:\bprobes?\b)": "A probe is the new photo or sample that is checked.",
    r"\bEER\b": (
        "EER (equal error rate) is the error where strangers are accepted as often as the right "
        "people are rejected."
    ),
    r"\bFMR\b": "FMR (false match rate) is how often a stranger is accepted.",
    r"\bFNMR\b": "FNMR (false non-match rate) is how often the right person is rejected.",
    r"\bFPIR\b": "FPIR is how often a search names somebody for a stranger.",
    r"\bFNIR\b": "FNIR is how often a search misses an enrolled person.",
    r"(?i:\b(genuine|impostor)\b)": "A genuine pair shows one person, and an impostor pair two.",
    r"(?i:\brotations\b)": (
        "Rotations look at an embedding from many random directions, to make a long template."
    ),
}


def explanations(texts: Iterable[str], given: Iterable[str] = ()) -> list[str]:
    """A sentence on each term that occurs in `texts`, except for the sentences `given` before."""
    text, said = "\n".join(texts), set(given)
    return [one for term, one in _MEANINGS.items() if one not in said and re.search(term, text)]


def texts_above_tables(section: Section) -> Iterator[str]:
    """The words of a section's notes, faces and charts."""
    yield from (note.text for note in section.notes)
    for sheet in section.faces:
        yield from (sheet.title, sheet.caption)
    for chart in section.charts:
        yield from (chart.title, chart.caption, chart.x.label, chart.y.label)
        if line := chart.threshold_line:
            yield line.readout(line.value)


def table_texts(section: Section) -> Iterator[str]:
    """The words around the cells of a section's tables."""
    for table in section.tables:
        yield from (table.title, table.caption, *(column.title for column in table.columns))
