"""The cheapest one-to-one matching of rows to columns, for use inside other kernels.

SciPy solves the same problem, but a call from Python costs more than a small problem does.
"""

import numpy as np

from engine.arrays import Array, Doubles
from engine.jit import kernel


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
