"""One method's comparisons, whether they are swept tile by tile or listed one by one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.core.workers import blocks
from engine.data.labels import UNKNOWN, Labels
from engine.metrics.all_pairs import BinnedScores, pairs_rates
from engine.metrics.curve import ErrorCurve
from engine.metrics.intervals import PersonCounts, figure_thresholds, with_intervals
from engine.metrics.rates import ErrorRates, rates_from_curve
from engine.metrics.scored_pairs import ScoredPairs
from engine.pairwise.counting import AcceptedTally, GroupTally, KeyTile, Pairs, WorstTally
from engine.pairwise.counting_kernels import IGNORED, key_scores, lowest_keys_reaching

_BATCH = 1 << 18


@dataclass(frozen=True, eq=False)
class Measurement:
    """Error rates with intervals, and the worst pairs of each kind."""

    rates: ErrorRates
    curve: ErrorCurve  # not thinned
    worst_impostor: ScoredPairs
    worst_genuine: ScoredPairs


@dataclass(frozen=True, eq=False)
class GroupCounts:
    """The errors of each group's pairs."""

    curves: list[ErrorCurve]  # of each group, and last of the pairs across groups
    people: list[PersonCounts]  # of each group, at the shared threshold


class Comparisons(Protocol):
    """One method's scored pairs, and what can be counted from them."""

    def rates(self, targets: Sequence[float], progress: Progress) -> ErrorRates:
        """The error rates without intervals, and so sooner than from `measure`."""

    def stepped_curve(self, progress: Progress) -> ErrorCurve:
        """The whole curve, for scores that move in steps."""

    def measure(
        self, targets: Sequence[float], thresholds: Sequence[float], worst: int, progress: Progress
    ) -> Measurement:
        """The rates with intervals and `worst` pairs. The curve is exact at `thresholds` too."""

    def by_group(
        self, groups: Labels, thresholds: Doubles, shared: float, progress: Progress
    ) -> GroupCounts:
        """Count errors by group at rising `thresholds`, which go from accepting all to none."""

    def batches(self, progress: Progress) -> Iterator[ScoredPairs]:
        """Every pair with its score, a few at a time."""

    def rounds(self) -> Sequence[Comparisons]:
        """The comparisons of each round of the experiment by themselves."""


@dataclass(frozen=True, eq=False)
class SweptComparisons:
    """All pairs, scored tile by tile for each question and never held at once."""

    pairs: Pairs

    def rates(self, targets: Sequence[float], progress: Progress) -> ErrorRates:
        return pairs_rates(self.pairs, targets, progress)

    def stepped_curve(self, progress: Progress) -> ErrorCurve:
        return BinnedScores(self.pairs, None, progress).curve

    def measure(
        self, targets: Sequence[float], thresholds: Sequence[float], worst: int, progress: Progress
    ) -> Measurement:
        codes, steps = self.pairs.codes, self.pairs.steps
        first, second = progress.split(3, 2)
        binned = BinnedScores(self.pairs, targets, first)
        figures = figure_thresholds(binned.curve, targets)
        accepted = AcceptedTally(len(codes), self._cuts([*figures.values()]))
        extremes = WorstTally(worst)
        resolved = binned.resolve(second, thresholds, [accepted, extremes], worst)
        rates = rates_from_curve(resolved.curve, targets, steps, resolved.centres)
        counts = PersonCounts.of_rows(accepted.result(), codes)
        rates = with_intervals(rates, counts, [*figures], resolved.curve)
        impostor, genuine = (self._scored(*side) for side in extremes.result())
        return Measurement(rates, resolved.curve, impostor, genuine)

    def by_group(
        self, groups: Labels, thresholds: Doubles, shared: float, progress: Progress
    ) -> GroupCounts:
        cells = GroupTally(groups.codes, len(groups.values), self._cuts(thresholds.tolist()))
        accepted = AcceptedTally(len(groups), self._cuts([shared]), groups.codes)
        self.pairs.count([cells, accepted], progress)
        curves = [
            ErrorCurve(thresholds, impostor[-1] - impostor, genuine)
            for impostor, genuine in zip(*cells.result(), strict=True)
        ]
        counts, codes = accepted.result(), self.pairs.codes
        people = [PersonCounts.of_rows(counts[..., rows], codes[rows]) for rows in groups.groups()]
        return GroupCounts(curves, people)

    def batches(self, progress: Progress) -> Iterator[ScoredPairs]:
        for tile in self.pairs.sweep(lambda tile: tile, progress):
            yield self._tile_pairs(tile)

    def rounds(self) -> Sequence[Comparisons]:
        return [SweptComparisons(replace(self.pairs, blocks=[one])) for one in self.pairs.blocks]

    def _tile_pairs(self, tile: KeyTile) -> ScoredPairs:
        rows, columns = np.nonzero(tile.keys != IGNORED)
        return self._scored(tile.keys[rows, columns], tile.rows[rows], tile.columns[columns])

    def _scored(self, keys: Integers, references: Integers, probes: Integers) -> ScoredPairs:
        genuine = self.pairs.codes[references] == self.pairs.codes[probes]
        return ScoredPairs(references, probes, genuine, key_scores(keys, self.pairs.steps))

    def _cuts(self, thresholds: Sequence[float]) -> Integers:
        return lowest_keys_reaching(np.array(thresholds), self.pairs.steps)


@dataclass(frozen=True, eq=False)
class ListedComparisons:
    """Listed or sampled pairs, whose scores are held."""

    pairs: ScoredPairs
    codes: Integers  # who each row shows
    steps: int | None
    starts: tuple[int, ...] = (0,)  # where each round's pairs begin

    def rates(self, targets: Sequence[float], progress: Progress) -> ErrorRates:
        return rates_from_curve(self.pairs.curve(), targets, self.steps)

    def stepped_curve(self, progress: Progress) -> ErrorCurve:
        return self.pairs.curve()

    def measure(
        self, targets: Sequence[float], thresholds: Sequence[float], worst: int, progress: Progress
    ) -> Measurement:
        pairs, curve = self.pairs, self.pairs.curve()
        rates = rates_from_curve(curve, targets, self.steps)
        rates = pairs.add_intervals(rates, curve, self.codes, progress)
        impostor, genuine = (pairs.subset(pairs.worst(side, worst)) for side in (False, True))
        return Measurement(rates, curve, impostor, genuine)

    def by_group(
        self, groups: Labels, thresholds: Doubles, shared: float, progress: Progress
    ) -> GroupCounts:
        first, second = groups.codes[self.pairs.references], groups.codes[self.pairs.probes]
        count = len(groups.values)
        group_of = np.where((first == second) | (first == UNKNOWN), first, count)
        group_of[second == UNKNOWN] = UNKNOWN
        parts = [self.pairs.subset(group_of == group) for group in range(count + 1)]
        return GroupCounts(
            [part.curve() for part in parts],
            [part.person_counts(self.codes, [shared], progress) for part in parts[:-1]],
        )

    def batches(self, progress: Progress) -> Iterator[ScoredPairs]:
        for part in blocks(len(self.pairs.scores), _BATCH):
            progress.report(part.start / len(self.pairs.scores))
            yield self.pairs.subset(part)

    def rounds(self) -> Sequence[Comparisons]:
        parts = map(slice, self.starts, [*self.starts[1:], None])
        return [ListedComparisons(self.pairs.subset(one), self.codes, self.steps) for one in parts]
