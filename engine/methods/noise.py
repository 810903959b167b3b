"""Cosine-sensitive noise: a random vector at a set cosine to the embedding takes its place."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.core import citations
from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.core.settings import Settings, setting
from engine.documents import palette
from engine.methods.method import FittedScheme, Scheme, TradeoffList


@dataclass(frozen=True)
class NoiseSettings(Settings):
    noise_cosine: float = setting(
        0.8,
        "Noise cosine",
        "The cosine between an embedding and the random vector that replaces it.",
        low=0.05,
        high=1.0,
        advanced=True,
    )


@dataclass(frozen=True)
class CosineNoise(FittedScheme):
    """Replaces each embedding by a random vector at `cosine` to it."""

    cosine: float

    def protect(self, unit: Floats, random: np.random.Generator) -> Floats:
        """Draw each template uniformly from the unit vectors at `cosine` to its embedding."""
        if unit.shape[1] < 2:
            raise InputError("Cosine-sensitive noise needs at least 2 features per sample.")
        noise = random.standard_normal(unit.shape, np.float32)
        noise -= np.vecdot(noise, unit)[:, None] * unit
        noise *= (1 - self.cosine**2) ** 0.5 / np.linalg.norm(noise, axis=1, keepdims=True)
        noise += self.cosine * unit
        return noise


NOISE = Scheme(
    name="noise",
    title="Cosine-sensitive noise",
    short_title="Cosine noise",
    colour=palette.OLIVE,
    citation=citations.COSINE_NOISE,
    fit=lambda data, settings, random, progress: CosineNoise(settings.noise_cosine),
    settings=NoiseSettings,
    details=lambda settings: f"cosine {settings.noise_cosine:g}",
    varied=(TradeoffList("noise_cosine", "noise_cosines", "Noise cosines", (0.9, 0.7)),),
)
