"""Matching PE-MIU's shuffled blocks: with a probe's to score, with known faces' to recover.

SciPy solves the assignment problem too, but a call from Python costs more than a small one does.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.core.jit import kernel
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all, run_detached
from engine.pairwise.ranking import top_matches
from engine.pairwise.scorers import square_tile
from engine.pairwise.vector_code import VectorCode

_NEAREST_AMONG = 100
_SOFTENINGS = (1.0, 1.0, 0.3, 0.3, 0.1, 0.1, 0.03, 0.03)  # of the mean variance
_BLOCK_ROWS = 256
_PAIRS_AT_ONCE = 32
_LANES = 4
_FLOATS, _DOUBLES = (ir.VectorType(kind, _LANES) for kind in (ir.FloatType(), ir.DoubleType()))


@kernel
def assign(costs: Doubles, row_of: Array) -> None:
    """Solve n assignment problems: write each column's row into the n × size `row_of`.

    The Hungarian method, by shortest paths. `costs` is n × size × size, or has spare columns.
    """
    size = row_of.shape[1]
    prices, distance, barred = np.empty(size), np.empty(size), np.empty(size)
    previous = np.empty(size, np.uint64)
    nowhere = np.uint64(size)  # indices are unsigned, which spares a check at each use
    for problem in range(len(row_of)):
        # Any prices will do to begin with. At each column's mean cost, fewer rows want the same.
        for other in range(size):
            total = 0.0
            for row in range(size):
                total += costs[problem, row, other]
            prices[other], row_of[problem, other] = total / size, -1
        for newcomer in range(size):
            for other in range(size):
                distance[other], barred[other] = np.inf, 0.0
            row, column, start = newcomer, nowhere, 0.0
            while row >= 0:
                via, nearest = column, np.inf
                # Which column is nearer cannot be predicted, so this loop selects and never jumps.
                for other in range(size):
                    length = start + costs[problem, row, other] - prices[other] + barred[other]
                    before, came = distance[other], previous[other]
                    previous[other] = via if length < before else came
                    distance[other] = length = length if length < before else before
                    length += barred[other]
                    column = np.uint64(other) if length < nearest else column
                    nearest = length if length < nearest else nearest
                barred[column], row = np.inf, row_of[problem, column]
                start = nearest - costs[problem, row, column] + prices[column]
            if via != nowhere:
                for other in range(size):
                    prices[other] += min(0.0, distance[other] - nearest)
            while previous[column] != nowhere:
                row_of[problem, column] = row_of[problem, previous[column]]
                column = previous[column]
            row_of[problem, column] = newcomer


class BlockScorer:
    """The cosine after blocks are matched at the least total Euclidean distance."""

    steps = None
    bounds = (-1.0, 1.0)

    def __init__(self, references: Floats, probes: Floats) -> None:
        _, self._count, size = references.shape
        self._references = references.reshape(-1, size)
        # With a probe's blocks side by side, one pass measures a block against several of them.
        across = probes.transpose(0, 2, 1).reshape(-1, self._count)
        self._probes = np.ascontiguousarray(np.pad(across, ((0, 0), (0, -self._count % _LANES))))
        self.shape = len(references), len(probes)
        self.tile_shape = square_tile(self._count**3, 1 << 23)

    def tile(self, references: slice, probes: slice) -> Floats:
        rows, columns = np.arange(self.shape[0])[references], np.arange(self.shape[1])[probes]
        scores = self.pairs(rows.repeat(len(columns)), np.tile(columns, len(rows)))
        return scores.reshape(len(rows), len(columns))

    def pairs(self, references: Integers, probes: Integers) -> Floats:
        return self.matchings(references, probes)[0]

    def matchings(self, references: Integers, probes: Integers) -> tuple[Floats, Integers]:
        """Each pair's score, and the reference's block that goes with each of the probe's."""
        scores = np.empty(len(references), np.float32)
        orders = np.empty((len(references), self._count), np.int64)
        indices = references.astype(np.int64), probes.astype(np.int64)
        distances = np.empty((_PAIRS_AT_ONCE, self._count, self._probes.shape[1]))
        _match(self._references, self._probes, *indices, scores, orders, distances)
        return scores, orders


@kernel
def _match(
    references: Floats,
    probes: Floats,
    rows: Array,
    columns: Array,
    scores: Floats,
    orders: Array,
    distances: Doubles,
) -> None:
    """`references` has a row for each block, `probes` one for each feature of a block."""
    count, size = orders.shape[1], references.shape[1]
    for first in range(0, len(rows), _PAIRS_AT_ONCE):
        stop = min(first + _PAIRS_AT_ONCE, len(rows))
        for pair in range(first, stop):
            table, reference, probe = distances[pair - first], rows[pair], columns[pair]
            for block in range(count):
                for other in range(0, count, _LANES):
                    at = reference * count + block
                    _measure(references, at, probes, probe * size, table, block, other)
        assign(distances, orders[first:stop])
        for pair in range(first, stop):
            squared = 0.0
            for block in range(count):
                squared += distances[pair - first, orders[pair, block], block] ** 2
            scores[pair] = max(-1.0, 1 - squared / 2)  # templates have unit length


def _emit_distances(
    _typing: Any,
    references: Any,
    at: Any,
    probes: Any,
    start: Any,
    table: Any,
    block: Any,
    other: Any,
) -> Any:
    """Write the distances of `references[at]` from a probe's blocks to `table[block, other:]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = VectorCode(context, builder)
        references, at, probes, start, table, block, other = map(code.value, signature.args, values)
        total = code.new_total(_DOUBLES)
        with cgutils.for_range(builder, builder.extract_value(references.shape, 1)) as feature:
            theirs = code.load(_FLOATS, probes, builder.add(start, feature.index), other)
            gaps = builder.fsub(code.repeat(_FLOATS, references, at, feature.index), theirs)
            squares = builder.fpext(builder.fmul(gaps, gaps), _DOUBLES)
            builder.store(builder.fadd(builder.load(total), squares), total)
        code.store(code.call(f"llvm.sqrt.v{_LANES}f64", builder.load(total)), table, block, other)

    return types.void(references, at, probes, start, table, block, other), emit


_measure = intrinsic(_emit_distances)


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
    assign(costs, orders)
    return orders
