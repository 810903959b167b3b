"""Choosing as many faces or identities as possible of which no two match.

Finding the most is NP-hard. Those with the fewest matches are taken first, a block at a time so
that the matching pairs of a large set are never held, and faces are then swapped to make room.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from engine.core.arrays import Array, Bytes, Doubles, Integers, Mask
from engine.core.jit import kernel
from engine.core.progress import Progress
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import highest_cosines
from engine.pairwise.matches import match_counts, match_graph
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.subspace import spread_rows
from engine.pairwise.tiles import Tile, sweep

_BLOCK = 16_384  # faces, whose graph takes 32 MB
_SAMPLE = 8_192
_TELLING_COUNT = 50  # matches in the sample, which rank faces about as well as all would
_MIN_PASSES, _MAX_PASSES, _VISITS = 60, 1_000, 4_000_000


class Selection:
    """Keeps people whose faces match no other kept person's, equally many from each group.

    Args:
        unit: The faces.
        person: Each face's person, numbered from 0. A face may be a person of its own.
        needed: For each person, how many faces must be kept for the person to be.
        group: Each person's group, numbered from 0. With a single one, nothing is balanced.
        threshold: The cosine from which two faces match.
        random: Breaks ties and drives the swaps.
    """

    def __init__(
        self,
        unit: UnitRows,
        person: Integers,
        needed: Integers,
        group: Integers,
        threshold: float,
        random: np.random.Generator,
    ) -> None:
        self._unit, self._person, self._needed, self._group = unit, person, needed, group
        self._threshold, self._random = threshold, random
        self._kept = np.zeros(len(unit), np.bool_)
        self._open = np.ones(len(unit), np.bool_)  # undecided, and matching no kept face
        self._sizes = np.zeros(group.max(initial=0) + 1, np.int64)  # people kept, before trimming
        self.exhausted: list[int] = []  # the groups that ended the choice, having no more to give

    def run(self, progress: Progress) -> Mask:
        """Which faces are kept."""
        if not len(self._unit):
            return self._kept
        counting, choosing = progress.split(1, 1)
        crowding = self._crowding(counting.named("Counting look-alikes"))
        order = np.lexsort((self._random.random(len(crowding)), crowding))
        everyone = len(self._unit)
        while len(waiting := self._waiting(order)):
            left = int(self._open.sum())
            share = choosing.split(everyone - left, min(left, _BLOCK), max(0, left - _BLOCK))[1]
            self._settle_block(waiting, share.named("Choosing faces"))
        kept = order[np.isin(order, self._person[self._kept])]
        surplus = kept[_ranks(self._group[kept]) >= self._sizes.min()]
        return self._kept & ~np.isin(self._person, surplus)

    def _crowding(self, progress: Progress) -> Doubles:
        """For each person, the mean number of other people's faces that one of theirs matches."""
        unit, person, sizes = self._unit, self._person, np.bincount(self._person)
        sampling, counting = progress.split(2 * _SAMPLE, len(unit))
        counts = None
        if len(unit) > 4 * _SAMPLE:
            sample = self._random.choice(len(unit), _SAMPLE, replace=False)
            foretaste = self._matches_in(sample, spread_rows(len(unit), 512), sampling.quiet())
            if np.median(foretaste) > _TELLING_COUNT / 2:
                counts = self._matches_in(sample, np.arange(len(unit)), sampling)
        if counts is None or np.median(counts) < _TELLING_COUNT:
            people = person if len(sizes) < len(unit) else None
            (counts,) = match_counts(unit, (self._threshold,), people, counting)
        return np.asarray(np.bincount(person, counts) / sizes)

    def _matches_in(self, sample: Integers, rows: Integers, progress: Progress) -> Integers:
        """For each of `rows`, how many faces of other people it matches in the sample."""

        def count(tile: Tile) -> tuple[slice, Array]:
            strangers = self._person[rows[tile.rows], None] != self._person[sample[tile.columns]]
            return tile.rows, ((tile.scores >= self._threshold) & strangers).sum(axis=1)

        counts = np.zeros(len(rows), np.int64)
        scorer = CosineScorer(self._unit.subset(rows), self._unit.subset(sample))
        for part, found in sweep(scorer, count, progress):
            counts[part] += found
        return counts

    def _waiting(self, order: Integers) -> Integers:
        """The people who can still be kept, groups taking turns; none once a smallest has none."""
        able = np.bincount(self._person[self._open], minlength=len(order)) >= self._needed
        self._open &= able[self._person]
        waiting = order[able[order]]
        groups = self._group[waiting]
        smallest = np.flatnonzero(self._sizes == self._sizes.min())
        self.exhausted = np.setdiff1d(smallest, groups).tolist()
        if self.exhausted:
            return waiting[:0]
        return waiting[np.argsort(_ranks(groups) + self._sizes[groups], kind="stable")]

    def _settle_block(self, waiting: Integers, progress: Progress) -> None:
        """Choose among the first of the `waiting` people, and close all faces that match those."""
        sizes = np.bincount(self._person[self._open])[waiting]
        people = waiting[: max(1, int(np.searchsorted(np.cumsum(sizes), _BLOCK, "right")))]
        rows = np.flatnonzero(self._open & np.isin(self._person, people))
        linking, swapping, closing = progress.split(1, 1, 2 * len(waiting) / len(people))
        if len(people) == 1:  # who may have more faces than a graph can hold
            self._sizes[self._group[people]] += 1
        else:
            rows = rows[np.argsort(self._person[rows], kind="stable")]
            graph = match_graph(self._unit.subset(rows), self._threshold, linking)
            chosen = self._walk(graph, self._person[rows], people)
            if len(rows) == len(people):
                self._swap(graph, chosen, self._group[self._person[rows]], swapping)
            rows = rows[chosen]
        self._kept[rows] = True
        self._open &= ~np.isin(self._person, self._person[rows])
        rest = np.flatnonzero(self._open)
        if len(rest):
            _, matches = highest_cosines(
                self._unit.subset(rest), self._unit.subset(rows), closing, floor=self._threshold
            )
            self._open[rest[matches >= 0]] = False

    def _walk(self, graph: Bytes, person: Integers, people: Integers) -> Mask:
        """Take `people` in turn, always from a smallest group, until that group has no more."""
        starts, stops = np.searchsorted(person, people), np.searchsorted(person, people, "right")
        groups = self._group[people]
        queues = [iter(np.flatnonzero(groups == one).tolist()) for one in range(len(self._sizes))]
        chosen, matched = np.zeros(len(person), np.bool_), np.zeros(graph.shape[1], np.uint8)
        # Of the smallest groups, one that is in this block goes first.
        absent = ~np.isin(np.arange(len(self._sizes)), groups)
        while (turn := next(queues[np.argmin(2 * self._sizes + absent)], None)) is not None:
            rows = np.arange(starts[turn], stops[turn])
            free = rows[matched[rows >> 3] >> (rows & 7) & 1 == 0]
            if len(free) >= self._needed[people[turn]]:
                chosen[free] = True
                matched |= np.bitwise_or.reduce(graph[free])
                self._sizes[groups[turn]] += 1
        return chosen

    def _swap(self, graph: Bytes, chosen: Mask, group: Integers, progress: Progress) -> None:
        """Exchange chosen faces at random for others, and add each face that this sets free."""
        blockers, culprits = np.zeros((2, len(chosen)), np.int64)
        words = np.pad(graph, [(0, 0), (0, -graph.shape[1] % 8)]).view(np.int64)
        for row in np.flatnonzero(chosen).tolist():
            _tally(words, row, 1, blockers, culprits)
        passes = min(_MAX_PASSES, max(_MIN_PASSES, _VISITS // len(chosen)))
        for done in range(passes):
            progress.report(done / passes)
            order = self._random.permutation(len(chosen))
            _visit(words, order, group, self._sizes, chosen, blockers, culprits)


def _ranks(groups: Integers) -> Integers:
    """For each entry, how many before it are of its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


@kernel
def _visit(
    graph: Integers,
    order: Integers,
    group: Integers,
    sizes: Integers,
    chosen: Mask,
    blockers: Integers,
    culprits: Integers,
) -> None:
    """Choose each face that matches one chosen face at most, if no smallest group shrinks."""
    for row in order:
        if chosen[row] or blockers[row] > 1:
            continue
        if blockers[row]:
            leaving = culprits[row]
            if group[leaving] != group[row] and sizes[group[leaving]] <= sizes[group[row]]:
                continue
            chosen[leaving] = False
            sizes[group[leaving]] -= 1
            _tally(graph, leaving, -1, blockers, culprits)
        elif sizes[group[row]] > sizes.min():
            continue
        chosen[row] = True
        sizes[group[row]] += 1
        _tally(graph, row, 1, blockers, culprits)


@kernel
def _tally(graph: Integers, row: int, step: int, blockers: Integers, culprits: Integers) -> None:
    """Count `row` for or against its matches. A sum of rows names the row, if there is only one."""
    for word in range(graph.shape[1]):
        bits = graph[row, word]
        while bits:
            match = 64 * word + trailing_zeros(bits)
            blockers[match] += step
            culprits[match] += step * row
            bits &= bits - 1
