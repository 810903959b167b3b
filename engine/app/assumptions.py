"""What was assumed in reading a result's inputs, which travels with the result."""

from collections.abc import Mapping

from msgspec.structs import replace

from engine.app.analyses import Input
from engine.data.dataset import Dataset
from engine.documents.document import Document


def with_assumptions(document: Document, inputs: Mapping[str, Input]) -> Document:
    """The document with its datasets' assumptions before its own. Doing it twice adds nothing."""
    given = (
        one for value in inputs.values() for one in (value if isinstance(value, tuple) else [value])
    )
    datasets = list(dict.fromkeys(one for one in given if isinstance(one, Dataset)))
    texts = [
        text if len(datasets) == 1 or dataset.title in text else f"{dataset.title}: {text}"
        for dataset in datasets
        for text in (*dataset.warnings, *dataset.notes)
    ]
    return replace(document, assumptions=tuple(dict.fromkeys([*texts, *document.assumptions])))
