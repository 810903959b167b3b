"""Stored templates against probes, by each of a gallery's methods."""

import math

import numpy as np

from engine.core.arrays import Floats, Integers
from engine.core.progress import Progress
from engine.gallery.score_counts import ScoreCounts
from engine.methods.encoder import Encoder
from engine.methods.method import Faces
from engine.methods.registry import GALLERY_SCORES, SCORES
from engine.pairwise.packing import PackedTemplates
from engine.pairwise.scorers import Scorer
from engine.pairwise.tiles import Tile, sweep

_BINS_PER_SPREAD = 64


def scorer_for(
    encoder: Encoder, method: str, negatives: PackedTemplates, probes: Floats, progress: Progress
) -> Scorer:
    """Score stored negatives against m × d probe embeddings, by one of `GALLERY_SCORES`."""
    score = SCORES[method]
    return score.fit(encoder, score.settings()).scorer(negatives, Faces(probes), progress)


def count_impostors(
    encoder: Encoder,
    method: str,
    negatives: PackedTemplates,
    probes: Floats,
    progress: Progress,
    *,
    codes: tuple[Integers, Integers] | None = None,
    upper: bool = False,
) -> ScoreCounts:
    """The scores of every template against every probe; with `upper`, against later ones only.

    `codes` say whom each template and each probe shows. Without them, all people differ.
    """
    people = len(np.unique(codes[1])) if codes else len(probes)
    if len(negatives) <= upper or not len(probes):
        return ScoreCounts.pooled([], people)
    encoding, comparing = progress.split(2000, len(negatives))
    scorer = scorer_for(encoder, method, negatives, probes, encoding)
    spread = GALLERY_SCORES[method].spread(encoder.length)
    # A power of two keeps the grid exact.
    scale = scorer.steps or _BINS_PER_SPREAD / 2 ** math.ceil(math.log2(spread))

    def count(tile: Tile) -> ScoreCounts:
        counted = np.ones(tile.scores.shape, bool)
        if codes:
            counted = codes[0][tile.rows, None] != codes[1][tile.columns]
        values = tile.scores[np.triu(counted, 1) if tile.diagonal else counted]
        bins = values if scorer.steps else np.floor(values * scale).astype(np.int32)
        first = int(bins.min()) if len(bins) else 0
        return ScoreCounts(0, scale, first, tuple(np.bincount(bins - first).tolist()))

    return ScoreCounts.pooled(sweep(scorer, count, comparing, upper), people)
