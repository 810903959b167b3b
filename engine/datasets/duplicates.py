"""Rows whose embeddings are exactly equal, as those of a photo that was saved twice are."""

import numpy as np

from engine.arrays import Array, Floats, Integers
from engine.progress import SILENT, Progress
from engine.workers import blocks, run_all

_BLOCK_VALUES = 1 << 19


def first_occurrences(embeddings: Floats, progress: Progress = SILENT) -> Integers:
    """For each row, the first row that equals it, which is itself unless it is a duplicate."""
    count, width = embeddings.shape
    if not count:
        return np.arange(0)
    weights = np.random.default_rng(0).integers(1 << 63, size=width, dtype=np.uint64) * 2 + 1
    step = max(1, _BLOCK_VALUES // width)

    def digest(rows: slice) -> Array:
        # Adding zero turns −0 into 0.
        sums: Array = (embeddings[rows] + np.float32(0)).view(np.uint32) @ weights
        return sums

    digests = np.concatenate(run_all(digest, blocks(count, step), progress))
    first, pending = np.arange(count), np.arange(count)
    # Rows that share a digest by chance differ from its first row, and go round again.
    while len(pending):
        _, leaders, groups = np.unique(digests[pending], return_index=True, return_inverse=True)
        first[pending] = pending[leaders][groups]
        later = pending[first[pending] != pending]
        unequal = np.zeros(len(later), bool)
        for block in blocks(len(later), step):
            progress.check()
            rows = later[block]
            unequal[block] = (embeddings[rows] != embeddings[first[rows]]).any(axis=1)
        pending = later[unequal]
    return first
