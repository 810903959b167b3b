"""Stored templates against probes, by each of a gallery's methods."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from engine.core.arrays import Doubles, Floats, Integers
from engine.core.progress import Progress
from engine.gallery.sampling import affordable
from engine.gallery.score_counts import ScoreCounts
from engine.methods.encoder import Encoder
from engine.methods.method import Faces
from engine.methods.registry import GALLERY_SCORES, SCORES
from engine.pairwise.packing import PackedTemplates
from engine.pairwise.scorers import Scorer
from engine.pairwise.tiles import Tile, score_pairs, sweep

PairScores = Callable[[Integers, Integers, Progress], Doubles]
"""Gives the score of each listed reference against its listed probe."""
_BINS_PER_SPREAD = 64


def scorer_for(
    encoder: Encoder, method: str, negatives: PackedTemplates, probes: Floats, progress: Progress
) -> Scorer:
    """Score stored negatives against m × d probe embeddings, by one of `GALLERY_SCORES`."""
    score = SCORES[method]
    return score.fit(encoder, score.settings()).scorer(negatives, Faces(probes), progress)


def pair_scorer(
    encoder: Encoder, method: str, negatives: PackedTemplates, probes: Floats, progress: Progress
) -> PairScores:
    """`scorer_for`, for chosen pairs. A costly score touches only the templates in those."""
    if not GALLERY_SCORES[method].costly:
        return partial(score_pairs, scorer_for(encoder, method, negatives, probes, progress))

    def score(references: Integers, rows: Integers, step: Progress) -> Doubles:
        needed, references = np.unique(references, return_inverse=True)
        asking, rows = np.unique(rows, return_inverse=True)
        preparing, scoring = step.split(20, 1)
        scorer = scorer_for(encoder, method, negatives.subset(needed), probes[asking], preparing)
        return score_pairs(scorer, references, rows, scoring)

    return score


def count_impostors(
    encoder: Encoder,
    method: str,
    negatives: PackedTemplates,
    probes: Floats,
    fmr: float,
    progress: Progress,
    *,
    codes: tuple[Integers, Integers] | None = None,
    upper: bool = False,
) -> ScoreCounts:
    """The scores of every template against every probe; with `upper`, against later ones only.

    `codes` say whom each template and each probe shows. Without them, all people differ. A costly
    score takes only as many templates as the `fmr` needs.
    """
    people = len(np.unique(codes[1])) if codes else len(probes)
    if len(negatives) <= upper or not len(probes):
        return ScoreCounts.pooled([], people)
    encoding, comparing = progress.split(2000, len(negatives))
    taken = affordable(method, len(negatives), fmr)
    places = np.flatnonzero(taken)
    scorer = scorer_for(encoder, method, negatives.subset(places), probes, encoding)
    spread = GALLERY_SCORES[method].spread(encoder.length)
    # A power of two keeps the grid exact.
    scale = scorer.steps or _BINS_PER_SPREAD / 2 ** math.ceil(math.log2(spread))

    def count(tile: Tile) -> ScoreCounts:
        rows, columns = places[tile.rows, None], np.arange(len(probes))[tile.columns]
        counted = codes[0][rows] != codes[1][columns] if codes else np.ones(tile.scores.shape, bool)
        if tile.diagonal or (upper and not taken.all()):
            counted &= (columns > rows) | ~taken[columns]
        values = tile.scores[counted]
        bins = values if scorer.steps else np.floor(values * scale).astype(np.int32)
        first = int(bins.min()) if len(bins) else 0
        return ScoreCounts(0, scale, first, tuple(np.bincount(bins - first).tolist()))

    return ScoreCounts.pooled(sweep(scorer, count, comparing, upper and bool(taken.all())), people)
