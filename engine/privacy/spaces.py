"""Features as the classifiers take them. Every statistic comes from the training rows."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all, run_detached

_MAX_WHITENED_WIDTH = 1024
_FAINTEST = 0.02  # of the mean variance
_BLOCK_WORK = 1 << 32


@dataclass(frozen=True, eq=False)
class Space:
    """Training rows come first. Rows have a length of about one."""

    features: Floats
    distances: Floats  # squared, from every row to each training row


def make_spaces(features: Floats, training: int, progress: Progress) -> list[Space]:
    """Overwrites `features`. Whitening, where affordable, undoes any mere damping of directions."""
    views = run_detached(lambda: _views(features, training), progress)
    shares = progress.split(*[1] * len(views))
    return [_space(view, training, share) for view, share in zip(views, shares, strict=True)]


def products(left: Floats, right: Floats, progress: Progress) -> Floats:
    """left · rightᵀ, on the pool."""
    result = np.empty((len(left), len(right)), np.float32)
    parts = blocks(len(left), max(16, _BLOCK_WORK // right.size))
    run_all(lambda part: np.matmul(left[part], right.T, out=result[part]), parts, progress)
    return result


def directions(rows: Floats) -> Floats:
    """Overwrites `rows` with rows of unit length; one of zeros stays as it is."""
    rows /= np.maximum(np.sqrt(np.vecdot(rows, rows)), np.finfo(np.float32).tiny)[:, None]
    return rows


def _views(features: Floats, training: int) -> list[Floats]:
    width, known = features.shape[1], features[:training]
    features -= known.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = np.sqrt(np.einsum("ij,ij->j", known, known) * (width / training))
    features /= np.where(spread > 0, spread, 1)
    if width > _MAX_WHITENED_WIDTH:
        return [directions(features)]
    variances, axes = np.linalg.eigh(known.T @ known / training)
    return [features, directions(features @ (axes / np.sqrt(variances + _FAINTEST / width)))]


def _space(features: Floats, training: int, progress: Progress) -> Space:
    distances = products(features, features[:training], progress)
    lengths = np.vecdot(features, features)
    distances *= -2
    distances += lengths[:, None]
    distances += lengths[:training]
    return Space(features, distances.clip(0, out=distances))
