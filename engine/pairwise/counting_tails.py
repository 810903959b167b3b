"""What a first sweep keeps of each tile, so that the second seldom has to score it again.

Thresholds lie among the highest impostor scores. A tile's tail is those, and its genuine scores.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array, Integers
from engine.pairwise.counting_kernels import scatter
from engine.pairwise.counting_keys import BINS, IGNORED, PLACES, bins_of

_MOST_KEPT = 16_000_000  # at 8 bytes each
_SAMPLE_STRIDE = 251
_BELOW_ALL = IGNORED + PLACES
NOTHING = 2 * BINS
"""A floor that not even a genuine pair reaches."""


@dataclass(frozen=True, eq=False)
class _Tail:
    floor: int  # the bin from which on impostor pairs were kept
    places: Array
    keys: Array


class Tails:
    """Keeps about the highest `share` of each tile, until the room for them is used up."""

    def __init__(self, share: float) -> None:
        self._share, self._room = share, _MOST_KEPT if share else 0
        self._tails: dict[tuple[int, int], _Tail] = {}
        self.needed = 0
        """The lowest bin in which the second sweep must see each impostor pair as it is."""

    def floor(self, keys: Array) -> int:
        sample = keys.reshape(-1)[::_SAMPLE_STRIDE]
        sample = np.sort(sample[sample != IGNORED])
        if self._room <= 0 or not len(sample):
            return NOTHING
        return int(bins_of(sample[-1 - int(min(self._share, 1) * (len(sample) - 1))]))

    def keep(self, corner: tuple[int, int], floor: int, keys: Array, places: Integers) -> None:
        if floor != NOTHING:
            self._room -= len(places)
            self._tails[corner] = _Tail(floor, places.copy(), keys.take(places))

    def recall(self, corner: tuple[int, int], shape: tuple[int, int]) -> Array | None:
        """The tile, with a key below all others outside its tail; None if too little was kept."""
        tail = self._tails.pop(corner, None)
        if tail is None or tail.floor > self.needed:
            return None
        keys = np.full(shape, _BELOW_ALL, np.int32)
        scatter(tail.keys, tail.places, keys.reshape(-1))
        return keys
