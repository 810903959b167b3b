"""Which rows of a dataset are used, and whose name each of them bears."""

import re
import zlib
from collections import Counter
from dataclasses import replace

import numpy as np

from engine.core.arrays import Integers
from engine.core.errors import InputError
from engine.data.dataset import Dataset
from engine.data.labels import Labels, tidy
from engine.gallery.settings import NAME_BYTES

_SPAN = re.compile(r"([0-9]{1,9})(?:\s*[-–]\s*([0-9]{1,9}))?")


def input_size(data: Dataset) -> int:
    """The number of rows in the input, skipped ones included."""
    return 1 + max([int(data.input_rows.max(initial=-1)), *(one.row for one in data.skipped)])


def chosen_rows(data: Dataset, spans: tuple[str, ...]) -> Dataset:
    """The input rows that `spans` such as "3" and "10-20" name, from 1; all if there are none."""
    if not spans:
        return data
    size = input_size(data)
    wanted = np.zeros(size, bool)
    for span in spans:
        match = _SPAN.fullmatch(span)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= size:
            raise InputError(
                f"{data.title} has rows 1 to {size}, so “{span}” names none. "
                "Give a row such as 3, or a range such as 10-20.",
                "rows",
            )
        wanted[first - 1 : last] = True
    skipped = tuple(row for row in data.skipped if wanted[row.row])
    rows = np.flatnonzero(wanted[data.input_rows])
    return data if wanted.all() else replace(data.subset(rows), skipped=skipped)


def as_spans(input_rows: Integers) -> tuple[str, ...]:
    """What `chosen_rows` takes for these places in the input."""
    numbers = np.unique(input_rows) + 1
    firsts = numbers[np.diff(numbers, prepend=-1) > 1].tolist()
    lasts = numbers[np.diff(numbers, append=np.inf) > 1].tolist()
    spans = zip(firsts, lasts, strict=True)
    return tuple(f"{first}-{last}" if last > first else str(first) for first, last in spans)


def own_names(data: Dataset) -> list[str | None]:
    """Each usable row's identity, or else its file name."""
    identities = data.identities.texts() if data.identities else [None] * len(data)
    # A file that holds a single row is that row's file.
    whole_file = data.source is not None and input_size(data) == 1
    files = data.names or [data.title if whole_file else ""] * len(data)
    return [one or tidy(file) or None for one, file in zip(identities, files, strict=True)]


def has_unlabelled_rows(data: Dataset | None) -> bool:
    return data is not None and (data.identities is None or not data.identities.known.all())


def enrolled_names(whole: Dataset, data: Dataset, name: str | None, distinct_rows: bool) -> Labels:
    """The name under which each row of `data`, the chosen part of `whole`, is enrolled."""
    if name is not None:
        _require_one_person(data, distinct_rows)
        names: list[str | None] = [name] * len(data)
    else:
        names = own_names(data)
        _require_different_files(data, names)
        if distinct_rows and None in names:
            # The checksum keeps these apart from the rows of any other file of the same name.
            stem = f"{whole.title} ({checksum(whole):08x}) row"
            rows = data.input_rows.tolist()
            names = [own or f"{stem} {row + 1}" for own, row in zip(names, rows, strict=True)]
    labels = Labels.from_texts(names)
    if not labels.values:
        raise InputError(
            f"{data.title} has neither identities nor file names. Add a labels file, "
            "give a name if they show one person (--name), or say that each is another person "
            "(--distinct-rows).",
            "name",
        )
    for value in labels.values:
        require_storable(value)
    return labels


def checksum(data: Dataset) -> int:
    """A number that tells datasets apart, and is too short to say anything about a face."""
    return zlib.crc32(np.ascontiguousarray(data.embeddings).data)


def _require_one_person(data: Dataset, distinct_rows: bool) -> None:
    declared_different = distinct_rows and not data.people and len(data) > 1
    if data.people > 1 or declared_different:
        raise InputError(
            f"These samples show {data.people or len(data):,} different people, and one name would "
            "blend them into one template. Choose one person's samples, or give no name.",
            "name",
        )


def _require_different_files(data: Dataset, names: list[str | None]) -> None:
    """Refuse an unlabelled row whose file name recurs. Two cameras both write 0001.jpg."""
    counts = Counter(names)
    unlabelled = np.flatnonzero(~data.identities.known) if data.identities else range(len(data))
    for row in unlabelled:
        if names[row] is not None and counts[names[row]] > 1:
            raise InputError(
                f"Row {data.input_rows[row] + 1} of {data.title} has no identity, and its file "
                f"name “{names[row]}” also names another sample. Add identities, or give a name.",
                "name",
            )


def require_storable(name: str) -> None:
    """Refuse a name that a gallery's record cannot hold."""
    if re.search("[\0\ud800-\udfff]", name):
        raise InputError(f"The name {name!a} has a character that is not text. Retype it.", "name")
    if len(name.encode()) > NAME_BYTES:
        raise InputError(
            f"The name “{name[:40]}…” is longer than {NAME_BYTES} bytes. Shorten it.", "name"
        )
