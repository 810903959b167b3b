"""Embeddings scaled to unit length on demand, so that a large set is never held twice."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array, Floats, Integers, Rows
from engine.core.progress import SILENT, Progress
from engine.core.workers import blocks, run_all

_BLOCK_VALUES = 1 << 18


def row_lengths(embeddings: Floats, progress: Progress = SILENT) -> Floats:
    """Euclidean lengths. NumPy sums each row in a fixed order, whatever the batch or the CPU."""
    lengths = np.empty(len(embeddings), np.float32)

    def measure(rows: slice) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            lengths[rows] = np.sqrt(np.square(embeddings[rows], dtype=np.float64).sum(axis=1))

    block_rows = max(1, _BLOCK_VALUES // max(1, embeddings.shape[1]))
    run_all(measure, blocks(len(embeddings), block_rows), progress)
    return lengths


def map_rows(transform: Callable[[Floats], Floats], rows: Floats, progress: Progress) -> Floats:
    """Apply a quick `transform` in blocks on the pool, noticing Cancel but reporting nothing."""
    parts = [rows[part] for part in blocks(len(rows), 512)]
    return np.concatenate(run_all(transform, parts, progress.quiet()))


@dataclass(frozen=True, eq=False)
class UnitRows:
    """Embeddings at unit length, n × d. `unit[10:20]` and `unit[indices]` are new arrays."""

    embeddings: Floats
    lengths: Floats
    chosen: Integers | None = None

    @classmethod
    def of(cls, embeddings: Array) -> UnitRows:
        values = np.ascontiguousarray(embeddings, np.float32)
        return cls(values, row_lengths(values))

    def __len__(self) -> int:
        return len(self.embeddings if self.chosen is None else self.chosen)

    @property
    def dimension(self) -> int:
        return int(self.embeddings.shape[1])

    def __getitem__(self, rows: Rows) -> Floats:
        source = rows if self.chosen is None else self.chosen[rows]
        unit: Floats = self.embeddings[source] / self.lengths[source, None]
        return unit

    def subset(self, rows: Integers) -> UnitRows:
        """The chosen rows, without copying any embedding."""
        chosen = rows if self.chosen is None else self.chosen[rows]
        return UnitRows(self.embeddings, self.lengths, chosen)
