"""Who a comparison compares, also where a file names samples in place of people."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Doubles, Integers, Mask
from engine.core.frames import pl
from engine.core.wording import counted
from engine.data.labels import Labels
from engine.data.source import AUTO
from engine.data.texts import label_texts
from engine.readers.files import is_file_name
from engine.readers.scores.settings import BUT_LAST_WORD, FIRST_WORD, FOLDER, WHOLE
from engine.readers.tables.cells import TextTable

_PARTS = {
    FOLDER: r"([^/\\]+)[/\\]+[^/\\]+$",
    BUT_LAST_WORD: r"([^/\\]+)[-_ ][^-_ /\\]+$",
    FIRST_WORD: r"(?:^|[/\\])([^-_. /\\]+)[-_. ][^/\\]*$",
}
_MAX_NAMES = 100_000
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False)
class Compared:
    """Two columns of names, and the people that they stand for."""

    table: TextTable
    columns: tuple[int, int]
    people: tuple[str, ...]
    sides: Integers  # the places in `people` of the references, and of the probes; -1 if unknown

    @classmethod
    def read(cls, table: TextTable, columns: tuple[int, int], part: str = AUTO) -> Compared:
        """`part` is that of `ScoreSettings.person_from`."""
        people = identities(pl.concat(map(table.column, columns)), part)
        return cls(table, columns, people.values, people.codes.reshape(2, -1))

    @property
    def names(self) -> pl.Series:
        return pl.concat(map(self.table.column, self.columns))

    @property
    def known(self) -> Mask:
        return np.asarray((self.sides >= 0).all(axis=0))

    @property
    def mated(self) -> Mask:
        return np.asarray(self.known & (self.sides[0] == self.sides[1]))

    def joined_by(self, mated: Mask) -> Compared:
        """With the names that `mated` comparisons link as one person, who goes by the first."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        count = len(self.people)
        links = coo_array((np.ones(mated.sum()), tuple(self.sides[:, mated])), (count, count))
        group = connected_components(links, directed=False)[1]
        first = np.unique(group, return_index=True)[1]
        people = tuple(self.people[place] for place in first)
        return Compared(self.table, self.columns, people, group[self.sides])

    def are_samples(self, scores: Doubles) -> bool:
        """Whether equal names are one sample against itself, and not two of one person."""
        finite = np.isfinite(scores)
        own, others = scores[self.mated & finite], scores[~self.mated & finite]
        if not len(own) or not len(others):
            return False
        files = all(map(is_file_name, self.people[:100]))
        if files and person_advice(self.names):
            return True
        once = len(np.unique(self.sides[0][self.mated])) == self.mated.sum()
        constant = np.allclose(own, own[0], rtol=_ROUNDING, atol=0)
        perfect = np.allclose(own, np.round(own[0]), rtol=0, atol=_ROUNDING)
        extreme = own.max() >= others.max() or own.min() <= others.min()
        graded = len(np.unique(others[:_MAX_NAMES])) > 2  # decisions are constant too
        return bool(
            (files or (once and len(own) > 2)) and (constant or perfect) and extreme and graded
        )


def identities(cells: pl.Series, part: str = AUTO) -> Labels:
    """The people that cells name, whole or by a `part`. Spellings such as 7 and 7.0 are one."""
    cells = cells.fill_null("")
    spellings = cells.unique()
    names = spellings.str.extract(_PARTS[part]).fill_null("") if part in _PARTS else spellings
    labels = Labels.from_texts(label_texts(names.to_numpy()))
    codes = cells.replace_strict(spellings, pl.Series(labels.codes)).to_numpy()
    return Labels(codes, labels.values)


def grouping_parts(cells: pl.Series) -> dict[str, str]:
    """The parts of names that sort them into several groups, each with its value in the first."""
    names = cells.drop_nulls().unique(maintain_order=True).head(_MAX_NAMES)
    found: dict[str, str] = {}
    for part, pattern in _PARTS.items():
        people = names.str.extract(pattern)
        groups = not people.has_nulls() and 1 < people.n_unique() < len(names)
        if groups and people[0] not in found.values():
            found[part] = people[0]
    return found


def person_advice(cells: pl.Series, *, or_whole: bool = False) -> str:
    """How to get people from the names of samples; "" if no part of the names groups them."""
    parts = grouping_parts(cells)
    options = [
        f"“{part}” if it is “{person[:40]}” (--person-from {part})"
        for part, person in parts.items()
    ]
    if not options:
        return ""
    if or_whole:
        options.append(f"“{WHOLE}” if no other name shows that person (--person-from {WHOLE})")
    example = cells.drop_nulls()[0][-80:]
    return f"Say which part of “{example}” is the person: {', or '.join(options)}."


def self_comparisons_note(name: str, count: int) -> list[str]:
    left_out = counted(count, "comparison")
    return [f"Left out of {name}: {left_out} of a sample with itself."] if count else []
