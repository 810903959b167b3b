"""A scheme and a score as a researcher would add them: in one file, each with a setting."""

from dataclasses import dataclass

import numpy as np

from engine.core.settings import Settings, setting
from engine.data.unit_rows import UnitRows
from engine.documents import palette
from engine.methods.method import FittedScheme, FittedScore, GalleryUse, Scheme, Score, TradeoffList


@dataclass(frozen=True)
class RoundingSettings(Settings):
    levels: int = setting(8, "Levels", "Steps per unit that features are rounded to.", low=1)


@dataclass(frozen=True)
class Rounding(FittedScheme):
    levels: int

    def protect(self, unit, random):
        return np.rint(unit * self.levels)


ROUNDING = Scheme(
    name="rounding",
    title="Rounding",
    colour=palette.VERMILION,
    citation="Doe: Rounded Faces. 2001.",
    fit=lambda data, settings, random, progress: Rounding(settings.levels),
    settings=RoundingSettings,
    varied=(TradeoffList("levels", "level_counts", "Numbers of levels", (4, 16)),),
)


@dataclass(frozen=True)
class MirrorSettings(Settings):
    reach: float = setting(2.0, "Reach", "Where a probe's values are clipped.", low=0.01)


class Mirror(FittedScore):
    """The cosine between a probe's values and a negative's bins, mirrored about the middle."""

    def scorer(self, stored, probes, progress):
        from engine.pairwise.packing import unpack
        from engine.pairwise.scorers import CosineScorer

        mirrored = np.float32((stored.bins - 1) / 2) - unpack(stored)
        reach = self.settings.reach
        values = self.encoder.standardised(probes.embeddings).clip(-reach, reach)
        return CosineScorer(UnitRows.of(mirrored), UnitRows.of(values))


MIRROR = Score(
    name="mirror",
    title="Mirror",
    colour=palette.SKY,
    citation="Roe: Mirrored Negatives. 2002.",
    fit=Mirror,
    settings=MirrorSettings,
    gallery=GalleryUse(explanation="The mirror score is a cosine.", digits=3, limits=(-1, 1)),
)
