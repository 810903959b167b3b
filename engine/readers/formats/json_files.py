"""JSON, as one value or as one record per line."""

import json
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.source import TableFormat
from engine.data.texts import read_text
from engine.readers.formats.fields import FileFields, reading
from engine.readers.formats.objects import contents_of


def read_json(
    path: Path, table_format: TableFormat, _: ExitStack, progress: Progress
) -> FileFields:
    """The lists and records of a file. A key that an object has twice is refused."""

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        progress.check()
        found = dict(pairs)
        if len(found) < len(pairs):
            repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(
                f"{path.name} has the key “{repeated}” twice in one object, so one would be lost. "
                "List a person's vectors under one key."
            )
        return found

    def number(digits: str) -> float:
        # Python code between numbers lets Cancel act and other threads run.
        progress.check()
        return float(digits)

    text = read_text(path, table_format.encoding).rstrip()
    decoder = json.JSONDecoder(object_pairs_hook=mapping, parse_float=number)
    values, end = [], 0
    with reading(path.name, "JSON"):
        while end < len(text):
            progress.report(end / len(text))
            while text[end].isspace():
                end += 1
            value, end = decoder.raw_decode(text, end)
            values.append(value)
    return contents_of(path.name, values if len(values) > 1 else values[0], progress)
