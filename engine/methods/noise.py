"""Cosine-sensitive noise: a random vector at a set cosine to the embedding takes its place."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.data.unit_rows import UnitRows
from engine.pairwise.scorers import CosineScorer


@dataclass(frozen=True)
class CosineNoise:
    cosine: float

    def protect(self, unit: Floats, random: np.random.Generator) -> Floats:
        """Uniform among the unit vectors at that cosine."""
        if unit.shape[1] < 2:
            raise InputError("Cosine-sensitive noise needs at least 2 features per row.")
        noise = random.standard_normal(unit.shape, np.float32)
        noise -= np.vecdot(noise, unit)[:, None] * unit
        noise *= (1 - self.cosine**2) ** 0.5 / np.linalg.norm(noise, axis=1, keepdims=True)
        noise += self.cosine * unit
        return noise

    def scorer(self, references: Floats, probes: Floats) -> CosineScorer:
        return CosineScorer(UnitRows.of(references), UnitRows.of(probes))
