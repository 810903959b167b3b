"""Probes that pass as many people at once, such as a mean face. The field calls them wolves."""

from statistics import NormalDist

import numpy as np

from engine.arrays import Doubles, Integers, Mask
from engine.gallery.contents import Decision
from engine.pairwise.scorers import Scorer
from engine.pairwise.tiles import score_pairs
from engine.progress import Progress
from engine.workers import blocks

_COHORT = 128  # people, those enrolled nearest to the claimed one
_MAX_SHARE = 0.025  # of them, that one probe may pass as
_BLOCK_PROBES = 4096


def passing_as_many(
    scorer: Scorer,
    claims: Integers,
    probes: Integers,
    scores: Doubles,
    decision: Decision,
    progress: Progress,
) -> Mask:
    """Which comparisons reach the threshold, but do not stand out among their probe's others.

    A probe that passes as too many of a cohort must also reach the threshold that its own scores
    against the cohort give for the target FMR. A typed threshold has no target, and applies as is.
    """
    wolves = np.zeros(len(probes), bool)
    people, threshold, target = scorer.shape[0], decision.threshold, decision.target
    if threshold is None or target is None or people < 2:
        return wolves
    size, share = min(people, _COHORT), min(max(_MAX_SHARE, 3 * target), 1.0)
    passing = np.flatnonzero(scores >= threshold)
    parts = blocks(len(passing), _BLOCK_PROBES)
    for part, step in zip(parts, progress.split(*[1] * len(parts)), strict=True):
        chosen = passing[part]
        cohort = (claims[chosen] - size // 2).clip(0, people - size)[:, None] + np.arange(size - 1)
        cohort += cohort >= claims[chosen, None]
        others = score_pairs(scorer, cohort.ravel(), probes[chosen].repeat(size - 1), step)
        others = others.reshape(cohort.shape)
        many = (others >= threshold).sum(axis=1) >= max(1, int(share * size))
        low, middle, high, top = np.quantile(others[many], [0.16, 0.5, 0.84, 1 - share], axis=1)
        own_threshold = np.maximum(
            top, middle + NormalDist().inv_cdf(1 - target) * (high - low) / 2
        )
        wolves[chosen[many]] = scores[chosen[many]] < own_threshold
    return wolves
