"""Tallies that follow pairs back to their rows: for intervals, worst pairs and groups."""

import threading
from dataclasses import replace

import numpy as np

from engine.arrays import Array, Integers
from engine.pairwise.counting import KeyTile, ThreadCounts
from engine.pairwise.counting_kernels import HIGHEST, count_accepted, count_group_cells, find_worst
from engine.pairwise.counting_keys import BINS, IGNORED, PLACES, bins_of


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
