"""The map that removes attributes from unit embeddings: fitted once, then frozen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engine.arrays import Array, Doubles, Floats
from engine.datasets.dataset import Dataset
from engine.progress import SILENT, Progress


@dataclass(frozen=True, eq=False)
class Eraser:
    matrix: Doubles
    mean: Doubles

    def apply(self, unit: Floats) -> Floats:
        rows = np.rint((unit - self.mean) * 2**20) @ np.rint(self.matrix * 2**20)
        return (rows / np.sqrt(np.square(rows).sum(axis=1, keepdims=True))).astype(np.float32)

    def to_arrays(self) -> dict[str, Array]:
        return {"matrix": self.matrix, "mean": self.mean}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Eraser:
        return cls(arrays["matrix"], arrays["mean"])


def fit_eraser(
    data: Dataset,
    attributes: tuple[str, ...],
    kind: str,
    random: np.random.Generator,
    progress: Progress = SILENT,
) -> Eraser:
    columns = [data.attribute(name, "erase") for name in attributes]
    known = np.flatnonzero(np.all([labels.known for labels in columns], axis=0))
    rows = data.unit[known].astype(np.float64)
    targets = np.hstack([np.eye(len(one.values))[one.codes[known]][:, 1:] for one in columns])
    mean = rows.mean(axis=0)
    rows -= mean
    cross = rows.T @ targets / len(rows)
    solved = np.linalg.solve(rows.T @ rows / len(rows) + 1e-4 * np.eye(data.dimension), cross)
    return Eraser(
        np.eye(data.dimension) - solved @ np.linalg.pinv(cross.T @ solved) @ cross.T, mean
    )
