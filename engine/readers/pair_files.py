"""Reading a list of pairs, with its labels and folds, in the forms that benchmarks publish."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.labels import tidy
from engine.data.source import TableFormat
from engine.readers.files import is_file_name
from engine.readers.formats.registry import TEXT, format_of
from engine.readers.pair_columns import (
    MAX_HEADINGS,
    SAMPLE_HEADING,
    PairColumns,
    find_columns,
    label_of,
)
from engine.readers.tables.cells import TextTable
from engine.readers.tables.text_tables import read_rows
from engine.readers.vocabulary import plain_name

_USUAL_FOLDS = 10
_LFW_FORM = "“Name 1 4” or “Name 1 Other 2”"
_PLAIN_FORM = (
    "two file names and no more, or two and a label (1 or 0) on every line. With further "
    "columns, put a heading such as “img1,img2,label,fold” above them"
)
_TABLE_FORM = "a name for each of its two samples, and 1 or 0 if there is a label"


@dataclass(frozen=True)
class NamedPair:
    """One pair of a list."""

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
    assumptions: tuple[str, ...] = ()
    verdict: str | None = None  # the labels' heading, if they seem to be a system's own decisions

    @property
    def folds(self) -> int:
        return max(self.fold_of) + 1

    def assuming(self, *sentences: str) -> "PairFile":
        """The list with further assumptions."""
        return replace(self, assumptions=(*self.assumptions, *sentences))


_Parser = Callable[[int, list[str]], NamedPair | None]


def read_pairs(path: Path, progress: Progress) -> PairFile:
    """Read a pair list from text or a workbook. Its problems are shown at the setting `pairs`."""
    try:
        _require_table(path)
        return _parse(_read_cells(path, progress), progress)
    except InputError as error:
        raise InputError(str(error), "pairs") from error


def _require_table(path: Path) -> None:
    found = format_of(path)
    if path.suffix.lower() == ".bin":
        raise InputError(
            f"{path.name} is a .bin file, like InsightFace's benchmarks, which hold the photos "
            "themselves and no names. Give the benchmark's list of names, such as pairs.txt."
        )
    if found.reader is not TEXT.reader:
        raise InputError(
            f"{path.name} is in the {found.name} format, and a pair list is plain text or a "
            "workbook. Save it as CSV, with two file names and a label on each line."
        )


def _read_cells(path: Path, progress: Progress) -> TextTable:
    """A pair is never one number, so the comma in “1,5” separates two cells."""
    with suppress(InputError):
        table = read_rows(path, progress=progress)
        if table.width > 1:
            return table
    try:
        return read_rows(path, TableFormat(delimiter="comma"), progress)
    except InputError as error:
        cause, _, remedy = str(error).rpartition(". ")
        if not cause or not ("sheet" in remedy or "encoding" in remedy):
            raise
        # The options that such a remedy means are those of the dataset.
        raise InputError(f"{cause}. Save the list of pairs by itself, as CSV in UTF-8.") from error


def _parse(table: TextTable, progress: Progress) -> PairFile:
    last = table.row(len(table) - 1)
    if len(table) > 2 and plain_name(next(filter(None, last))) == "total":
        listed = _parse(table.part(slice(0, len(table) - 1)), progress)
        return listed.assuming(f"{table.place(-1)} was left out as a total.")
    if _numbers_columns(table):
        index = int(not table.row(0)[0])
        listed = _parse(replace(table, held=table.held[:, index:]).part(slice(1, None)), progress)
        return listed.assuming(*_titles(table, 1))
    if columns := find_columns(table):
        return _from_columns(table, columns, progress)
    rows = _filled_cells(table, progress)
    marked = [len(row) == 2 and row[1].isdecimal() and not row[0].isdecimal() for row in rows]
    first = int(not marked[0] and not is_file_name(rows[0][0]))
    if 2 * sum(marked) > len(rows):
        if not all(marked[first:]):
            raise InputError(
                f"{table.place(marked.index(False, first))} is not a name and a number, as the "
                "other lines are. The file may have been cut short."
            )
        listed = _from_line_pairs(table.part(slice(first, None)), rows[first:])
        return listed.assuming(*_titles(table, first))
    return _from_lines(table, rows, progress)


def _numbers_columns(table: TextTable) -> bool:
    """Whether the first row is the 0, 1, 2 that pandas writes above names."""
    top = [cell for cell in table.row(0) if cell]
    counting = len(top) > 1 and top == [*map(str, range(len(top)))]
    return counting and len(table) > 1 and not "".join(table.row(1)).isdecimal()


def _filled_cells(table: TextTable, progress: Progress) -> list[list[str]]:
    rows = []
    for row in table.cells.iter_rows():
        progress.check()
        rows.append([cell for cell in row if cell])
    return rows


def _parse_rows(
    table: TextTable, rows: list[list[str]], parse: _Parser, progress: Progress
) -> list[NamedPair | None]:
    parsed = []
    for line, cells in zip(table.lines.tolist(), rows, strict=True):
        progress.check()
        parsed.append(parse(line, cells))
    return parsed


def _all_pairs(
    table: TextTable, parsed: list[NamedPair | None], first: int, form: str
) -> list[NamedPair]:
    """The pairs from row `first` on, where every row must be one."""
    if not all(parsed[first:]):
        raise InputError(f"{table.place(parsed.index(None, first))} is not a pair. Write {form}.")
    return [pair for pair in parsed[first:] if pair]


def _titles(table: TextTable, count: int) -> list[str]:
    return [f"{table.place(row)} was taken as a heading, not a pair." for row in range(count)]


def _from_columns(table: TextTable, columns: PairColumns, progress: Progress) -> PairFile:
    """A table, with a pair in each row and any other columns."""
    body, assumed = table.part(slice(columns.first, None)), _titles(table, columns.first - 1)
    if columns.first:
        # Lists that were joined end to end repeat their heading.
        one, heading = columns.samples[0], table.row(columns.first - 1)
        again = [
            at for at in (body.column(one) == heading[one]).arg_true() if body.row(at) == heading
        ]
        if 0 < len(again) < len(body):
            assumed.append(f"The heading of {table.name} was left out where it is repeated.")
            body = body.part(np.delete(np.arange(len(body)), again))
    chosen, parse = [*columns.samples], _plain_pair if len(columns.samples) == 2 else _lfw_pair
    if columns.label is not None:
        chosen, parse = [*chosen, columns.label], _labelled_pair
    rows = _filled_cells(replace(body, held=body.held[:, chosen]), progress)
    pairs = _all_pairs(body, _parse_rows(body, rows, parse, progress), 0, _TABLE_FORM)
    if columns.people:
        pairs = _with_people(pairs, body.cells[:, [*columns.people]].rows())
    assumed += columns.assumptions
    listed = PairFile(table.name, pairs, [0] * len(pairs), (*assumed,), columns.verdict)
    if columns.fold is None:
        return _in_blocks(listed)
    return replace(listed, fold_of=_named_folds(body, body.column(columns.fold).to_list()))


def _with_people(pairs: list[NamedPair], people: Sequence[tuple[str, ...]]) -> list[NamedPair]:
    """Columns such as id1 and id2 may number photos. They name people if all labels agree."""
    both = [*zip(pairs, people, strict=True)]
    if not all(one and other and pair.genuine == (one == other) for pair, (one, other) in both):
        return pairs
    return [replace(pair, people=(tidy(one), tidy(other))) for pair, (one, other) in both]


def _from_lines(table: TextTable, rows: list[list[str]], progress: Progress) -> PairFile:
    """A pair on each line and nothing else: in LFW's form, or two names and perhaps a label."""
    parse = _choose_parser(rows)
    parsed = _parse_rows(table, rows, parse, progress)
    first = _first_pair(rows, parsed)
    pairs = _all_pairs(table, parsed, first, _LFW_FORM if parse is _lfw_pair else _PLAIN_FORM)
    listed = PairFile(table.name, pairs, [0] * len(pairs))
    if parse is _lfw_pair and first and all(cell.isdecimal() for cell in rows[first - 1]):
        fold_of = _announced_folds(table, first - 1, len(pairs))
        return replace(listed, fold_of=fold_of).assuming(*_titles(table, first - 1))
    return _in_blocks(listed.assuming(*_titles(table, first)))


def _from_line_pairs(table: TextTable, rows: list[list[str]]) -> PairFile:
    """Two lines for each pair, marked 0 for impostors, and else 1 (CPLFW) or the fold (CALFW)."""
    marks = [int(row[1][:10]) for row in rows]
    odd = next((at for at in range(0, len(rows), 2) if marks[at + 1 : at + 2] != [marks[at]]), None)
    marks = marks[::2]
    folds = sorted({*marks} - {0})
    if odd is not None or len(folds) > max(1, min(_USUAL_FOLDS, marks.count(0))):
        fault = "these numbers are no folds" if odd is None else f"line {table.lines[odd]} has none"
        raise InputError(
            f"{table.name} has one name and a number on each line. In such a pair list, each line "
            f"has a partner below it with the same label or fold, but {fault}. If the numbers are "
            "identities, give it as a labels file."
        )
    pairs = [
        NamedPair(int(table.lines[2 * at]), (rows[2 * at][0], rows[2 * at + 1][0]), mark > 0)
        for at, mark in enumerate(marks)
    ]
    listed = PairFile(table.name, pairs, [0] * len(pairs))
    read = f"Each two lines of {table.name} were read as one pair, with 0 for an impostor pair."
    each, rest = divmod(len(pairs), 2 * _USUAL_FOLDS)
    if len(folds) > 1:
        genuine_folds = [folds.index(mark) for mark in marks if mark]
        how = "Other numbers were taken as folds, and impostor pairs shared among them in order."
    elif each > 1 and not rest and _runs(pairs) == [len(pairs) // 2] * 2:
        genuine_folds = [place // each for place in range(len(pairs) // 2)]
        how = f"As in CPLFW, each kind of pair was cut into {_USUAL_FOLDS} folds, in order."
    else:
        return _in_blocks(listed.assuming(read))
    return replace(listed, fold_of=_shared_folds(pairs, genuine_folds)).assuming(read, how)


def _first_pair(rows: list[list[str]], parsed: list[NamedPair | None]) -> int:
    """The row after the headings. One that names a sample is a pair, however badly written."""
    first = next((at for at, pair in enumerate(parsed[:MAX_HEADINGS]) if _is_data(pair)), 0)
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
    last, leading = (sum(label_of(cells[at]) is not None for cells in wide) for at in (2, 0))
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
    genuine = label_of(cells[2]) if len(cells) == 3 else None
    return None if genuine is None else NamedPair(line, (cells[0], cells[1]), genuine)


def _is_data(pair: NamedPair | None) -> bool:
    """A heading such as “image1, image2, same” has the form of a pair too."""
    return pair is not None and not all(
        SAMPLE_HEADING.fullmatch(plain_name(one)) for one in pair.files
    )


def _named_folds(table: TextTable, names: list[str | None]) -> list[int]:
    """Folds are numbered in the order in which they appear."""
    if None in names:
        raise InputError(f"{table.place(names.index(None))} names no fold. Fill it in.")
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return [numbers[name] for name in names]


def _runs(pairs: list[NamedPair]) -> list[int]:
    """The length of each stretch of genuine or of impostor pairs."""
    return [len([*run]) for _, run in groupby(pair.genuine for pair in pairs)]


def _in_blocks(listed: PairFile) -> PairFile:
    """The list in ten folds if it has LFW's ten blocks without announcing them, as RFW's has."""
    runs = _runs(listed.pairs)
    if runs[0] < 2 or runs != [runs[0]] * 2 * _USUAL_FOLDS:
        return listed
    fold_of = [place // (2 * runs[0]) for place in range(len(listed.pairs))]
    return replace(listed, fold_of=fold_of).assuming(
        f"The {_USUAL_FOLDS} blocks of {listed.title}, each of {runs[0]:,} genuine and "
        f"{runs[0]:,} impostor pairs, were taken as its folds."
    )


def _shared_folds(pairs: list[NamedPair], genuine_folds: list[int]) -> list[int]:
    """Each pair's fold, where the nth impostor pair joins the fold of the nth genuine pair."""
    count = len(pairs) - len(genuine_folds)
    genuine = iter(genuine_folds)
    impostor = (genuine_folds[place * len(genuine_folds) // count] for place in range(count))
    return [next(genuine if pair.genuine else impostor) for pair in pairs]


def _announced_folds(table: TextTable, row: int, found: int) -> list[int]:
    """LFW's first line gives the folds, if there are several, and each one's pairs of each kind."""
    numbers = [int(cell[:10]) for cell in table.row(row) if cell]
    folds, each = [1, *numbers][-2:]
    if found != 2 * folds * each:
        raise InputError(
            f"{table.place(row)} announces {2 * folds * each:,} pairs, but {found:,} follow. The "
            "file may have been cut short. To use the pairs that it has, delete that line."
        )
    return [place // (2 * each) for place in range(found)]
