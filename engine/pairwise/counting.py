"""Counting genuine and impostor scores inside the tile loop."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import Protocol, TypeVar

import numpy as np

from engine.arrays import Array, Integers, Mask
from engine.datasets.labels import UNKNOWN
from engine.pairwise.counting_kernels import count_bins, count_places
from engine.pairwise.counting_keys import BINS, IGNORED, PLACES, bins_of, first_keys, to_keys
from engine.pairwise.counting_tails import Tails
from engine.pairwise.scorers import Scorer
from engine.pairwise.tiles import Tile, sweep
from engine.progress import Progress

Value = TypeVar("Value")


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


class Tally(Protocol):
    def add(self, tile: KeyTile) -> None:
        """Runs on the pool, several at once, and leaves the tile as it is."""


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

        def keyed(block: Block, tile: Tile) -> Value:
            return visit(self._key_tile(block, tile))

        shares = progress.split(*(block.size for block in self.blocks))
        for block, share in zip(self.blocks, shares, strict=True):
            if block.size:
                scorer = _KeyScorer(block, tails or Tails(0))
                yield from sweep(scorer, partial(keyed, block), share, block.upper)

    def _key_tile(self, block: Block, tile: Tile) -> KeyTile:
        keys, rows, columns = tile.scores, block.references[tile.rows], block.columns[tile.columns]
        row_codes, column_codes = (self.codes[side].astype(np.int32) for side in (rows, columns))
        keys[row_codes == UNKNOWN] = IGNORED
        keys[:, column_codes == UNKNOWN] = IGNORED
        if tile.diagonal:
            np.copyto(keys, IGNORED, where=_on_or_below_diagonal(len(keys)))
        return KeyTile(keys, rows, columns, row_codes, column_codes)


@lru_cache(2)
def _on_or_below_diagonal(side: int) -> Mask:
    return np.tri(side, dtype=np.bool_)


class _KeyScorer:
    """A block's scorer, with keys for values."""

    steps = None
    bounds = None

    def __init__(self, block: Block, tails: Tails) -> None:
        self._block, self._scorer, self._tails = block, block.scorer, tails
        self.shape, self.tile_shape = block.scorer.shape, block.scorer.tile_shape

    def tile(self, references: slice, probes: slice) -> Array:
        rows, columns = self._block.references[references], self._block.columns[probes]
        keys = self._tails.recall((rows[0], columns[0]), (len(rows), len(columns)))
        if keys is None:
            return to_keys(self._scorer.tile(references, probes), self._scorer.steps)
        return keys

    def pairs(self, references: Integers, probes: Integers) -> Array:
        return to_keys(self._scorer.pairs(references, probes), self._scorer.steps)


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
    """How many pairs fall in each bin. On the way, it fills `tails`."""

    def __init__(self, tails: Tails) -> None:
        self._counts, self._tails = ThreadCounts(2 * BINS), tails

    def add(self, tile: KeyTile) -> None:
        floor, places = self._tails.floor(tile.keys), np.empty(tile.keys.size, np.uint32)
        codes = tile.row_codes, tile.column_codes
        listed = count_bins(tile.keys, *codes, self._counts.mine(), floor, places)
        self._tails.keep((tile.rows[0], tile.columns[0]), floor, tile.keys, places[:listed])

    def result(self) -> KeyCounts:
        counts = self._counts.take_total().reshape(2, BINS)
        counts[:, 0] = 0
        bins = np.flatnonzero(counts.any(axis=0))
        return KeyCounts(first_keys(bins), *counts[:, bins])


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
        # Thresholds lie high, so few keys get this far, and finding them uses vectors.
        places = np.flatnonzero(keys >= self._least)
        count_places(keys, places, *codes, self._slots, self._counts.mine())

    def result(self) -> KeyCounts:
        counts, binned = self._counts.take_total(), self._binned
        slots, places = np.nonzero(counts.any(axis=0))
        resolved = np.vstack([binned.keys[self._chosen][slots] + places, counts[:, slots, places]])
        others = np.delete([binned.keys, binned.impostor, binned.genuine], self._chosen, axis=1)
        merged = np.hstack([resolved, others])
        return KeyCounts(*merged[:, np.argsort(merged[0], kind="stable")])
