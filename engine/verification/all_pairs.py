"""Exact error rates of very many pairs, without keeping their scores."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Integers
from engine.pairwise.counting import BinTally, Block, KeyCounts, PlaceTally, Tally, count
from engine.pairwise.counting_keys import PLACES, key_scores
from engine.pairwise.scorers import Scorer
from engine.progress import SILENT, Progress
from engine.verification.curve import ErrorCurve
from engine.verification.rates import FMR_TARGETS, ErrorRates, rates_from_curve

_CROWDED_SHARE = 0.01


def all_pairs_rates(
    scorer: Scorer,
    codes: Integers,
    progress: Progress = SILENT,
    *,
    targets: Sequence[float] = FMR_TARGETS,
    probe_codes: Integers | None = None,
) -> ErrorRates:
    """The rates of each pair i < j or, with `probe_codes`, of each reference against each probe.

    `codes` say who each row shows, as `Labels.codes` do; rows of unknown people join no pair.
    """
    first, second = progress.split(1, 0 if scorer.steps else 1)
    return BinnedScores([Block(scorer, codes, probe_codes)], first).resolve(targets, second)


class BinnedScores:
    """The first of two sweeps: it shows in which few bins each threshold must lie."""

    def __init__(self, blocks: Sequence[Block], progress: Progress) -> None:
        self._blocks, self.steps = blocks, blocks[0].scorer.steps
        tally = BinTally()
        count(blocks, [tally], progress)
        self.counts = tally.result()
        self.curve = self._curve(self.counts)

    def resolve(
        self, targets: Sequence[float], progress: Progress, also: Sequence[Tally] = ()
    ) -> ErrorRates:
        """The second sweep, which the tallies in `also` share. Steps need no resolving."""
        if self.steps:
            if also:
                count(self._blocks, also, progress)
            return rates_from_curve(self.curve, targets, self.steps)
        chosen = self._deciding_bins(targets)
        tally = PlaceTally(self.counts, chosen)
        count(self._blocks, [tally, *also], progress)
        counts = tally.result()
        whole_bins = np.isin(counts.keys, np.delete(self.counts.keys, chosen))
        centres = key_scores(counts.keys + whole_bins * (PLACES // 2), None)
        return rates_from_curve(self._curve(counts), targets, centres=centres)

    def _deciding_bins(self, targets: Sequence[float]) -> Integers:
        """The bins on both sides of each threshold, and those too crowded to draw as one point."""
        curve, bins = self.curve, len(self.counts.keys)
        after = np.array([curve.crossing(), *map(curve.first_within, targets), bins])
        shares = np.fmax(np.diff(curve.fnmr), 0) - np.fmin(np.diff(curve.fmr), 0)
        chosen = np.unique([*after - 1, *after, *np.flatnonzero(shares > _CROWDED_SHARE)])
        return chosen[(chosen >= 0) & (chosen < bins)]

    def _curve(self, counts: KeyCounts) -> ErrorCurve:
        scores = key_scores(counts.keys, self.steps)
        return ErrorCurve.from_counts(scores, counts.genuine, counts.impostor)
