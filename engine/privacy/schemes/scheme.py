"""The one interface of the schemes."""

from typing import Protocol

import numpy as np

from engine.arrays import Floats
from engine.datasets.dataset import Dataset
from engine.pairwise.scorers import Scorer
from engine.privacy.schemes.block_shuffle import BlockShuffle
from engine.privacy.schemes.elimination import fit_elimination
from engine.privacy.schemes.noise import CosineNoise
from engine.privacy.schemes.settings import SchemeSettings
from engine.progress import SILENT, Progress


class Scheme(Protocol):
    """A fitted scheme. References and probes are protected alike, each with its own draw."""

    def protect(self, unit: Floats, random: np.random.Generator) -> Floats:
        """The template of each unit embedding."""

    def scorer(self, references: Floats, probes: Floats) -> Scorer:
        """Compares templates that `protect` made."""


def fit_scheme(
    name: str,
    data: Dataset,
    settings: SchemeSettings,
    random: np.random.Generator,
    progress: Progress = SILENT,
) -> Scheme:
    """`name` is one of `SCHEMES`. Only variable elimination learns from the rows of `data`."""
    match name:
        case "pe-miu":
            return BlockShuffle.for_dimension(data.dimension, settings.block_size)
        case "ive":
            return fit_elimination(data, settings, random, progress)
        case "noise":
            return CosineNoise(settings.noise_cosine)
    raise ValueError(f"unknown scheme {name!r}")
