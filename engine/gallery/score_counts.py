"""Impostor scores as counts on a fine grid, and the thresholds that they support."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable
from statistics import NormalDist

import numpy as np
from msgspec import Struct

from engine.core.arrays import Doubles, Integers

# A count less likely than this contradicts a stated FMR. The bar is higher for pairs that are too
# few to measure that FMR, since the threshold that they support lies far out.
_SURPRISE, _SURPRISE_OF_FEW = 0.02, 0.001
_RISK = 0.03  # that the FMR on strangers is more than twice the target
# Some faces are matched far more often than others, so an FMR measured on n people has a relative
# variance of about this over n, however many pairs they form.
_PERSON_VARIANCE = 6
_PERSON_MEAN_VARIANCE = 0.1  # the same for their mean score, in the variance of single scores
_PERSON_SPREAD_VARIANCE = 0.03  # and for the spread of their scores, relative
_TAIL, _TAIL_DOUBT = 1.1, 0.2  # real tails lie further out than normal ones, give or take spreads
_RULE_OF_THREE = 3  # false matches to expect, for pairs to say anything of an FMR
_QUARTILES_APART = 1.349  # in standard deviations of a normal law


class ScoreCounts(Struct, frozen=True):
    """A histogram of impostor scores, in which nothing names a pair.

    `counts[i]` scores lie from (first + i) / scale up to the next edge.
    """

    people: int  # whose rows were the probes
    scale: float
    first: float
    counts: tuple[int, ...]

    @classmethod
    def pooled(cls, parts: Iterable[ScoreCounts], people: int) -> ScoreCounts:
        """The sum of counts on one grid."""
        filled = [part for part in parts if part.counts]
        if not filled:
            return cls(people, 1, 0, ())
        first = min(part.first for part in filled)
        end = max(part.first + len(part.counts) for part in filled)
        counts = np.zeros(round(end - first), np.int64)
        for part in filled:
            counts[round(part.first - first) :][: len(part.counts)] += part.counts
        return cls(people, filled[0].scale, first, tuple(counts.tolist()))

    @property
    def pairs(self) -> int:
        return sum(self.counts)

    @property
    def edges(self) -> Doubles:
        return (self.first + np.arange(len(self.counts) + 1)) / self.scale

    @property
    def mean(self) -> float:
        return float(np.average(self.edges[:-1], weights=self.counts))

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    @property
    def spread(self) -> float:
        """Their standard deviation, told from the quartiles so that a few outliers do nothing."""
        return (self.quantile(0.75) - self.quantile(0.25)) / _QUARTILES_APART

    def quantile(self, share: float) -> float:
        return float(self.edges[np.searchsorted(np.cumsum(self.counts), share * self.pairs)])

    def fmr(self, threshold: float) -> float:
        return self._false_matches(threshold) / self.pairs

    def contradict(self, threshold: float, fmr: float, usual: ScoreCounts | None = None) -> bool:
        """Whether they show that the threshold's FMR is clearly above `fmr`.

        Few pairs show it sooner by their mean: the `usual` scores, moved as far, would pass.
        """
        plenty = fmr * self.pairs >= 2 * _RULE_OF_THREE
        if usual and not plenty:
            error = usual.spread * math.sqrt(1 / self.pairs + _PERSON_MEAN_VARIANCE / self.people)
            if usual.fmr(threshold - (self.mean - usual.mean - 3 * error)) > 2 * fmr:
                return True
        count = round(self._false_matches(threshold)) if self.counts else 0
        surprise = _SURPRISE if plenty else _SURPRISE_OF_FEW
        return count > 0 and self._chance_of_reaching(count, fmr) <= surprise

    def supported(self, target: float, least_spread: float = 0.0) -> tuple[float, float]:
        """The lowest threshold that holds the `target` FMR on strangers, and the FMR to state.

        With plenty of pairs, that is the target's quantile and its measured FMR. Few could have
        been lucky, so the threshold gets a margin, and only the target can be stated.
        """
        plain = math.floor(round(target * self.pairs, 6))
        doubled = min(2 * target, 1.0)

        def unremarkable(count: int) -> bool:
            return 1 - self._chance_of_reaching(count + 1, doubled) > _RISK

        allowed = bisect_left(range(plain + 1), True, key=unremarkable) - 1
        threshold = float(self.edges[np.argmax(self._reaching() <= max(allowed, 0))])
        if allowed == plain:
            return threshold, self.fmr(threshold)
        if allowed < 0:
            # Past the highest score, a normal tail falls by more than e per half a spread.
            missing = max(0.0, math.log(_RULE_OF_THREE / (target * self.pairs)))
            threshold += max(self.spread, least_spread) * (missing / 2 + 2 / self.people)
        return threshold, target

    def estimated(self, target: float) -> tuple[float, float]:
        """The best guess at a threshold that these pairs are too few for, and a likely worst FMR.

        It follows a bell curve, but lets no more of the pairs pass than the target allows.
        """
        normal, pairs = NormalDist(), self.pairs
        far = _TAIL * normal.inv_cdf(1 - target)
        variance = np.cov(self.edges[:-1], fweights=self.counts)
        lowest = self.edges[np.argmax(self._reaching() <= target * pairs)]
        mean_doubt = 1 / pairs + _PERSON_MEAN_VARIANCE / self.people
        spread_doubt = 0.5 / (pairs - 1) + _PERSON_SPREAD_VARIANCE / self.people
        error = math.sqrt(mean_doubt + far**2 * spread_doubt + _TAIL_DOUBT**2)
        worst = normal.cdf((normal.inv_cdf(0.95) * error - far) / _TAIL)
        return max(self.mean + far * math.sqrt(variance), float(lowest)), worst

    def _reaching(self) -> Integers:
        """How many scores are at or above each edge."""
        return np.asarray(self.pairs - np.cumulative_sum(self.counts, include_initial=True))

    def _false_matches(self, threshold: float) -> float:
        return float(np.interp(threshold, self.edges, self._reaching()))

    def _chance_of_reaching(self, count: int, fmr: float) -> float:
        """The chance of `count` false matches or more at a true FMR of `fmr`."""
        from scipy.special import betainc  # SciPy is slow to import

        shape, mean = max(1, self.people) / _PERSON_VARIANCE, fmr * self.pairs
        return float(betainc(count, shape, mean / (mean + shape)))
