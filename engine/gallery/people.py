"""The enrolled people, held as columns so that all of them can be scored at once."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Integers
from engine.pairwise.packing import PackedTemplates, empty


@dataclass(frozen=True, eq=False)
class People:
    """Never changed: each edit gives new `People`, in which as few as possible have moved."""

    names: tuple[str, ...]
    negatives: PackedTemplates
    rows: Integers  # how many rows each template is the mean of
    enrolled: Integers  # seconds since 1970

    @classmethod
    def nobody(cls, length: int, bins: int) -> People:
        return cls((), empty(0, length, bins), np.zeros(0, np.int64), np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def alphabetical(self) -> list[int]:
        return sorted(range(len(self)), key=[name.casefold() for name in self.names].__getitem__)

    def subset(self, places: Integers) -> People:
        names = tuple(self.names[place] for place in places.tolist())
        return People(
            names, self.negatives.subset(places), self.rows[places], self.enrolled[places]
        )

    def including(self, others: People) -> People:
        """Each of `others` takes the place of their namesake, or else joins at the end."""
        places = np.array([self.places.get(name, -1) for name in others.names], np.int64)
        joining = np.flatnonzero(places < 0)
        places[joining] = len(self) + np.arange(len(joining))

        def merged(ours: Integers, theirs: Integers) -> Integers:
            column = np.concatenate([ours, theirs[joining]])
            column[places] = theirs
            return column

        words = merged(self.negatives.words, others.negatives.words).view(np.uint64)
        return People(
            self.names + tuple(others.names[place] for place in joining.tolist()),
            PackedTemplates(words, self.negatives.length, self.negatives.bins),
            merged(self.rows, others.rows),
            merged(self.enrolled, others.enrolled),
        )

    def without(self, names: Collection[str]) -> People:
        """The last people move into the gaps, and everyone else stays in place."""
        staying = np.ones(len(self), bool)
        staying[[self.places[name] for name in names]] = False
        count = np.count_nonzero(staying)
        order = np.arange(count)
        order[~staying[:count]] = count + np.flatnonzero(staying[count:])
        return self.subset(order)

    def changed_places(self, before: People) -> Integers:
        """The places that hold something else than in `before`, or are new."""
        if self is before:
            return np.zeros(0, np.int64)
        both = min(len(self), len(before))
        changed = np.ones(len(self), bool)
        changed[:both] = [new != old for new, old in zip(self.names, before.names, strict=False)]
        changed[:both] |= (self.negatives.words[:both] != before.negatives.words[:both]).any(axis=1)
        changed[:both] |= self.rows[:both] != before.rows[:both]
        changed[:both] |= self.enrolled[:both] != before.enrolled[:both]
        return np.flatnonzero(changed)
