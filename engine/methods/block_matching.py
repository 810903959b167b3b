"""Matching PE-MIU's shuffled blocks: with a probe's to score, with known faces' to recover.

SciPy solves the assignment problem too, but a call from Python costs more than a small one does.
"""

from __future__ import annotations

import numpy as np

from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.core.jit import kernel
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all, run_detached
from engine.pairwise.ranking import top_matches
from engine.pairwise.scorers import square_tile

_NEAREST_AMONG = 100
_SOFTENINGS = (1.0, 1.0, 0.3, 0.3, 0.1, 0.1, 0.03, 0.03)  # of the mean variance
_BLOCK_ROWS = 256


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


def reorder(shuffled: Floats, faces: Floats, progress: Progress) -> Floats:
    """Put the blocks of `shuffled` back in order, as far as the known `faces` tell.

    Both are rows × blocks × features, and the result is rows × all features.
    One order is taken from the nearest known face, and one from what each place usually holds.
    Both are refined by predicting every block from the others, and the likelier result is kept.
    """
    searching, refining = progress.split(1, 1)
    scorer = BlockScorer(faces[:_NEAREST_AMONG], shuffled)
    nearest = top_matches(scorer, 1, searching)[0][:, 0]
    model = run_detached(lambda: _Gaussian(faces), progress)

    def put_back(part: slice) -> Floats:
        mine = shuffled[part]
        by_face = scorer.matchings(nearest[part], np.arange(part.start, part.stop))[1].argsort()
        results = [model.refine(mine, order) for order in (by_face, model.order_by_place(mine))]
        likelier = np.argmin([model.surprise(result) for result in results], axis=0)
        return np.asarray(np.choose(likelier[:, None, None], results)).reshape(len(mine), -1)

    return np.concatenate(run_all(put_back, blocks(len(shuffled), _BLOCK_ROWS), refining))


class _Gaussian:
    """The law of known faces. Its covariance is softened at first, to forgive misplaced blocks."""

    def __init__(self, faces: Floats) -> None:
        self._mean = faces.mean(axis=0, dtype=np.float64)
        self._covariance = np.cov(faces.reshape(len(faces), -1), rowvar=False)
        variance = max(self._covariance.diagonal().mean(), 1e-12)
        self._spherical = variance * np.eye(len(self._covariance))
        self._precisions = {
            share: np.linalg.inv(self._covariance + share * self._spherical)
            for share in set(_SOFTENINGS)
        }

    def order_by_place(self, shuffled: Floats) -> Integers:
        own = self._diagonal_blocks(self._covariance + 1e-3 * self._spherical)
        return _best_order(shuffled, self._mean[None], np.linalg.inv(own))

    def refine(self, shuffled: Floats, order: Integers) -> Floats:
        for share in _SOFTENINGS:
            placed, precision = _in_order(shuffled, order), self._precisions[share]
            own = self._diagonal_blocks(precision)
            pull = (self._deviations(placed) @ precision).reshape(placed.shape)
            order = _best_order(
                shuffled, placed - np.einsum("...ij,...j->...i", np.linalg.inv(own), pull), own
            )
        return _in_order(shuffled, order)

    def surprise(self, placed: Floats) -> Doubles:
        deviations = self._deviations(placed)
        return np.asarray(np.vecdot(deviations @ self._precisions[_SOFTENINGS[-1]], deviations))

    def _deviations(self, placed: Floats) -> Doubles:
        return np.asarray(placed - self._mean).reshape(len(placed), -1)

    def _diagonal_blocks(self, matrix: Array) -> Doubles:
        return np.asarray(np.einsum("pipj->pij", matrix.reshape(2 * self._mean.shape)))


def _in_order(shuffled: Floats, order: Integers) -> Floats:
    return np.take_along_axis(shuffled, order[:, :, None], axis=1)


def _best_order(shuffled: Floats, expected: Array, precisions: Array) -> Integers:
    """For each place, the block that makes the total Mahalanobis distance from `expected` least."""
    costs = np.empty((*shuffled.shape[:2], len(precisions)))
    for place, precision in enumerate(precisions):
        gaps = (shuffled - expected[:, place, None]).reshape(-1, len(precision))
        costs[:, :, place] = np.vecdot(gaps @ precision, gaps).reshape(costs.shape[:2])
    orders = np.empty(shuffled.shape[:2], np.int64)
    _assign_each(costs, orders)
    return orders


@kernel
def _assign_each(costs: Doubles, orders: Array) -> None:
    for row in range(len(costs)):
        assign(costs[row], orders[row])
