"""The map that removes attributes from unit embeddings: fitted once, then frozen.

BLAS adds in an order that depends on the batch and the processor. Here both sides of each product
are multiples of 2⁻²⁰ whose lengths multiply to less than 2¹³, so float64 holds every partial sum
exactly and the order cannot matter. All else is +, ×, ÷ and √, which IEEE 754 fixes to the bit.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from engine.core.arrays import Array, Doubles, Floats
from engine.core.progress import SILENT, Progress
from engine.core.workers import run_detached
from engine.data.dataset import Dataset

_GRID = 2.0**20
_SQUARINGS = 10


@dataclass(frozen=True, eq=False)
class Step:
    """x ↦ x + Σ p_g (z · maps[g] · write + shifts[g]), scaled to unit length.

    Here z = x · read, and p = softmax(z · gate + bias) says how likely each group is.
    Galleries keep these arrays for good, so their names and meanings must never change.
    """

    read: Doubles  # d × r
    gate: Doubles  # r × groups
    bias: Doubles  # groups
    maps: Doubles  # groups × r × r
    write: Doubles  # r × d
    shifts: Doubles  # groups × d

    @classmethod
    def rounded(cls, **arrays: Array) -> Step:
        return cls(**{name: _on_grid(array) for name, array in arrays.items()})

    def apply(self, unit: Array) -> Doubles:
        rows = _on_grid(unit)
        seen = _on_grid(rows @ self.read)
        chances = _softmax(seen @ self.gate + self.bias)
        change = np.zeros_like(seen)
        for chance, group_map in zip(chances.T, self.maps, strict=True):
            change += chance[:, None] * (seen @ group_map)
        moved = _on_grid(rows + _on_grid(change) @ self.write + chances @ self.shifts)
        lengths = np.sqrt(np.square(moved).sum(axis=1, keepdims=True))
        # A row of which nothing is left has no direction; any fixed one will do.
        result = np.full_like(moved, moved.shape[1] ** -0.5)
        np.divide(moved, lengths, out=result, where=lengths > 0)
        return result


def _on_grid(values: Array) -> Doubles:
    return np.rint(np.asarray(values, np.float64) * _GRID) / _GRID


def _softmax(logits: Doubles) -> Doubles:
    """With (1 + t/n)ⁿ for exp(t), whose last bits differ between processors."""
    powers = np.maximum(0, 1 + (logits - logits.max(axis=1, keepdims=True)) / 2**_SQUARINGS)
    for _ in range(_SQUARINGS):
        powers *= powers
    powers = _on_grid(powers)
    return _on_grid(powers / powers.sum(axis=1, keepdims=True))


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
    from engine.methods.eraser_fitting import fit_steps  # scikit-learn is slow to import

    strong = kind == "strong"
    return Eraser(
        run_detached(lambda: fit_steps(data, attributes, strong, random, progress), progress)
    )
