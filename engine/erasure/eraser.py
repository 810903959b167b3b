"""The map that removes attributes from unit embeddings: fitted once, then frozen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from engine.arrays import Array, Floats
from engine.datasets.dataset import Dataset
from engine.erasure.step import Step
from engine.progress import SILENT, Progress
from engine.workers import run_detached

_PARTS = tuple(field.name for field in fields(Step))


@dataclass(frozen=True, eq=False)
class Eraser:
    """It holds statistics of groups, and nobody's embedding."""

    steps: tuple[Step, ...]

    def apply(self, unit: Floats) -> Floats:
        """New unit rows. Each depends on its own row alone, to the bit, on any processor."""
        rows: Array = unit
        for step in self.steps:
            rows = step.apply(rows)
        return rows.astype(np.float32)

    def to_arrays(self) -> dict[str, Array]:
        """Galleries keep these for good, so their names and meanings must never change."""
        return {
            f"step{number}.{part}": getattr(step, part)
            for number, step in enumerate(self.steps)
            for part in _PARTS
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Eraser:
        numbers = range(len(arrays) // len(_PARTS))
        return cls(tuple(Step(*(arrays[f"step{n}.{part}"] for part in _PARTS)) for n in numbers))


def fit_eraser(
    data: Dataset,
    attributes: tuple[str, ...],
    kind: str,
    random: np.random.Generator,
    progress: Progress = SILENT,
) -> Eraser:
    """`kind` is "strong" or "linear". Rows without a label play no part."""
    from engine.erasure.fitting import fit_steps  # scikit-learn is slow to import

    strong = kind == "strong"
    return Eraser(
        run_detached(lambda: fit_steps(data, attributes, strong, random, progress), progress)
    )
