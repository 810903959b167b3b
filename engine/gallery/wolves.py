"""Wolves: probes that reach the threshold for their claim, but pass as many other people too."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from engine.core.arrays import Doubles, Floats, Integers, Mask
from engine.core.progress import Progress
from engine.core.workers import blocks
from engine.gallery.contents import Contents, Decision
from engine.gallery.scoring import PairScores, pair_scorer
from engine.gallery.settings import MAIN_SCORE
from engine.gallery.thresholds import decide
from engine.methods.registry import GALLERY_SCORES

_COHORT = 128  # people, those enrolled nearest to the claimed one
_MAX_SHARE = 0.025  # of them, that one probe may pass as
_BLOCK_PROBES = 4096


@dataclass(frozen=True, eq=False)
class Claims:
    """Some rows of the probes, each with the place of the enrolled person whom it claims to be."""

    probes: Floats
    rows: Integers
    places: Integers

    def subset(self, chosen: Integers) -> "Claims":
        return replace(self, rows=self.rows[chosen], places=self.places[chosen])


def passing_as_many(
    contents: Contents,
    method: str,
    decision: Decision,
    score: PairScores,
    claims: Claims,
    scores: Doubles,
    progress: Progress,
) -> Mask:
    """Which claims' `scores` reach the threshold, but do not stand out among their probe's others.

    A probe that passes as too many of a cohort must also reach the threshold that its own scores
    against the cohort give for the target FMR. A typed threshold has no target, and applies as is.
    A costly score meets the cohort only if the probe passes as too many by the main score.
    """
    wolves, people = np.zeros(len(scores), bool), contents.people
    if decision.threshold is None or decision.target is None or len(people) < 2:
        return wolves
    suspects, costly = np.flatnonzero(scores >= decision.threshold), GALLERY_SCORES[method].costly
    encoding, screening, checking = progress.split(costly, costly, 1)
    wish = Decision(None, decision.target, contents.decision(MAIN_SCORE).calibration)
    if costly and (main := decide(contents, MAIN_SCORE, wish)).threshold is not None:
        quick = pair_scorer(contents.encoder, MAIN_SCORE, people.negatives, claims.probes, encoding)
        own = _own_thresholds(quick, len(people), claims.subset(suspects), main, screening)
        suspects = suspects[np.isfinite(own)]
    own = _own_thresholds(score, len(people), claims.subset(suspects), decision, checking)
    wolves[suspects] = scores[suspects] < own
    return wolves


def _own_thresholds(
    score: PairScores, people: int, claims: Claims, decision: Decision, progress: Progress
) -> Doubles:
    """The threshold that each probe's cohort gives, or −∞ if it does not pass as too many."""
    assert decision.threshold is not None
    assert decision.target is not None
    size, share = min(people, _COHORT), min(max(_MAX_SHARE, 3 * decision.target), 1.0)
    thresholds = np.full(len(claims.rows), -np.inf)
    parts = blocks(len(thresholds), _BLOCK_PROBES)
    for part, step in zip(parts, progress.split(*[1] * len(parts)), strict=True):
        claimed = claims.places[part, None]
        cohort = (claimed - size // 2).clip(0, people - size) + np.arange(size - 1)
        cohort += cohort >= claimed
        others = score(cohort.ravel(), claims.rows[part].repeat(size - 1), step)
        others = others.reshape(cohort.shape)
        many = (others >= decision.threshold).sum(axis=1) >= max(1, int(share * size))
        low, middle, high, top = np.quantile(others[many], [0.16, 0.5, 0.84, 1 - share], axis=1)
        normal = middle + NormalDist().inv_cdf(1 - decision.target) * (high - low) / 2
        thresholds[part][many] = np.maximum(top, normal)
    return thresholds
