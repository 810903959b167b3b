"""Reading a list of pairs: in LFW's form, or as two file names with or without a label."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.labels import tidy
from engine.readers.files import is_file_name
from engine.readers.tables.cells import TextTable
from engine.readers.tables.text_tables import read_rows
from engine.readers.vocabulary import IS_GENUINE, PAIR_LABEL_NAMES, TRAILING_ZEROS, plain_name

_HEADING = re.compile(
    r"(?:file|image|img|photo|sample|face|reference|probe|first|second|left|right|name|path)+[12ab]?"
)
_MAX_HEADINGS = 10
_LFW_FORM = "“Name 1 4” or “Name 1 Other 2”"
_PLAIN_FORM = "two file names and no more, or two and a label (1 or 0) on every line"


@dataclass(frozen=True)
class NamedPair:
    """One line of a pair list."""

    line: int
    files: tuple[str, str]
    genuine: bool | None = None  # None where the dataset's identities decide
    people: tuple[str, str] | None = None


@dataclass(frozen=True)
class PairFile:
    """A pair list as written, before its names are looked up in a dataset."""

    title: str
    pairs: list[NamedPair]
    fold_of: list[int]  # of each pair, from 0
    headings: tuple[int, ...]  # lines before the first pair that were passed over

    @property
    def folds(self) -> int:
        return max(self.fold_of) + 1


_Parser = Callable[[int, list[str]], NamedPair | None]


def read_pairs(path: Path, progress: Progress) -> PairFile:
    """Read a pair list from text or a workbook. Its problems are shown at the setting `pairs`."""
    try:
        return _parse(read_rows(path, progress=progress), progress)
    except InputError as error:
        raise InputError(str(error), "pairs") from error


def _parse(table: TextTable, progress: Progress) -> PairFile:
    table, fold_names = _named_columns(table)
    rows = []
    for row in table.cells.iter_rows():
        progress.check()
        rows.append([cell for cell in row if cell])
    parse = _choose_parser(rows)
    parsed = []
    for line, cells in zip(table.lines.tolist(), rows, strict=True):
        progress.check()
        parsed.append(parse(line, cells))
    first = _first_pair(rows, parsed)
    if not all(parsed[first:]):
        form = _LFW_FORM if parse is _lfw_pair else _PLAIN_FORM
        raise InputError(f"{table.place(parsed.index(None, first))} is not a pair. Write {form}.")
    pairs = [pair for pair in parsed[first:] if pair]
    fold_of = [0] * len(pairs)
    if fold_names:
        fold_of = _named_folds(table, fold_names, first)
    elif parse is _lfw_pair and first and all(cell.isdecimal() for cell in rows[first - 1]):
        first -= 1
        fold_of = _announced_folds(table, first, len(pairs))
    return PairFile(table.name, pairs, fold_of, tuple(table.lines[:first].tolist()))


def _named_columns(table: TextTable) -> tuple[TextTable, list[str | None]]:
    """Where a heading names the two files and the label: those columns, and each row's fold."""
    for row in range(min(len(table), _MAX_HEADINGS)):
        names = [*map(plain_name, table.row(row))]
        files = [place for place, name in enumerate(names) if _HEADING.fullmatch(name)]
        labels = [names.index(name) for name in PAIR_LABEL_NAMES if name in names]
        if len(files) == 2 and labels:
            folds = table.column(names.index("fold")).to_list() if "fold" in names else []
            return replace(table, cells=table.cells[:, [*files, labels[0]]]), folds
    return table, []


def _first_pair(rows: list[list[str]], parsed: list[NamedPair | None]) -> int:
    """The row after the headings. One that names a sample is a pair, however badly written."""
    first = next((at for at, pair in enumerate(parsed[:_MAX_HEADINGS]) if _is_data(pair)), 0)
    named = {name for pair in parsed[first:] if pair for name in pair.people or pair.files}
    for row, cells in enumerate(rows[:first]):
        words = [cell for cell in cells if not cell.isdecimal()]
        if sum(map(is_file_name, words)) == 2 or named.intersection(words[:1]):
            return row
    return first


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
    return IS_GENUINE.get(re.sub(TRAILING_ZEROS, "", cell.lower()))


def _is_data(pair: NamedPair | None) -> bool:
    """A heading such as “image1, image2, same” has the form of a pair too."""
    return pair is not None and not all(_HEADING.fullmatch(plain_name(one)) for one in pair.files)


def _named_folds(table: TextTable, names: list[str | None], first: int) -> list[int]:
    """Folds are numbered in the order in which they appear."""
    if None in names[first:]:
        raise InputError(f"{table.place(names.index(None, first))} names no fold. Fill it in.")
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names[first:]))}
    return [numbers[name] for name in names[first:]]


def _announced_folds(table: TextTable, row: int, found: int) -> list[int]:
    """LFW's first line gives the folds, if there are several, and each one's pairs of each kind."""
    numbers = [int(cell[:10]) for cell in table.row(row) if cell]
    folds, each = [1, *numbers][-2:]
    if found != 2 * folds * each:
        raise InputError(
            f"{table.place(row)} announces {2 * folds * each:,} pairs, but {found:,} follow. The "
            "file may have been cut short. To use it as a single fold, delete that line."
        )
    return [place // (2 * each) for place in range(found)]
