"""Counting genuine and impostor scores inside the tile loop, in all and by row.

Thresholds lie among the highest impostor scores. A tile's tail is those, and its genuine scores.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Protocol, TypeVar

import numpy as np

from engine.core.arrays import Array, Integers
from engine.core.progress import Progress
from engine.data.labels import UNKNOWN
from engine.pairwise.counting_kernels import (
    BINS,
    HIGHEST,
    IGNORED,
    PLACES,
    bins_of,
    count_accepted,
    count_bins,
    count_group_cells,
    count_places,
    find_worst,
    first_keys,
    ignore_lower_triangle,
    scatter,
    to_keys,
)
from engine.pairwise.scorers import Scorer
from engine.pairwise.tiles import Area, cover

_MAX_KEPT = 16_000_000  # at 8 bytes each
_SAMPLE_STRIDE = 251
_BELOW_ALL = IGNORED + PLACES
NOTHING = 2 * BINS
"""A floor that not even a genuine pair reaches."""
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class _Tail:
    floor: int  # the bin from which on impostor pairs were kept
    places: Array
    keys: Array


class Tails:
    """Keeps about the highest `share` of each tile, until the room for them is used up."""

    def __init__(self, share: float) -> None:
        self._share, self._room = share, _MAX_KEPT if share else 0
        self._tails: dict[tuple[int, int], _Tail] = {}
        self.needed = 0
        """The lowest bin in which the second sweep must see each impostor pair as it is."""
        self.alone = False
        """Whether that sweep reads nothing but the tails, so that the rest may be anything."""

    def floor(self, keys: Array) -> int:
        sample = keys.reshape(-1)[::_SAMPLE_STRIDE]
        sample = np.sort(sample[sample != IGNORED])
        if self._room <= 0 or not len(sample):
            return NOTHING
        return int(bins_of(sample[-1 - int(min(self._share, 1) * (len(sample) - 1))]))

    def keep(self, corner: tuple[int, int], floor: int, places: Array, keys: Array) -> None:
        if floor != NOTHING:
            self._room -= len(places)
            self._tails[corner] = _Tail(floor, places.copy(), keys.copy())

    def recall(self, corner: tuple[int, int], shape: tuple[int, int]) -> tuple[Array, Array] | None:
        """The tile, with a key below all others outside its tail, and the tail's flat places.

        None if too little was kept.
        """
        tail = self._tails.pop(corner, None)
        if tail is None or tail.floor > self.needed:
            return None
        keys = np.empty(shape, np.int32) if self.alone else np.full(shape, _BELOW_ALL, np.int32)
        scatter(tail.keys, tail.places, keys.reshape(-1))
        return keys, tail.places


@dataclass(frozen=True, eq=False)
class Block:
    """Every reference against every probe or, without `probes`, each pair i < j.

    `references` and `probes` give the number by which each of the scorer's rows is known.
    """

    scorer: Scorer
    references: Integers
    probes: Integers | None = None

    @property
    def upper(self) -> bool:
        return self.probes is None

    @property
    def columns(self) -> Integers:
        return self.references if self.probes is None else self.probes

    @property
    def size(self) -> int:
        count = len(self.references)
        return count * (count - 1) // 2 if self.upper else count * len(self.columns)


@dataclass(frozen=True, eq=False)
class KeyTile:
    """A tile as the kernels take it, with the number and the code of each row and column."""

    keys: Array
    rows: Integers
    columns: Integers
    row_codes: Array
    column_codes: Array
    tail: Array | None  # the flat places of its tail, if it was recalled


class Tally(Protocol):
    """Counts that are gathered tile by tile."""

    def add(self, tile: KeyTile) -> None:
        """Count a tile and leave it as it is. Runs on the pool, several at once."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Blocks of one kind of scorer. `codes` say who each row shows; `UNKNOWN` joins no pair."""

    blocks: Sequence[Block]
    codes: Integers

    @property
    def steps(self) -> int | None:
        return self.blocks[0].scorer.steps

    def count(
        self, tallies: Sequence[Tally], progress: Progress, tails: Tails | None = None
    ) -> None:
        """Show every tile to each tally. Where `tails` has enough of one, it stands in for it."""

        def visit(tile: KeyTile) -> None:
            for tally in tallies:
                tally.add(tile)

        for _ in self.sweep(visit, progress, tails):
            pass

    def sweep(
        self, visit: Callable[[KeyTile], Value], progress: Progress, tails: Tails | None = None
    ) -> Iterator[Value]:
        """Yield `visit(tile)` for every tile, in a fixed order."""

        def keyed(block: Block, area: Area) -> Value:
            return visit(self._key_tile(block, area, tails or Tails(0)))

        shares = progress.split(*(block.size for block in self.blocks))
        for block, share in zip(self.blocks, shares, strict=True):
            if block.size:
                yield from cover(block.scorer, partial(keyed, block), share, block.upper)

    def _key_tile(self, block: Block, area: Area, tails: Tails) -> KeyTile:
        rows, columns = block.references[area.rows], block.columns[area.columns]
        keys, tail = tails.recall((rows[0], columns[0]), area.shape) or (None, None)
        if keys is None:
            keys = to_keys(block.scorer.tile(area.rows, area.columns), block.scorer.steps)
        row_codes, column_codes = (self.codes[side].astype(np.int32) for side in (rows, columns))
        keys[row_codes == UNKNOWN] = IGNORED
        keys[:, column_codes == UNKNOWN] = IGNORED
        if area.diagonal:
            ignore_lower_triangle(keys)
        return KeyTile(keys, rows, columns, row_codes, column_codes, tail)


@dataclass(frozen=True, eq=False)
class KeyCounts:
    """Rising keys, each with the pairs from it up to the next."""

    keys: Integers
    impostor: Integers
    genuine: Integers


class ThreadCounts:
    """An array of counts for each thread, so that none waits for another."""

    def __init__(self, *shape: int, kind: type = np.int64) -> None:
        self._zeros: Callable[[], Array] = partial(np.zeros, shape, kind)
        self._arrays: defaultdict[int, Array] = defaultdict(self._zeros)

    def mine(self) -> Array:
        return self._arrays[threading.get_ident()]

    def take_total(self) -> Array:
        arrays = [*self._arrays.values()] or [self._zeros()]
        self._arrays.clear()
        return reduce(lambda total, more: np.add(total, more, out=total), arrays)


class BinTally:
    """How many pairs fall in each bin. On the way, it fills `tails`."""

    def __init__(self, tails: Tails, pairs: int) -> None:
        kind = np.int32 if pairs < 1 << 31 else np.int64  # half the room in the cache
        self._counts, self._tails = ThreadCounts(2 * BINS, kind=kind), tails

    def add(self, tile: KeyTile) -> None:
        floor, codes = self._tails.floor(tile.keys), (tile.row_codes, tile.column_codes)
        places, keys = np.empty(tile.keys.size, np.uint32), np.empty(tile.keys.size, np.int32)
        listed = count_bins(tile.keys, *codes, self._counts.mine(), floor, places, keys)
        self._tails.keep((tile.rows[0], tile.columns[0]), floor, places[:listed], keys[:listed])

    def result(self) -> KeyCounts:
        counts = self._counts.take_total().reshape(2, BINS)
        counts[:, 0] = 0
        bins = np.flatnonzero(counts.any(axis=0))
        return KeyCounts(first_keys(bins), *counts[:, bins].astype(np.int64))


class PlaceTally:
    """Resolves the `chosen` entries of a `BinTally`'s result, at most 255, into single scores."""

    def __init__(self, binned: KeyCounts, chosen: Integers) -> None:
        self._binned, self._chosen = binned, chosen
        self._least = int(binned.keys[chosen].min())
        self._slots = np.zeros(BINS, np.uint8)
        self._slots[bins_of(binned.keys[chosen])] = np.arange(len(chosen)) + 1
        self._counts = ThreadCounts(2, len(chosen), PLACES)

    def add(self, tile: KeyTile) -> None:
        keys, codes = tile.keys.reshape(-1), (tile.row_codes, tile.column_codes)
        places = tile.tail
        if places is None:
            # Thresholds lie high, so few keys get this far, and finding them uses vectors.
            places = np.flatnonzero(keys >= self._least).astype(np.uint32)
        count_places(keys, places, *codes, self._slots, self._counts.mine())

    def result(self) -> KeyCounts:
        counts, binned = self._counts.take_total(), self._binned
        slots, places = np.nonzero(counts.any(axis=0))
        resolved = np.vstack([binned.keys[self._chosen][slots] + places, counts[:, slots, places]])
        others = np.delete([binned.keys, binned.impostor, binned.genuine], self._chosen, axis=1)
        merged = np.hstack([resolved, others])
        return KeyCounts(*merged[:, np.argsort(merged[0], kind="stable")])


class AcceptedTally:
    """Each row's pairs, and how many of them reach each cut. With `groups`, pairs inside one."""

    def __init__(self, row_count: int, cuts: Integers, groups: Integers | None = None) -> None:
        self._cuts, self._groups = np.array([IGNORED + 1, *cuts], np.int32), groups
        self._counts = np.zeros((row_count, len(self._cuts), 2), np.int64)
        self._lock = threading.Lock()

    def add(self, tile: KeyTile) -> None:
        if self._groups is not None:
            inside = self._groups[tile.rows, None] == self._groups[tile.columns]
            tile = replace(tile, keys=np.where(inside, tile.keys, IGNORED))
        packed = [np.zeros((len(self._cuts), side), np.int32) for side in tile.keys.shape]
        count_accepted(tile.keys, tile.row_codes, tile.column_codes, self._cuts, *packed)
        with self._lock:
            for rows, counts in zip((tile.rows, tile.columns), packed, strict=True):
                self._counts[rows] += counts[:, :, None].view(np.uint16).swapaxes(0, 1)

    def result(self) -> Integers:
        """Indexed by impostor or genuine, by cut, and by row. Cut 0 is reached by every pair."""
        return self._counts.T


class WorstTally:
    """The `count` highest impostor pairs, and as many lowest genuine ones."""

    def __init__(self, count: int) -> None:
        self._count = count
        # For each side, columns of (badness, row, column), the worst first.
        self._found = [np.empty((3, 0), np.int64)] * 2
        self._lock = threading.Lock()

    def add(self, tile: KeyTile) -> None:
        extremes = np.empty((2, len(tile.keys)), np.int32)
        find_worst(tile.keys, tile.row_codes, tile.column_codes, extremes)
        for side, sign in enumerate((1, -1)):
            found = self._found[side]
            floor = found[0, -1] if found.shape[1] == self._count else 1 - HIGHEST
            badness = sign * extremes[side]
            rows = np.flatnonzero(badness >= floor)
            if len(rows):
                rows = rows[np.argsort(-badness[rows], kind="stable")[: self._count]]
                if len(rows) == self._count:
                    floor = badness[rows[-1]]
                self._offer(side, self._candidates(tile, rows, sign, floor))

    def result(self) -> tuple[Integers, Integers]:
        """For impostor and for genuine pairs: keys, rows and columns, the worst first."""
        return self._found[0], np.vstack([-self._found[1][:1], self._found[1][1:]])

    @staticmethod
    def _candidates(tile: KeyTile, rows: Integers, sign: int, floor: int) -> Array:
        badness = sign * tile.keys[rows]  # IGNORED is its own negative
        wanted = (tile.row_codes[rows, None] == tile.column_codes) == (sign < 0)
        places, columns = np.nonzero(wanted & (badness >= floor))
        return np.array([badness[places, columns], tile.rows[rows[places]], tile.columns[columns]])

    def _offer(self, side: int, candidates: Array) -> None:
        with self._lock:
            both = np.hstack([self._found[side], candidates])
            self._found[side] = both[:, np.lexsort((both[2], both[1], -both[0]))[: self._count]]


class GroupTally:
    """For each group, and for pairs across groups, how many pairs stay below each rising cut."""

    def __init__(self, groups: Integers, group_count: int, cuts: Integers) -> None:
        self._groups = groups.astype(np.int32)
        first_bins = bins_of(cuts + PLACES - 1)
        reached = np.bincount(first_bins, minlength=BINS).cumsum(dtype=np.uint16)
        self._cells = np.array([*cuts, HIGHEST], np.int32), reached
        self._counts = ThreadCounts(2, group_count + 1, len(cuts) + 1)

    def add(self, tile: KeyTile) -> None:
        codes = tile.row_codes, tile.column_codes
        groups = self._groups[tile.rows], self._groups[tile.columns]
        count_group_cells(tile.keys, codes, groups, self._cells, self._counts.mine())

    def result(self) -> Integers:
        """Indexed by impostor or genuine, by group, and by cut. All pairs must reach the first."""
        counts = self._counts.take_total()[:, :, :-1]
        counts[:, :, 0] = 0
        below: Integers = counts.cumsum(axis=2)
        return below
