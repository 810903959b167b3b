"""Counting genuine and impostor scores inside the tile loop."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Protocol

import numpy as np

from engine.arrays import Array, Integers
from engine.datasets.labels import UNKNOWN
from engine.pairwise.counting_kernels import count_bins, count_places
from engine.pairwise.counting_keys import BINS, IGNORED, PLACES, first_keys, to_keys
from engine.pairwise.scorers import Scorer
from engine.pairwise.tiles import Tile, sweep
from engine.progress import Progress


@dataclass(frozen=True, eq=False)
class Block:
    """Every reference against every probe or, without `probe_codes`, each pair i < j.

    Codes number the people. A row whose code is `UNKNOWN` joins no pair.
    """

    scorer: Scorer
    reference_codes: Integers
    probe_codes: Integers | None = None

    @property
    def upper(self) -> bool:
        return self.probe_codes is None

    @property
    def column_codes(self) -> Integers:
        return self.reference_codes if self.probe_codes is None else self.probe_codes

    @property
    def size(self) -> int:
        return len(self.reference_codes) * len(self.column_codes) // (2 if self.upper else 1)


@dataclass(frozen=True, eq=False)
class KeyTile:
    """A tile as the kernels take it. `corner` is its block's number, first row and first column."""

    keys: Array
    row_codes: Array
    column_codes: Array
    corner: tuple[int, int, int]


class Tally(Protocol):
    def add(self, tile: KeyTile) -> None:
        """Runs on the pool, several at once, and leaves the tile as it is."""


def count(blocks: Sequence[Block], tallies: Sequence[Tally], progress: Progress) -> None:
    """Show every tile of every block to each tally."""

    def visit(number: int, tile: Tile) -> None:
        keyed = _key_tile(blocks[number], number, tile)
        for tally in tallies:
            tally.add(keyed)

    for number, share in enumerate(progress.split(*(block.size for block in blocks))):
        for _ in sweep(blocks[number].scorer, partial(visit, number), share, blocks[number].upper):
            pass


def _key_tile(block: Block, number: int, tile: Tile) -> KeyTile:
    row_codes = block.reference_codes[tile.rows].astype(np.int32)
    column_codes = block.column_codes[tile.columns].astype(np.int32)
    keys = to_keys(tile.scores, block.scorer.steps)
    keys[row_codes == UNKNOWN] = IGNORED
    keys[:, column_codes == UNKNOWN] = IGNORED
    if tile.diagonal:
        np.copyto(keys, IGNORED, where=np.tri(len(keys), dtype=bool))
    return KeyTile(keys, row_codes, column_codes, (number, tile.rows.start, tile.columns.start))


@dataclass(frozen=True, eq=False)
class KeyCounts:
    """Rising keys, each with the pairs from it up to the next."""

    keys: Integers
    impostor: Integers
    genuine: Integers


class ThreadCounts:
    """An array of counts for each thread, so that none waits for another."""

    def __init__(self, *shape: int) -> None:
        self._zeros: Callable[[], Array] = partial(np.zeros, shape, np.int64)
        self._arrays: defaultdict[int, Array] = defaultdict(self._zeros)

    def mine(self) -> Array:
        return self._arrays[threading.get_ident()]

    def take_total(self) -> Array:
        arrays = [*self._arrays.values()] or [self._zeros()]
        self._arrays.clear()
        return reduce(lambda total, more: np.add(total, more, out=total), arrays)


class BinTally:
    """How many pairs fall in each bin."""

    def __init__(self) -> None:
        self._counts = ThreadCounts(2 * BINS)

    def add(self, tile: KeyTile) -> None:
        count_bins(tile.keys, tile.row_codes, tile.column_codes, self._counts.mine())

    def result(self) -> KeyCounts:
        counts = self._counts.take_total().reshape(2, BINS)
        counts[:, 0] = 0
        bins = np.flatnonzero(counts.any(axis=0))
        return KeyCounts(first_keys(bins), *counts[:, bins])


class PlaceTally:
    """Resolves the `chosen` entries of a `BinTally`'s result, at most 255, into single scores."""

    def __init__(self, binned: KeyCounts, chosen: Integers) -> None:
        self._binned, self._chosen = binned, chosen
        self._slots = np.zeros(BINS, np.uint8)
        self._slots[binned.keys[chosen] // PLACES + BINS // 2] = np.arange(len(chosen)) + 1
        self._counts = ThreadCounts(2, len(chosen), PLACES)

    def add(self, tile: KeyTile) -> None:
        count_places(tile.keys, tile.row_codes, tile.column_codes, self._slots, self._counts.mine())

    def result(self) -> KeyCounts:
        counts, binned = self._counts.take_total(), self._binned
        slots, places = np.nonzero(counts.any(axis=0))
        resolved = np.vstack([binned.keys[self._chosen][slots] + places, counts[:, slots, places]])
        others = np.delete([binned.keys, binned.impostor, binned.genuine], self._chosen, axis=1)
        merged = np.hstack([resolved, others])
        return KeyCounts(*merged[:, np.argsort(merged[0])])
