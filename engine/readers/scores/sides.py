"""Scores that are all genuine or all impostor: a file of each, or a column of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.core.arrays import Doubles, Integers
from engine.core.errors import InputError
from engine.core.frames import pl
from engine.core.progress import Progress
from engine.core.wording import counted
from engine.core.workers import run_detached
from engine.data.source import AUTO
from engine.readers.scores import columns
from engine.readers.scores.files import MAX_LIST_WIDTH, Arrays, as_table, open_scores
from engine.readers.scores.score_set import ScoreSet
from engine.readers.scores.settings import ALL_COLUMNS, ScoreSettings
from engine.readers.tables.cells import TextTable

_MAX_COUNT = 2**53
_FEW_ROWS = 10
_CORNER = 200


@dataclass(frozen=True, eq=False)
class Side:
    """The scores of one kind."""

    name: str  # of the file
    scores: Doubles
    assumptions: tuple[str, ...] = ()
    lines: Integers | None = None  # where each score stands, if a line has only one


def read_side(path: Path, side: str, settings: ScoreSettings, progress: Progress) -> Side:
    """The scores of a genuine or an impostor file. `side` says which of the two it is."""
    contents = open_scores(path, settings, progress)
    return run_detached(lambda: _read(contents, side, settings), progress)


def named_sides(contents: TextTable | Arrays, settings: ScoreSettings) -> dict[str, Side]:
    """The columns or arrays that are called genuine and impostor, if a file has both."""
    if isinstance(contents, Arrays):
        names = contents.numeric_names
        sides = {
            side: Side(contents.name, contents.scores(names[place]), contents.notes)
            for side, place in columns.sides_named(names).items()
        }
        return _without_filling(sides, settings)
    table = as_table(contents, settings)
    places = columns.sides_named(table.header or ())
    if table.width > 2 and all(columns.holds_labels(table, one) for one in places.values()):
        return {}
    if places and table.delimiter == "space":  # a blank cannot keep its place
        columns.require_even_lines(table)
    sides = {side: _unpadded(table, column) for side, column in places.items()}
    return _without_filling(sides, settings)


def with_counted_impostors(scores: ScoreSet, side: Side) -> ScoreSet:
    """Take the impostor numbers, read as `side`, as how often 0, 1, 2… were scored."""
    counts = scores.impostor
    valid = (counts >= 0) & (counts == np.floor(counts)) & (np.cumsum(counts) < _MAX_COUNT)
    if not valid.all():
        at = int(valid.argmin())
        place = f"number {at + 1}" if side.lines is None else f"line {side.lines[at]}"
        raise InputError(
            f"{side.name}, {place} holds no count, so this is no histogram. "
            "Read it as a list of scores instead.",
            "impostor_histogram",
        )
    return replace(
        scores,
        layout="a list of genuine scores and a histogram of impostor scores",
        impostor=np.arange(len(counts), dtype=np.float64),
        impostor_counts=counts.astype(np.int64),
    )


def _unpadded(table: TextTable, column: int) -> Side:
    """A column without the blanks that fill it up to the length of a longer one."""
    end = int(np.max(table.column(column).is_not_null().arg_true().to_numpy() + 1, initial=0))
    blanks = counted(len(table) - end, "blank cell")
    note = f"Left out of {table.name}: {blanks} at the end of {columns.title_of(table, column)}."
    notes = (*table.notes, note) if end < len(table) else table.notes
    return Side(table.name, table.numbers(column)[:end], notes)


def _without_filling(sides: dict[str, Side], settings: ScoreSettings) -> dict[str, Side]:
    """Without the NaNs or zeros that fill one of two columns up to the length of the other."""
    if len({len(one.scores) for one in sides.values()}) != 1:
        return sides
    fillings = {side: _filling(one.scores, settings) for side, one in sides.items()}
    filled = [side for side, count in fillings.items() if count]
    if len(filled) != 1:
        return sides
    side, one, count = filled[0], sides[filled[0]], fillings[filled[0]]
    cells = counted(count, "zero" if one.scores[-1] == 0 else "missing value")
    note = f"Left out of {one.name} as padding: {cells} at the end of the {side} scores."
    return {**sides, side: Side(one.name, one.scores[:-count], (*one.assumptions, note))}


def _filling(scores: Doubles, settings: ScoreSettings) -> int:
    """The length of a last run of NaN, or of zeros that cannot be the end of the scale."""
    zeros = len(scores) > 0 and scores[-1] == 0
    count = int(np.argmin((scores == 0 if zeros else np.isnan(scores))[::-1]))
    if not zeros:
        return count if count > 1 else 0
    rest = scores[: len(scores) - count]
    chosen = settings.no_failure_score or settings.failure_score is not None
    in_order = not (np.diff(rest) > 0).any()
    return 0 if chosen or in_order or count < _FEW_ROWS or not rest.all() else count


def _read(contents: TextTable | Arrays, side: str, settings: ScoreSettings) -> Side:
    chosen = settings.score_column
    if not chosen and (sides := named_sides(contents, settings)):
        return sides[side]
    if isinstance(contents, Arrays) and (name := contents.bare_scores(chosen)) is not None:
        if not chosen and contents.values[name].ndim == 2:
            _require_one_kind(contents.name, contents.scores(name), len(contents.values[name]))
        return Side(contents.name, contents.scores(name), contents.notes)
    table = as_table(contents, settings)
    if chosen == ALL_COLUMNS and columns.column_named(table, chosen) is None:
        return Side(table.name, _cells_from(table, 0), table.notes)
    column = columns.named_score_column(table, chosen)
    if column is None and any(columns.name_of(table, one) for one in range(table.width)):
        if len(measured := columns.measured_columns(table)) > 1:
            raise _one_or_all(table)
        column = measured[0] if measured else table.width - 1
        if table.width > 1:
            note = f"The scores of {table.name} were taken from {columns.title_of(table, column)}."
            table = replace(table, notes=(*table.notes, note))
    if column is None:
        return _read_unnamed(table, settings)
    columns.require_even_lines(table)
    return Side(table.name, table.numbers(column), table.notes, table.lines)


def _read_unnamed(table: TextTable, settings: ScoreSettings) -> Side:
    """Each line has any names and whole numbers, and then one score or several."""
    if (first := _first_of_several(table)) is not None:
        note = f"Each line of {table.name} was read as several scores, from column {first + 1} on."
        scores = _cells_from(table, first)
        _require_one_kind(table.name, scores, len(table))
        return Side(table.name, scores, (*table.notes, note))
    notes = [*table.notes]
    if table.width > 1:
        notes.append(f"The last cell of each line of {table.name} was taken as its score.")
    if table.delimiter == "space":  # lines may differ in their lengths
        last = table.cells.select(pl.coalesce(reversed(table.cells.columns)))
        table = replace(table, held=last, header=None)
    else:
        columns.require_even_lines(table)
    scores = table.numbers(table.width - 1)
    undecided = settings.table_format.header == AUTO and not settings.impostor_histogram
    if undecided and table.lines[0] == 1 and table.row(0) == ["0"] and scores[1:].all():
        notes.append(f"The 0 that begins {table.name} was taken as a score, not as a heading.")
    return Side(table.name, scores, tuple(notes), table.lines)


def _require_one_kind(name: str, scores: Doubles, rows: int) -> None:
    """A symmetric matrix has each pair twice, and each sample against itself."""
    if rows <= MAX_LIST_WIDTH or len(scores) != rows * rows:
        return
    corner = scores.reshape(rows, rows)[:_CORNER, :_CORNER]
    if np.allclose(corner, corner.T, atol=1e-5, equal_nan=True):
        raise InputError(
            f"{name} is a symmetric matrix, so it seems to compare a set with itself, each sample "
            "included. Save it as text with identities along its top and left, and give it as the "
            "one score file. Only if all its cells are of one kind, choose “all” as the score "
            "column (--score-column).",
            "score_column",
        )


def _first_of_several(table: TextTable) -> int | None:
    """The column at which the scores begin, if lines hold more than one."""
    if table.width == 1:
        return None
    sample = columns.sample_of(table)
    found = [columns.numbers_in(sample, column) for column in range(table.width)]
    start = max((column + 1 for column, one in enumerate(found) if one is None), default=0)
    numbers = [one for one in found[start:] if one is not None]
    if start >= table.width - 1:
        return None
    lengths = sample.row_widths()
    for column in range(start, table.width - 1):
        followed = sample.part(np.flatnonzero(lengths > column + 1))
        if columns.has_fractions(columns.numbers_in(followed, column)):
            scores = numbers[column - start :]
            whole = any(len(one) > 2 and not columns.has_fractions(one) for one in scores)
            if whole or not _alike([one for one in scores if len(one) >= _FEW_ROWS]):
                raise _one_or_all(table)
            return column
    if len(table) == 1 and table.width > MAX_LIST_WIDTH:
        return start
    # Whole numbers before the score are identities, unless they are spread just as it is.
    if not start and not columns.has_fractions(numbers[-1]) and _alike(numbers):
        in_order = any((np.diff(one) >= 0).all() for one in numbers[:-1] if len(one) == len(sample))
        if table.width > MAX_LIST_WIDTH or not (in_order or np.array_equal(numbers[0], numbers[1])):
            raise _one_or_all(table)
    return None


def _alike(samples: Sequence[Doubles]) -> bool:
    """Whether most samples have their median within the range of the first, and conversely."""
    filled = [one for one in samples if len(one)]
    overlap = [
        one.min() <= np.median(filled[0]) <= one.max()
        and filled[0].min() <= np.median(one) <= filled[0].max()
        for one in filled[1:]
    ]
    return 2 * sum(overlap) >= len(overlap)


def _one_or_all(table: TextTable) -> InputError:
    return InputError(
        f"{table.name} has several numbers in a line that could be scores. Give the name or number "
        f"of the one score column, or “{ALL_COLUMNS}” if every cell is a score (--score-column).",
        "score_column",
    )


def _cells_from(table: TextTable, first: int) -> Doubles:
    """Every cell from the column `first` on, line by line. Lines may differ in their lengths."""
    scores = table.matrix(range(first, table.width))
    lengths = table.row_widths() if table.lengths is None else table.lengths
    return scores[np.arange(first, table.width) < lengths[:, None]]
