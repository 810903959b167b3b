"""The comparisons that a file held."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Doubles, Integers, Mask
from engine.verification.curve import ErrorCurve
from engine.verification.scored_pairs import ScoredPairs


@dataclass(frozen=True, eq=False)
class NamedScores:
    """The comparisons of a file that says whom they compare."""

    people: tuple[str, ...]
    pairs: ScoredPairs  # references and probes are places in `people`
    lines: Integers


@dataclass(frozen=True, eq=False)
class ScoreSet:
    """A score that is not finite is a failure to acquire."""

    layout: str  # completes "Read as …"
    genuine: Doubles
    impostor: Doubles
    notes: tuple[str, ...] = ()
    impostor_counts: Integers | None = None  # how often each occurred, if not once
    named: NamedScores | None = None

    @classmethod
    def labelled(cls, layout: str, scores: Doubles, mated: Mask) -> ScoreSet:
        return cls(layout, scores[mated], scores[~mated])

    @classmethod
    def of_people(
        cls, layout: str, scores: Doubles, people: tuple[str, ...], sides: Integers, lines: Integers
    ) -> ScoreSet:
        """`sides` has two rows: the place in `people` of each reference, and of each probe."""
        pairs = ScoredPairs(sides[0], sides[1], sides[0] == sides[1], scores)
        finite = np.isfinite(scores)
        named = NamedScores(people, pairs.subset(finite), lines[finite])
        return replace(cls.labelled(layout, scores, pairs.genuine), named=named)

    def failures(self) -> tuple[int, int]:
        """Among the genuine and among the impostor comparisons."""
        return int((~np.isfinite(self.genuine)).sum()), int((~np.isfinite(self.impostor)).sum())

    def curve(self, sign: float) -> ErrorCurve:
        """Of the scores times `sign`."""
        genuine, impostor = (sign * one[np.isfinite(one)] for one in (self.genuine, self.impostor))
        if self.impostor_counts is None:
            return ErrorCurve.from_scores(genuine, impostor)
        scores, places = np.unique(np.concatenate([genuine, impostor]), return_inverse=True)
        counts = np.zeros(len(scores), np.int64)
        counts[places[len(genuine) :]] = self.impostor_counts
        mated = np.bincount(places[: len(genuine)], minlength=len(scores))
        return ErrorCurve.from_counts(scores, mated, counts)
