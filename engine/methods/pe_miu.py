"""PE-MIU: cut the embedding into blocks, and shuffle them anew for every template.

SciPy solves the same problem, but a call from Python costs more than a small problem does.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.core.errors import InputError
from engine.core.jit import kernel
from engine.pairwise.scorers import square_tile

_MAX_BLOCKS = 64


@kernel
def assign(costs: Doubles, row_of: Array) -> None:
    """Write each column's row into `row_of`. The Hungarian method, by shortest paths."""
    size = len(costs)
    prices, distance = np.zeros(size), np.empty(size)
    previous, settled = np.empty(size, np.int64), np.empty(size, np.bool_)
    row_of[:] = -1
    for newcomer in range(size):
        distance[:], settled[:] = np.inf, False
        row, column, start = newcomer, -1, 0.0
        while row >= 0:
            via, nearest = column, np.inf
            for other in range(size):
                if settled[other]:
                    continue
                length = start + costs[row, other] - prices[other]
                if length < distance[other]:
                    distance[other], previous[other] = length, via
                if distance[other] < nearest:
                    column, nearest = other, distance[other]
            settled[column], row = True, row_of[column]
            start = nearest - costs[row, column] + prices[column]
        for other in range(size):
            prices[other] += min(0.0, distance[other] - nearest)
        while previous[column] >= 0:
            row_of[column] = row_of[previous[column]]
            column = previous[column]
        row_of[column] = newcomer


@dataclass(frozen=True)
class BlockShuffle:
    """Zeros fill the last block if the features do not."""

    count: int
    size: int

    @classmethod
    def for_dimension(cls, dimension: int, size: int) -> BlockShuffle:
        count = -(-dimension // size)
        if not 2 <= count <= _MAX_BLOCKS:
            raise InputError(
                f"PE-MIU takes 2 to {_MAX_BLOCKS} blocks, and {dimension} features in blocks of "
                f"{size} make {count}. Choose a {'smaller' if count < 2 else 'larger'} block size.",
                "block_size",
            )
        return cls(count, size)

    def cut(self, rows: Floats) -> Floats:
        """n × blocks × features, in the order given."""
        padded = np.pad(rows, ((0, 0), (0, self.count * self.size - rows.shape[1])))
        return np.ascontiguousarray(padded.reshape(len(rows), self.count, self.size), np.float32)

    def protect(self, unit: Floats, random: np.random.Generator) -> Floats:
        orders = random.random((len(unit), self.count)).argsort(axis=1)
        shuffled = np.take_along_axis(self.cut(unit), orders[:, :, None], axis=1)
        return shuffled.reshape(len(unit), self.count * self.size)

    def scorer(self, references: Floats, probes: Floats) -> BlockScorer:
        return BlockScorer(self.cut(references), self.cut(probes))


class BlockScorer:
    """The cosine after blocks are matched at the least total Euclidean distance."""

    steps = None
    bounds = (-1.0, 1.0)

    def __init__(self, references: Floats, probes: Floats) -> None:
        self._references = references
        # With a probe's blocks side by side, one pass measures a block against all of them.
        self._probes = np.ascontiguousarray(probes.transpose(0, 2, 1))
        self.shape = len(references), len(probes)
        self.tile_shape = square_tile(references.shape[1] ** 3, 1 << 23)

    def tile(self, references: slice, probes: slice) -> Floats:
        rows, columns = np.arange(self.shape[0])[references], np.arange(self.shape[1])[probes]
        scores = self.pairs(rows.repeat(len(columns)), np.tile(columns, len(rows)))
        return scores.reshape(len(rows), len(columns))

    def pairs(self, references: Integers, probes: Integers) -> Floats:
        return self.matchings(references, probes)[0]

    def matchings(self, references: Integers, probes: Integers) -> tuple[Floats, Integers]:
        """Each pair's score, and the reference's block that goes with each of the probe's."""
        scores = np.empty(len(references), np.float32)
        orders = np.empty((len(references), self._references.shape[1]), np.int64)
        indices = references.astype(np.int64), probes.astype(np.int64)
        _match(self._references, self._probes, *indices, scores, orders)
        return scores, orders


@kernel
def _match(
    references: Floats, probes: Floats, rows: Array, columns: Array, scores: Floats, orders: Array
) -> None:
    count = references.shape[1]
    distances = np.empty((count, count))
    for pair in range(len(rows)):
        _measure(references[rows[pair]], probes[columns[pair]], distances)
        assign(distances, orders[pair])
        squared = 0.0
        for block in range(count):
            squared += distances[orders[pair, block], block] ** 2
        scores[pair] = max(-1.0, 1 - squared / 2)  # templates have unit length


@kernel
def _measure(reference: Floats, probe: Floats, distances: Doubles) -> None:
    count, size = reference.shape
    for block in range(count):
        distances[block] = 0.0
        for feature in range(size):
            value = reference[block, feature]
            for other in range(count):
                gap = value - probe[feature, other]
                distances[block, other] += gap * gap
        for other in range(count):
            distances[block, other] = np.sqrt(distances[block, other])
