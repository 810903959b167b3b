"""Exact error rates of very many pairs, without keeping their scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Doubles, Integers
from engine.pairwise.counting import BinTally, Block, KeyCounts, Pairs, PlaceTally, Tally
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
    block = Block(scorer, np.arange(len(codes)))
    if probe_codes is not None:
        block = Block(scorer, block.references, len(codes) + np.arange(len(probe_codes)))
        codes = np.concatenate([codes, probe_codes])
    return pairs_rates(Pairs([block], codes), targets, progress)


def pairs_rates(pairs: Pairs, targets: Sequence[float], progress: Progress) -> ErrorRates:
    first, second = progress.split(1, 0 if pairs.steps else 1)
    resolved = BinnedScores(pairs, first).resolve(targets, second)
    return rates_from_curve(resolved.curve, targets, pairs.steps, resolved.centres)


@dataclass(frozen=True, eq=False)
class Resolved:
    """A curve with every score near the thresholds asked for, and whole bins elsewhere."""

    curve: ErrorCurve
    centres: Doubles | None = None


class BinnedScores:
    """The first of two sweeps: it shows in which few bins each threshold must lie."""

    def __init__(self, pairs: Pairs, progress: Progress) -> None:
        self._pairs = pairs
        tally = BinTally()
        pairs.count([tally], progress)
        self._counts = tally.result()
        self.curve = self._curve(self._counts)

    def resolve(
        self,
        targets: Sequence[float],
        progress: Progress,
        thresholds: Sequence[float] = (),
        also: Sequence[Tally] = (),
    ) -> Resolved:
        """The second sweep, which the tallies in `also` share. Steps need no resolving."""
        if self._pairs.steps:
            if also:
                self._pairs.count(also, progress)
            return Resolved(self.curve)
        chosen = self._deciding_bins(targets, thresholds)
        tally = PlaceTally(self._counts, chosen)
        self._pairs.count([tally, *also], progress)
        counts = tally.result()
        whole_bins = np.isin(counts.keys, np.delete(self._counts.keys, chosen))
        centres = key_scores(counts.keys + whole_bins * (PLACES // 2), None)
        return Resolved(self._curve(counts), centres)

    def _deciding_bins(self, targets: Sequence[float], thresholds: Sequence[float]) -> Integers:
        """The bins on both sides of each threshold, and those too crowded to draw as one point."""
        curve, bins = self.curve, len(self._counts.keys)
        given = np.searchsorted(curve.thresholds[:-1], thresholds)
        after = np.array([curve.crossing(), *map(curve.first_within, targets), *given, bins])
        shares = np.fmax(np.diff(curve.fnmr), 0) - np.fmin(np.diff(curve.fmr), 0)
        chosen = np.unique([*after - 1, *after, *np.flatnonzero(shares > _CROWDED_SHARE)])
        return chosen[(chosen >= 0) & (chosen < bins)]

    def _curve(self, counts: KeyCounts) -> ErrorCurve:
        scores = key_scores(counts.keys, self._pairs.steps)
        return ErrorCurve.from_counts(scores, counts.genuine, counts.impostor)
