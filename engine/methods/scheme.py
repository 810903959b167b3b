"""The one interface of the schemes."""

from typing import Protocol

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.methods.ive import fit_elimination
from engine.methods.noise import CosineNoise
from engine.methods.pe_miu import BlockShuffle
from engine.methods.settings import SchemeSettings
from engine.pairwise.scorers import Scorer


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
