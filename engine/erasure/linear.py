"""Linear erasure (LEACE): the least change that leaves no feature correlated with an attribute."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import orth

from engine.arrays import Doubles
from engine.erasure.attributes import Attribute
from engine.erasure.moments import centred, scatter
from engine.erasure.step import Step
from engine.errors import InputError

_RIDGE = 1e-4  # real covariances are nearly singular


def fit_linear(rows: Doubles, weights: Doubles, attributes: Sequence[Attribute]) -> Step:
    mean = np.average(rows, axis=0, weights=weights)
    telling = orth(np.hstack([_cross_covariance(rows, weights, one) for one in attributes]))
    dimension, rank = telling.shape
    if rank > dimension - 2:
        raise InputError(
            f"Erasure would remove {rank} of the {dimension} directions of these embeddings, and "
            "leave too little to recognise anyone. Erase fewer attributes.",
            "erase",
        )
    solved = np.linalg.solve(scatter(rows - mean, weights) + _RIDGE * np.eye(dimension), telling)
    read = solved @ np.linalg.inv(telling.T @ solved)
    return Step.rounded(
        read=read,
        gate=np.zeros((rank, 1)),
        bias=np.zeros(1),
        maps=-np.eye(rank)[None],
        write=telling.T,
        shifts=(mean @ read @ telling.T - mean)[None],
    )


def _cross_covariance(rows: Doubles, weights: Doubles, attribute: Attribute) -> Doubles:
    """Up to scale. The last group's column is left out, since the others determine it."""
    known = attribute.known
    if attribute.numbers is None:
        targets = np.eye(attribute.group_count)[attribute.groups[known], :-1]
    else:
        targets = attribute.numbers[known, None] / np.abs(attribute.numbers[known]).max()
    targets = centred(targets, weights[known])
    return np.asarray(rows[known].T @ (weights[known, None] * targets / targets.std(axis=0)))
