"""Exact error rates of very many pairs, without keeping their scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Doubles, Integers
from engine.core.progress import SILENT, Progress
from engine.metrics.curve import ErrorCurve
from engine.metrics.rates import FMR_TARGETS, ErrorRates, rates_from_curve
from engine.pairwise.counting import BinTally, Block, KeyCounts, Pairs, PlaceTally, Tails, Tally
from engine.pairwise.counting_kernels import PLACES, bins_of, key_scores
from engine.pairwise.scorers import Scorer

_CROWDED_SHARE = 0.01
_MARGIN = 0.03  # of a tile's scores, kept beyond the targets' share; it also covers most EERs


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
    block = Block(scorer, np.arange(len(codes)))
    if probe_codes is not None:
        block = Block(scorer, block.references, len(codes) + np.arange(len(probe_codes)))
        codes = np.concatenate([codes, probe_codes])
    return pairs_rates(Pairs([block], codes), targets, progress)


def pairs_rates(pairs: Pairs, targets: Sequence[float], progress: Progress) -> ErrorRates:
    """The exact rates of these pairs, with the FNMR at each target FMR."""
    if pairs.steps:
        return rates_from_curve(BinnedScores(pairs, None, progress).curve, targets, pairs.steps)
    first, second = progress.split(3, 1)
    resolved = BinnedScores(pairs, targets, first).resolve(second)
    return rates_from_curve(resolved.curve, targets, centres=resolved.centres)


@dataclass(frozen=True, eq=False)
class Resolved:
    """A curve with every score near the thresholds asked for, and whole bins elsewhere."""

    curve: ErrorCurve
    centres: Doubles | None = None


class BinnedScores:
    """The first of two sweeps: it shows in which few bins each threshold must lie.

    Without `targets`, no second sweep follows, and nothing is kept for one.
    """

    def __init__(self, pairs: Pairs, targets: Sequence[float] | None, progress: Progress) -> None:
        self._pairs, self._targets = pairs, targets or ()
        self._tails = Tails(0 if targets is None else _MARGIN + 1.2 * max(targets, default=0))
        tally = BinTally(self._tails, sum(block.size for block in pairs.blocks))
        pairs.count([tally], progress)
        self._counts = tally.result()
        self.curve = self._curve(self._counts)

    def resolve(
        self,
        progress: Progress,
        thresholds: Sequence[float] = (),
        also: Sequence[Tally] = (),
        highest: int = 0,
    ) -> Resolved:
        """The second sweep, after which the curve is exact at `thresholds` too.

        The tallies in `also` share it. They see the true score of every genuine pair, of every
        impostor pair that a figure's threshold accepts, and of the `highest` impostor pairs.
        """
        if not len(self._counts.keys):
            return Resolved(self.curve)
        chosen = self._deciding_bins(thresholds)
        enough = max(0, int((self.curve.false_matches[:-1] >= highest).sum()) - 1)
        self._tails.needed = int(bins_of(self._counts.keys[min(int(chosen[0]), enough)]))
        if self._pairs.steps:  # each step has a bin to itself
            self._pairs.count(also, progress, self._tails)
            return Resolved(self.curve)
        tally, self._tails.alone = PlaceTally(self._counts, chosen), not also
        self._pairs.count([tally, *also], progress, self._tails)
        counts = tally.result()
        whole_bins = ~np.isin(bins_of(counts.keys), bins_of(self._counts.keys[chosen]))
        centres = key_scores(counts.keys + whole_bins * (PLACES // 2), None)
        return Resolved(self._curve(counts), centres)

    def _deciding_bins(self, thresholds: Sequence[float]) -> Integers:
        """The bins on both sides of each threshold, and those too crowded to draw as one point."""
        curve, bins = self.curve, len(self._counts.keys)
        after = [*map(curve.first_within, self._targets), bins]
        after += [curve.crossing()] if curve.genuine else []
        after += curve.thresholds[:-1].searchsorted(thresholds).tolist()
        shares = np.fmax(np.diff(curve.fnmr), 0) - np.fmin(np.diff(curve.fmr), 0)
        crowded = () if self._pairs.steps else np.flatnonzero(shares > _CROWDED_SHARE)
        return np.unique(np.clip([*after, *np.subtract(after, 1), *crowded], 0, bins - 1))

    def _curve(self, counts: KeyCounts) -> ErrorCurve:
        scores = key_scores(counts.keys, self._pairs.steps)
        return ErrorCurve.from_counts(scores, counts.genuine, counts.impostor)
