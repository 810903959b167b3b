"""Whether two stored templates can be told to show one person (Gomez-Barrero et al., 2018)."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.core.workers import run_detached
from engine.metrics.rates import MIN_GENUINE
from engine.pairwise.counting import Block
from engine.pairwise.scorers import Scorer
from engine.pairwise.tiles import score_pairs
from engine.verification.experiment import sample_pairs

BINS = 100
_PAIRS = 400_000


@dataclass(frozen=True, eq=False)
class Linkability:
    """The score densities of mated and non-mated templates, with D(s) and its mean D_sys."""

    d_sys: float
    edges: Doubles
    mated: Doubles  # densities
    non_mated: Doubles
    local: Doubles  # D(s); NaN where no pair fell
    mated_pairs: int
    non_mated_pairs: int


def measure_linkability(
    scorer: Scorer, people: Integers, random: np.random.Generator, progress: Progress
) -> Linkability | None:
    """Measure linkability on a sample of the pairs. None if either kind is too rare."""
    block = Block(scorer, np.arange(len(people)))
    first, second = run_detached(lambda: sample_pairs(block, people, _PAIRS, random), progress)
    mated = people[first] == people[second]
    if min(mated.sum(), (~mated).sum()) < MIN_GENUINE:
        return None
    scores = score_pairs(scorer, first, second, progress)
    return linkability(scores[mated], scores[~mated], scorer.steps)


def linkability(mated: Doubles, non_mated: Doubles, steps: int | None = None) -> Linkability:
    """Compute D_sys from scores. With `steps` they are multiples of 1 / steps, between edges."""
    edges = np.histogram_bin_edges(np.concatenate([mated, non_mated]), BINS)
    if steps:
        after = np.ceil(np.round(edges * steps, 6))
        after[-1] += 1
        edges = (np.unique(after) - 0.5) / steps
    same, different = (np.histogram(side, edges, density=True)[0] for side in (mated, non_mated))
    with np.errstate(invalid="ignore"):
        local = np.maximum(0, (same - different) / (same + different))  # 2 LR / (1 + LR) − 1
    d_sys = float(np.nansum(local * same * np.diff(edges)))
    return Linkability(d_sys, edges, same, different, local, len(mated), len(non_mated))
