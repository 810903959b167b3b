"""What the columns of a score file are called, and what their cells mean."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

import numpy as np

from engine.core.arrays import Doubles, Mask
from engine.core.errors import InputError
from engine.core.frames import pl
from engine.core.wording import counted, listed
from engine.readers.tables.cells import TextTable, parse_numbers
from engine.readers.vocabulary import IS_GENUINE, TRAILING_ZEROS, is_automatic, plain_name

_SCORE_ENDINGS = ("score", "scores", "similarity", "distance", "cosine", "sim", "dist")
BOB_SUBJECTS = ("biorefsubjectid", "probesubjectid")
IDENTITY_PAIRS = (
    ("biorefreferenceid", "probereferenceid"),  # bob before its version 7
    ("claimedid", "realid"),
    *((f"reference{end}", f"probe{end}") for end in ("subjectid", "identity", "id", "")),
    *((f"{start}1", f"{start}2") for start in ("identity", "subject", "person", "id")),
    ("bioreftemplateid", "probetemplateid"),  # bob's lists of attacks name nobody else
)
KNOWN_NAMES = (
    *_SCORE_ENDINGS,
    *BOB_SUBJECTS,
    *(name for pair in IDENTITY_PAIRS for name in pair),
    "label",
    "genuine",
    "impostor",
)
GENUINE, IMPOSTOR = "genuine", "impostor"
_SIDES = {
    **dict.fromkeys((GENUINE, "gen", "mated", "target", "tar", "client"), GENUINE),
    **dict.fromkeys(("positive", "pos", "same", "match", "true", "intra"), GENUINE),
    **dict.fromkeys((IMPOSTOR, "imposter", "imp", "nonmated", "nontarget", "non"), IMPOSTOR),
    **dict.fromkeys(("negative", "neg", "different", "diff", "nonmatch", "mismatch"), IMPOSTOR),
    **dict.fromkeys(("false", "inter"), IMPOSTOR),
}
_SCORE_WORDS = re.compile("similarit(y|ies)|(score|distance|cosine|sim|dist|pair)s?")
_SAMPLE_ROWS = 200


def column_named(table: TextTable, name: str) -> int | None:
    """The place of the column whose `plain_name` is `name`."""
    names = [plain_name(title) for title in table.header or ()]
    return names.index(name) if name in names else None


def column_chosen(table: TextTable, chosen: str, field: str) -> int:
    """The place of the column that the setting `field` gives by its name, or else its number."""
    if (column := column_named(table, plain_name(chosen))) is not None and not chosen.isdecimal():
        return column
    if chosen.isdecimal() and 1 <= int(chosen) <= table.width:
        return int(chosen) - 1
    if column is not None:
        return column
    names = listed(table.header, 20) if table.header else f"no header, and {table.width} columns"
    raise InputError(f"{table.name} has no column “{chosen}”. It has {names}.", field)


def name_of(table: TextTable, column: int) -> str:
    """A column's `plain_name`, or "" if it has none or a program made it up."""
    name = table.header[column] if table.header else ""
    return "" if is_automatic(name) else plain_name(name)


def title_of(table: TextTable, column: int) -> str:
    """How a message points to a column: “score”, or column 3."""
    if table.header and name_of(table, column):
        return f"“{table.header[column]}”"
    return f"column {column + 1}"


def sides_named(names: Sequence[str]) -> dict[str, int]:
    """The places of the genuine and the impostor scores, if `names` have just one of each."""
    words = [_SCORE_WORDS.sub("", plain_name(name.rpartition("/")[2])) for name in names]
    sides = [_SIDES.get(word) or _SIDES.get(word.removesuffix("s")) for word in words]
    if sides.count(GENUINE) == sides.count(IMPOSTOR) == 1:
        return {side: sides.index(side) for side in (GENUINE, IMPOSTOR)}
    return {}


def sample_of(table: TextTable) -> TextTable:
    """A few hundred rows from all over the table."""
    return table.part(np.arange(0, len(table), 1 + len(table) // _SAMPLE_ROWS))


def numbers_in(sample: TextTable, column: int) -> Doubles | None:
    """The finite numbers of a column; None if it is mostly text."""
    numbers, wrong = parse_numbers(sample.column(column), commas_are_decimal=True)
    finite = numbers[np.isfinite(numbers)]
    return None if len(wrong) > len(finite) else finite


def lenient_numbers(table: TextTable, column: int) -> Doubles:
    """A column that serves only as evidence, with NaN for whatever is no number."""
    return parse_numbers(table.column(column), commas_are_decimal=True)[0]


def has_fractions(numbers: Doubles | None) -> bool:
    return numbers is not None and bool((numbers % 1).any())


def measured_columns(table: TextTable) -> list[int]:
    """The columns of fractions that vary, as scores do and a threshold does not."""
    sample = sample_of(table)
    numbers = {column: numbers_in(sample, column) for column in range(table.width)}
    return [
        column
        for column, one in numbers.items()
        if one is not None and has_fractions(one) and one.min() < one.max()
    ]


def which_scores(table: TextTable, candidates: Sequence[int]) -> InputError:
    """The question which of several columns holds the scores."""
    titles = listed([title_of(table, column) for column in candidates], 12)
    return InputError(
        f"{table.name} has several columns that could be the scores: {titles}. Choose one as the "
        "score column (--score-column).",
        "score_column",
    )


def named_score_column(table: TextTable, chosen: str | None) -> int | None:
    """The column that the user chose, or else the one whose name says that it holds scores."""
    header = table.header or ()
    if chosen:
        return column_chosen(table, chosen, "score_column")
    exact = [place for place, name in enumerate(header) if plain_name(name) == "score"]
    found = exact or [
        place for place, name in enumerate(header) if plain_name(name).endswith(_SCORE_ENDINGS)
    ]
    if len(found) > 1:
        raise which_scores(table, found)
    return found[0] if found else None


def holds_labels(table: TextTable, column: int) -> bool:
    """Whether nearly all cells say genuine or impostor; `mated_by_label` reports the others."""
    cells = table.column(column).gather_every(1 + len(table) // _SAMPLE_ROWS)
    return bool(_says(cells, IS_GENUINE).sum() >= 0.9 * len(cells))


def says_genuine(table: TextTable, column: int) -> Mask:
    """Which rows a column that serves only as evidence calls genuine."""
    return _says(table.column(column), [word for word, mated in IS_GENUINE.items() if mated])


def mated_by_label(table: TextTable, column: int) -> Mask:
    """Which rows a column of labels calls genuine. An unclear label is an `InputError`."""
    cells = table.column(column)
    spellings = cells.unique()
    if not _says(spellings, IS_GENUINE).all():
        row = int(_says(cells, IS_GENUINE).argmin())
        raise InputError(
            f"{table.place(row)}: the label “{(cells[row] or '')[:40]}” says "
            "neither genuine (1) nor impostor (0 or -1). Correct it, or remove the row."
        )
    if _says(spellings, ["0"]).any() and _says(spellings, ["-1"]).any():
        raise InputError(
            f"{table.name} has both 0 and -1 among its labels, so their meaning is unclear. "
            "Write 1 for genuine comparisons and one of the two for impostors."
        )
    return says_genuine(table, column)


def require_even_lines(table: TextTable) -> None:
    """In a line of another length, cells have slipped into the wrong columns."""
    if (lengths := table.lengths) is None:
        return
    usual = np.bincount(lengths).argmax()
    if (uneven := np.flatnonzero(lengths != usual)).size:
        raise InputError(
            f"{table.place(int(uneven[0]))} has {counted(lengths[uneven[0]], 'cell')} where the "
            f"others have {usual}. Write nan for a missing score, and no delimiter within a cell."
        )


def _says(cells: pl.Series, words: Collection[str]) -> Mask:
    """Which cells are one of the words, but for case and the zeros written after 1 and -1."""
    spellings = cells.drop_nulls().unique()
    plain = spellings.str.to_lowercase().str.replace(TRAILING_ZEROS, "")
    return (
        cells.is_in(spellings.filter(plain.is_in([*words])).to_list()).fill_null(False).to_numpy()
    )
