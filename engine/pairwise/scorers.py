"""Ways to score references against probes. A higher score always means more alike."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.data.unit_rows import UnitRows
from engine.pairwise.packing import PackedTemplates
from engine.pairwise.popcount import all_differences, paired_differences
from engine.pairwise.subspace import in_own_subspace

# Not 1,024: rows exactly a page apart would compete for the same places in the cache.
_MAX_SIDE = 960
_MAX_VALUES_HELD = 1 << 22
_PAIRS_PER_ENTRY = (
    2000  # of the covariance, from which looking for a subspace costs next to nothing
)


class Grid(Protocol):
    """Pairs for the tile loop."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of references and of probes."""

    @property
    def tile_shape(self) -> tuple[int, int]:
        """The references and probes of a tile that takes a few milliseconds."""


class Scorer(Grid, Protocol):
    """Scores references against probes for the tile loop. Its methods run on the pool."""

    @property
    def steps(self) -> int | None:
        """If set, values are int32 from 0 to `steps`, and a score is value / steps.

        Otherwise values are the scores themselves, as float32.
        """

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The lowest and highest possible score, if there are such."""

    def tile(self, references: slice, probes: slice, /) -> Array:
        """A new C-contiguous array with a row per reference, the same on every call."""

    def pairs(self, references: Integers, probes: Integers, /) -> Array:
        """The value of each listed pair. Floats may differ from a tile's in the last bits."""


def as_scores(scorer: Scorer, values: Array) -> Doubles:
    """Turn values from `tile` or `pairs` into scores."""
    return np.asarray(values, np.float64) / (scorer.steps or 1)


def square_tile(work_per_pair: int, work_per_tile: int) -> tuple[int, int]:
    """A tile of about the given work, in whole blocks of 64 and small enough to stay in cache."""
    side = min(_MAX_SIDE, max(64, math.isqrt(work_per_tile // work_per_pair) // 64 * 64))
    return side, side


class CosineScorer:
    """The cosine between embeddings."""

    steps = None
    bounds = (-1.0, 1.0)

    def __init__(self, references: UnitRows, probes: UnitRows) -> None:
        self.shape = len(references), len(probes)
        sides = [references] if probes is references else [references, probes]
        held: Sequence[UnitRows | Floats] = []
        if math.prod(self.shape) >= _PAIRS_PER_ENTRY * references.dimension**2:
            held = in_own_subspace(sides)
        held = held or [_scaled_if_small(side) for side in sides]
        self.references, self.probes = held[0], held[-1]
        self.tile_shape = square_tile(references.dimension, 1 << 31)

    def tile(self, references: slice, probes: slice) -> Floats:
        return _within_bounds(self.references[references] @ self.probes[probes].T)

    def pairs(self, references: Integers, probes: Integers) -> Floats:
        return _within_bounds(np.vecdot(self.references[references], self.probes[probes]))


def _scaled_if_small(unit: UnitRows) -> UnitRows | Floats:
    """The rows, scaled once if they are few and otherwise for every tile, to the same values."""
    return unit[:] if len(unit) * unit.dimension <= _MAX_VALUES_HELD else unit


def _within_bounds(cosines: Floats) -> Floats:
    """Clip cosines, which rounding can carry past 1 for two equal rows."""
    return cosines.clip(-1.0, 1.0, out=cosines)


class _DifferenceScorer:
    """Counts the positions at which two templates differ."""

    bounds = (0.0, 1.0)

    def __init__(self, references: PackedTemplates, probes: PackedTemplates) -> None:
        if (references.length, references.bins) != (probes.length, probes.bins):
            raise ValueError("templates of different lengths or bins cannot be compared")
        self.references, self.probes = references, probes
        self.shape = len(references), len(probes)
        self.steps = references.length
        self.tile_shape = square_tile(references.words.shape[1], 1 << 27)

    def tile(self, references: slice, probes: slice) -> Array:
        return all_differences(self.references.subset(references), self.probes.subset(probes))

    def pairs(self, references: Integers, probes: Integers) -> Array:
        return paired_differences(self.references.subset(references), self.probes.subset(probes))


class NegativeScorer(_DifferenceScorer):
    """Negative references against positive probes: L minus the collisions."""


class PositiveScorer(_DifferenceScorer):
    """Positive references against positive probes: the positions at which they agree."""

    def tile(self, references: slice, probes: slice) -> Array:
        return self._agreements(super().tile(references, probes))

    def pairs(self, references: Integers, probes: Integers) -> Array:
        return self._agreements(super().pairs(references, probes))

    def _agreements(self, differences: Array) -> Array:
        np.subtract(self.steps, differences, out=differences)
        return differences
