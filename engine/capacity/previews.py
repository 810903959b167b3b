"""A first estimate of a large set's θ, from the exact minima of some random rows.

Each drawn row is compared with the whole set, so its minimum is one of those that give θ. The
minima within a subset would make θ too narrow.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr

from engine.capacity.angles import Minima, random_rows
from engine.capacity.estimates import Estimate, intra_angle
from engine.capacity.geometry import half_angle
from engine.capacity.matchers import Matcher
from engine.capacity.measuring import PreparedSet
from engine.capacity.results import PartMeasurement
from engine.core.progress import Progress
from engine.pairwise.extremes import lowest_cosines_to

CONFIDENCE = 0.95
_LARGE_SET = 50_000  # rows, below which the exact value is a few seconds away
_FEWEST_DRAWN, _MOST_DRAWN = 512, 2000
_DRAWN_SHARE = 0.005  # of the rows, which meet twice that share of the pairs


@dataclass(frozen=True)
class SetPreview:
    """What `drawn` of a set's `given` rows tell."""

    number: int  # the set's place in the run
    name: str
    inter_angle: float
    interval: tuple[float, float]  # of θ
    drawn: int
    given: int
    bound: Estimate | None = None  # once the thresholds and φ are known


@dataclass(frozen=True)
class Previews(PartMeasurement):
    """The previews of the sets that are yet to be measured. Only partial results hold them."""

    sets: tuple[SetPreview, ...]


def preview_pairs(one: PreparedSet) -> int:
    """The work of a set's preview, which is 0 if it needs none."""
    return _drawn(one) * len(one.rows) if len(one.rows) >= _LARGE_SET else 0


def preview_sets(sets: Sequence[PreparedSet], progress: Progress) -> list[SetPreview]:
    """An estimate of θ for each large set."""
    shares = progress.split(*map(preview_pairs, sets))
    return [_preview(at, one, shares[at]) for at, one in enumerate(sets) if preview_pairs(one)]


def with_bound(
    preview: SetPreview, one: PreparedSet, matcher: Matcher, progress: Progress
) -> SetPreview:
    """The preview with the bound that follows from its θ and the exact φ."""
    settings, dimension = one.settings, one.dataset.dimension
    angles = preview.inter_angle, intra_angle(one.identities(progress), matcher, settings)
    return replace(preview, bound=Estimate(one.title, dimension, *angles, matcher, at=settings.at))


def inter_angle_interval(drawn: Minima, quantile: float) -> tuple[float, float]:
    """The interval of a set's θ, from order statistics of the minima of random rows.

    How many of them lie below the set's quantile is binomial, whatever their distribution. Where
    too few were drawn to close a side, it reaches as far as a half-angle can.
    """
    count, tail = len(drawn.cosines), (1 - CONFIDENCE) / 2
    fewest, most = np.searchsorted(bdtr(np.arange(count + 1), count, quantile), [tail, 1 - tail])
    ranked = np.r_[-1.0, drawn.cosines, 1.0]
    return float(half_angle(ranked[most + 1])), float(half_angle(ranked[fewest]))


def _drawn(one: PreparedSet) -> int:
    return min(max(round(_DRAWN_SHARE * len(one.rows)), _FEWEST_DRAWN), _MOST_DRAWN)


def _preview(number: int, one: PreparedSet, progress: Progress) -> SetPreview:
    dataset, quantile = one.dataset, one.settings.quantile
    # Exact repeats may be drawn too, since they weigh in θ's quantile.
    rows = random_rows(len(dataset), _drawn(one), one.settings.seed)
    minima = Minima.of(lowest_cosines_to(dataset.unit.subset(rows), one.unit(one.rows), progress))
    angle, interval = minima.inter_angle(quantile), inter_angle_interval(minima, quantile)
    return SetPreview(number, one.title, angle, interval, len(rows), len(dataset))
