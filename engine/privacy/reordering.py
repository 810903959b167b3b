"""Undoing PE-MIU's shuffle with the help of known faces."""

import numpy as np

from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.core.jit import kernel
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all, run_detached
from engine.methods.pe_miu import BlockScorer, BlockShuffle, assign
from engine.pairwise.ranking import top_matches

_NEAREST_AMONG = 100
_SOFTENINGS = (1.0, 1.0, 0.3, 0.3, 0.1, 0.1, 0.03, 0.03)  # of the mean variance
_BLOCK_ROWS = 256


def reorder(scheme: BlockShuffle, templates: Floats, known: Floats, progress: Progress) -> Floats:
    """The templates with their blocks put back, as far as the unit embeddings in `known` tell.

    One order is taken from the nearest known face, and one from what each place usually holds.
    Both are refined by predicting every block from the others, and the likelier result is kept.
    """
    shuffled, faces = scheme.cut(templates), scheme.cut(known)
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
