"""The comparisons that a score file holds, what its columns are called and what its cells mean."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from engine.core.arrays import Doubles, Integers, Mask
from engine.core.errors import InputError
from engine.data.labels import Labels
from engine.data.texts import label_texts
from engine.readers.tables.cells import TextTable
from engine.readers.vocabulary import IS_GENUINE, TRAILING_ZEROS, plain_name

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
)
_SAMPLE_ROWS = 200


@dataclass(frozen=True, eq=False)
class NamedScores:
    """The comparisons of a file that says whom they compare, where their scores are finite."""

    people: tuple[str, ...]
    references: Integers  # places in `people`
    probes: Integers
    scores: Doubles
    lines: Integers


@dataclass(frozen=True, eq=False)
class ScoreSet:
    """A system's genuine and impostor scores. One that is not finite is a failure to acquire."""

    layout: str  # completes "Read as …"
    genuine: Doubles
    impostor: Doubles
    notes: tuple[str, ...] = ()
    impostor_counts: Integers | None = None  # how often each occurred, if not once
    named: NamedScores | None = None

    @classmethod
    def labelled(cls, layout: str, scores: Doubles, mated: Mask) -> ScoreSet:
        return cls(layout, scores[mated], scores[~mated])

    @classmethod
    def of_people(
        cls, layout: str, scores: Doubles, people: tuple[str, ...], sides: Integers, lines: Integers
    ) -> ScoreSet:
        """Comparisons that are genuine where both sides show one person.

        `sides` has two rows: the place in `people` of each reference, and of each probe.
        """
        references, probes = sides
        finite = np.isfinite(scores)
        named = NamedScores(
            people, references[finite], probes[finite], scores[finite], lines[finite]
        )
        return replace(cls.labelled(layout, scores, references == probes), named=named)

    def failures(self) -> tuple[int, int]:
        """The failures to acquire among the genuine and among the impostor comparisons."""
        return int((~np.isfinite(self.genuine)).sum()), int((~np.isfinite(self.impostor)).sum())


def column_named(table: TextTable, name: str) -> int | None:
    """The place of the column whose `plain_name` is `name`."""
    names = [plain_name(title) for title in table.header or ()]
    return names.index(name) if name in names else None


def named_score_column(table: TextTable, chosen: str | None) -> int | None:
    """The column that the user chose, or else the one whose name says that it holds scores."""
    header = table.header or ()
    if chosen:
        if (column := column_named(table, plain_name(chosen))) is None:
            names = f"It has: {', '.join(header)}." if header else "It has no header."
            raise InputError(f"{table.name} has no column “{chosen}”. {names}", "score_column")
        return column
    exact = [place for place, name in enumerate(header) if plain_name(name) == "score"]
    found = exact or [
        place for place, name in enumerate(header) if plain_name(name).endswith(_SCORE_ENDINGS)
    ]
    if len(found) > 1:
        names = ", ".join(header[place] for place in found)
        raise InputError(
            f"{table.name} has several columns of scores: {names}. Name one as the score column "
            "(--score-column).",
            "score_column",
        )
    return found[0] if found else None


def holds_labels(table: TextTable, column: int) -> bool:
    """Whether nearly all cells say genuine or impostor; `mated_by_label` reports the others."""
    cells = table.column(column).gather_every(1 + len(table) // _SAMPLE_ROWS)
    known = _label_words(cells).is_in([*IS_GENUINE]).fill_null(False)
    return bool(known.sum() >= 0.9 * len(cells))


def mated_by_label(table: TextTable, column: int) -> Mask:
    """Which rows a column of labels calls genuine. An unclear label is an `InputError`."""
    words = _label_words(table.column(column))
    known = words.is_in([*IS_GENUINE]).fill_null(False)
    if not known.all():
        row = int((~known).arg_true()[0])
        raise InputError(
            f"{table.place(row)}: the label “{(table.column(column)[row] or '')[:40]}” says "
            "neither genuine (1) nor impostor (0 or -1). Correct it, or remove the row."
        )
    if (words == "0").any() and (words == "-1").any():
        raise InputError(
            f"{table.name} has both 0 and -1 among its labels, so their meaning is unclear. "
            "Write 1 for genuine comparisons and one of the two for impostors."
        )
    return words.replace_strict(IS_GENUINE).to_numpy()


def compared_people(table: TextTable, first: int, second: int) -> Labels:
    """Who each row's reference shows, and after those who each row's probe shows."""
    people = identities(pl.concat([table.column(first), table.column(second)]))
    if (unknown := np.flatnonzero(~people.known.reshape(2, -1).all(axis=0))).size:
        raise InputError(
            f"{table.place(int(unknown[0]))} lacks an identity, so the comparison is neither "
            "genuine nor impostor. Correct it, or remove the row."
        )
    return people


def identities(cells: pl.Series) -> Labels:
    """The people that cells name. Spellings of one, such as 7 and 7.0, get one label."""
    cells = cells.fill_null("")
    spellings = cells.unique()
    labels = Labels.from_texts(label_texts(spellings.to_numpy()))
    codes = cells.replace_strict(spellings, pl.Series(labels.codes)).to_numpy()
    return Labels(codes, labels.values)


def _label_words(cells: pl.Series) -> pl.Series:
    """Without case, and without the zeros that programs write after 1 and -1."""
    spellings = cells.drop_nulls().unique()
    words = spellings.str.to_lowercase().str.replace(TRAILING_ZEROS, "")
    return cells.replace(spellings, words)
