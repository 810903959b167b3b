"""Reading a list of pairs: in LFW's form, or as two file names with or without a label."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from engine.datasets.labels import tidy
from engine.datasets.tables.cells import TextTable
from engine.datasets.tables.text_tables import read_rows
from engine.datasets.vocabulary import plain_name
from engine.errors import InputError
from engine.progress import Progress
from engine.verification.truth_words import IDLE_ZEROS, IS_GENUINE

_HEADING = re.compile(
    r"(?:file|image|img|photo|sample|face|reference|probe|first|second|left|right|name|path)+[12ab]?"
)
_MOST_HEADINGS = 10
_LFW_FORM = "“Name 1 4” or “Name 1 Other 2”"
_PLAIN_FORM = "two file names and no more, or two and a label (1 or 0) on every line"


@dataclass(frozen=True)
class NamedPair:
    line: int
    files: tuple[str, str]
    genuine: bool | None = None  # None where the dataset's identities decide
    people: tuple[str, str] | None = None


@dataclass(frozen=True)
class PairFile:
    title: str
    pairs: list[NamedPair]
    folds: int  # of equal size, one after another
    headings: tuple[int, ...]  # lines before the first pair that were passed over


_Parser = Callable[[int, list[str]], NamedPair | None]


def read_pairs(path: Path, progress: Progress) -> PairFile:
    try:
        return _parse(read_rows(path, progress=progress), progress)
    except InputError as error:
        raise InputError(str(error), "pairs") from error


def _parse(table: TextTable, progress: Progress) -> PairFile:
    rows = []
    for row in table.cells.iter_rows():
        progress.check()
        rows.append([cell for cell in row if cell])
    parse = _choose_parser(rows)
    parsed = []
    for line, cells in zip(table.lines.tolist(), rows, strict=True):
        progress.check()
        parsed.append(parse(line, cells))
    first = next((at for at, pair in enumerate(parsed[:_MOST_HEADINGS]) if _is_data(pair)), 0)
    if not all(parsed[first:]):
        form = _LFW_FORM if parse is _lfw_pair else _PLAIN_FORM
        raise InputError(f"{table.place(parsed.index(None, first))} is not a pair. Write {form}.")
    pairs = [pair for pair in parsed[first:] if pair]
    folds = 1
    if parse is _lfw_pair and first and all(cell.isdecimal() for cell in rows[first - 1]):
        first -= 1
        folds = _announced_folds(table, first, len(pairs))
    return PairFile(table.name, pairs, folds, tuple(table.lines[:first].tolist()))


def _choose_parser(rows: list[list[str]]) -> _Parser:
    """In “a 7 1” the numbers are photos of a, or a file and a label. The other lines tell."""
    if any(_lfw_pair(0, cells) and (len(cells) == 4 or int(cells[2]) > 1) for cells in rows):
        return _lfw_pair
    wide = [cells for cells in rows if len(cells) > 2]
    if 2 * len(wide) <= len(rows):
        return _plain_pair
    last, leading = (sum(_label(cells[at]) is not None for cells in wide) for at in (2, 0))
    if last >= leading:
        return _labelled_pair
    return lambda line, cells: _labelled_pair(line, [*cells[1:], cells[0]])


def _lfw_pair(line: int, cells: list[str]) -> NamedPair | None:
    if len(cells) == 3:
        cells = [*cells[:2], cells[0], cells[2]]
    if len(cells) != 4 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells[1::2]):
        return None
    one, other = tidy(cells[0]), tidy(cells[2])
    files = f"{one}_{int(cells[1]):04}", f"{other}_{int(cells[3]):04}"
    return NamedPair(line, files, one == other, (one, other))


def _plain_pair(line: int, cells: list[str]) -> NamedPair | None:
    return NamedPair(line, (cells[0], cells[1])) if len(cells) == 2 else None


def _labelled_pair(line: int, cells: list[str]) -> NamedPair | None:
    genuine = _label(cells[2]) if len(cells) == 3 else None
    return None if genuine is None else NamedPair(line, (cells[0], cells[1]), genuine)


def _label(cell: str) -> bool | None:
    return IS_GENUINE.get(re.sub(IDLE_ZEROS, "", cell.lower()))


def _is_data(pair: NamedPair | None) -> bool:
    """A heading such as “image1, image2, same” has the form of a pair too."""
    return pair is not None and not all(_HEADING.fullmatch(plain_name(one)) for one in pair.files)


def _announced_folds(table: TextTable, row: int, found: int) -> int:
    """LFW's first line gives the folds, if there are several, and each one's pairs of each kind."""
    numbers = [int(cell[:10]) for cell in table.row(row) if cell]
    folds, each = [1, *numbers][-2:]
    if found != 2 * folds * each:
        raise InputError(
            f"{table.place(row)} announces {2 * folds * each:,} pairs, but {found:,} follow. The "
            "file may have been cut short. To use it as a single fold, delete that line."
        )
    return folds
