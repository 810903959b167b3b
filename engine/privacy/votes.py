"""The score-based test: labelled probes that score highest against a template vote on its label."""

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.pairwise.ranking import top_matches
from engine.pairwise.scorers import Scorer

VOTERS = (1, 5, 11, 51, 101, 201)


def vote(scorer: Scorer, labels: Array, numeric: bool, progress: Progress) -> list[Array]:
    """For each of `VOTERS`, guesses for the scorer's references from its probes' `labels`."""
    ranked = labels[top_matches(_Swapped(scorer), VOTERS[-1], progress)[0]]
    if numeric:
        return [np.median(ranked[:, :count], axis=1) for count in VOTERS]
    # A vote counts for less the larger its group is among the probes.
    sizes = np.bincount(labels)
    ballots = (np.eye(len(sizes)) / np.maximum(sizes, 1))[ranked]
    return [ballots[:, :count].sum(axis=1).argmax(axis=1) for count in VOTERS]


class _Swapped:
    """Ranks probes for each reference, where a search ranks references for each probe."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self.steps, self.bounds = scorer, scorer.steps, scorer.bounds
        self.shape = scorer.shape[1], scorer.shape[0]
        self.tile_shape = scorer.tile_shape[1], scorer.tile_shape[0]

    def tile(self, references: slice, probes: slice) -> Array:
        return np.ascontiguousarray(self._scorer.tile(probes, references).T)

    def pairs(self, references: Array, probes: Array) -> Array:
        return self._scorer.pairs(probes, references)
