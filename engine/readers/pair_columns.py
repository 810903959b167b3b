"""Finding the columns of a pair list that is a table: its two samples, label, fold and people."""

import re
from dataclasses import dataclass

from engine.core.frames import pl
from engine.readers.files import is_file_name
from engine.readers.tables.cells import TextTable
from engine.readers.vocabulary import IS_GENUINE, PAIR_LABEL_NAMES, TRAILING_ZEROS, plain_name

MAX_HEADINGS = 10
SAMPLE_HEADING = re.compile(
    r"(?:file|image|img|photo|sample|face|video|template|reference|probe|first|second|left|right"
    r"|name|path)+[12abxy]?"
)
_SHORT_HEADING = re.compile(r"p[12]")  # as in BFW; people are often called so too
_PERSON_HEADING = re.compile(r"(?:id|identity|person|subject|name)(?:id)?[12ab]|name")
_PHOTO_NUMBER_HEADING = re.compile(r"(?:image|img|photo)?(?:n|no|num|number)[12]")
_FOLD_HEADING = re.compile(r"(?:fold|split)(?:id|no|number|index)?")
_VERDICT_HEADING = re.compile(r"(?:is)?(?:match|verified|accepted|pred.*|decision|result)")
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class PairColumns:
    """Where a table holds what. Columns and rows count from 0."""

    first: int  # the row of the first pair
    samples: tuple[int, ...]  # two files; or, as in LFW, a name and a photo's number for each
    label: int | None = None
    fold: int | None = None
    people: tuple[int, ...] = ()
    verdict: str | None = None  # the label's heading, if it seems to be a system's own decision
    assumptions: tuple[str, ...] = ()


def label_of(cell: str) -> bool | None:
    """Whether a label says genuine, or None if the text is no label."""
    return IS_GENUINE.get(re.sub(TRAILING_ZEROS, "", cell.lower()))


def find_columns(table: TextTable) -> PairColumns | None:
    """The columns by their headings, or by YouTube Faces' order. None if neither applies."""
    found = (_below_heading(table, row) for row in range(min(len(table) - 1, MAX_HEADINGS)))
    return _youtube_faces(table) or next(filter(None, found), None)


def _youtube_faces(table: TextTable) -> PairColumns | None:
    """Split, pair number, two videos and the label; after it, in the errata, the corrected one."""
    top, last = table.row(0), table.row(len(table) - 1)
    headed = plain_name(top[0]) == "splitnumber"
    if len(last) not in (5, 6) or None in map(label_of, last[4:]):
        return None
    videos = all(re.fullmatch(r".+/\d+", cell) for cell in last[2:4])
    if not (headed or (videos and "".join(top[:2]).isdecimal())):
        return None
    assumed = [] if headed else [f"The first column of {table.name} was taken as the fold."]
    if len(last) == 6:
        assumed.append(f"Of the two labels in {table.name}, the last, corrected one was used.")
    return PairColumns(int(headed), (2, 3), len(last) - 1, 0, assumptions=tuple(assumed))


def _aligned_heading(table: TextTable, row: int) -> list[str]:
    """A row's cells above the columns that they name. NumPy adds a “#”, and R names no index."""
    titles, below = table.row(row), table.row(row + 1)
    if titles[0] == "#" and len(titles) > len(below):
        return titles[1:]
    if len(titles) + 1 == len(below) and below[0].isdecimal() and not below[1].isdecimal():
        return ["", *titles]
    return [titles[0].removeprefix("# "), *titles[1:]]


def _below_heading(table: TextTable, row: int) -> PairColumns | None:
    titles = _aligned_heading(table, row)
    if any(map(is_file_name, titles)) or any(map(str.isdecimal, titles[1:])):
        return None
    names = [*map(plain_name, titles)]
    body = table.cells[row + 1 : row + 1 + _SAMPLE_ROWS]
    cells = [body.to_series(at).drop_nulls().to_list() for at in range(len(names))]

    def headed(heading: re.Pattern[str]) -> list[int]:
        return [at for at, name in enumerate(names) if heading.fullmatch(name)]

    # A split may also be "train" or "test", which are no folds.
    folds = [
        at
        for at in headed(_FOLD_HEADING)
        if "fold" in names[at] or all(map(str.isdecimal, cells[at]))
    ]
    fold = folds[0] if folds else None
    people, numbers = headed(_PERSON_HEADING), headed(_PHOTO_NUMBER_HEADING)
    labels = [names.index(name) for name in PAIR_LABEL_NAMES if name in names]
    samples = [at for at, column in enumerate(cells) if column and is_file_name(column[0])]
    if len(samples) != 2 and len(people) == len(numbers) == 2:
        return PairColumns(row + 1, (people[0], numbers[0], people[1], numbers[1]), fold=fold)
    named = headed(SAMPLE_HEADING) or (headed(_SHORT_HEADING) if labels else [])
    if len(samples) != 2 or not (labels or {*samples} <= {*named}):
        samples = named
    if len(samples) != 2 or not all(names[at] for at in samples):
        return None
    assumed, labels = [], [at for at in labels if at not in samples]
    others = [at for at, name in enumerate(names) if name and at not in (*samples, *people, *folds)]
    if not labels and others:
        labels = [at for at in others if cells[at] and None not in map(label_of, cells[at])]
        labels = labels if len(labels) == 1 else []
        assumed.append(
            f"In {table.name}, “{titles[labels[0]]}” was taken to say which pairs are genuine."
            if labels
            else f"No column of {table.name} is headed “label”, so the dataset's identities say "
            "which pairs are genuine."
        )
    elif not labels and table.width > len(names):
        return None  # the label may stand in a column without a heading
    label, verdict = labels[0] if labels else None, None
    if label is not None and _VERDICT_HEADING.fullmatch(names[label]):
        whole = table.cells[row + 1 :]
        if any(_cuts(whole[:, label], whole[:, at]) for at in others if at != label):
            verdict = titles[label]
    people = people if len(people) == 2 and people != samples else []
    return PairColumns(row + 1, (*samples,), label, fold, (*people,), verdict, (*assumed,))


def _cuts(labels: pl.Series, column: pl.Series) -> bool:
    """Whether the labels are exactly a threshold on a column of scores."""
    scores = column.str.replace(",", ".").cast(pl.Float64, strict=False)
    genuine = labels.is_in([text for text in labels.drop_nulls().unique() if label_of(text)])
    high, low = (scores.filter(kind).drop_nulls().to_numpy() for kind in (genuine, ~genuine))
    if not (len(high) and len(low)) or (scores == scores.round()).all():
        return False
    return bool(high.min() > low.max() or high.max() < low.min())
