"""Weighted means and covariances, and functions of symmetric matrices."""

from collections.abc import Callable

import numpy as np

from engine.arrays import Doubles


def centred(rows: Doubles, weights: Doubles) -> Doubles:
    return np.asarray(rows - np.average(rows, axis=0, weights=weights))


def scatter(rows: Doubles, weights: Doubles) -> Doubles:
    """The weighted mean of xxᵀ, which for centred rows is their covariance."""
    scaled = rows * np.sqrt(weights / weights.sum())[:, None]
    return np.asarray(scaled.T @ scaled)


def on_eigenvalues(function: Callable[[Doubles], Doubles], symmetric: Doubles) -> Doubles:
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray((vectors * function(values)) @ vectors.T)


def root(symmetric: Doubles) -> Doubles:
    return on_eigenvalues(lambda values: np.sqrt(values.clip(0)), symmetric)
