"""The distinct count: how many rows a matcher tells apart, in each set and in the real one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.capacity.matchers import Matcher
from engine.capacity.measuring import PartInputs, PartStep, PreparedSet
from engine.capacity.results import Distinct, MeasuredSet, PartMeasurement
from engine.core.arrays import Integers
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.pairwise.extremes import distinct_rows


@dataclass(frozen=True, eq=False)
class RealCount(PartMeasurement):
    """The distinct count of as many real faces as a set has rows, or of all if there are fewer."""

    distinct: Distinct

    def lags(self, matcher: Matcher) -> bool:
        return self.distinct.threshold != matcher.strictest


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Count every set, and the real faces beside it, if the distinct count is asked for."""
    if not inputs.settings.distinct:
        return
    for one in inputs.sets:
        rows = len(one.rows)
        yield one.step("Counting distinct faces", rows**2 / 8, _count_set, early=True)
        if one.real is not None:
            yield one.step("Counting real faces", min(rows, len(one.real)) ** 2 / 4, _count_real)


def count_distinct(
    dataset: Dataset, rows: Integers, matchers: Sequence[Matcher], progress: Progress
) -> tuple[Distinct, ...]:
    """Walk through `rows` in their order, once for each strictest threshold of `matchers`."""
    thresholds = dict.fromkeys(matcher.strictest for matcher in matchers)
    shares = progress.split(*[1.0] * len(thresholds))
    unit, counts = dataset.unit.subset(rows), []
    for threshold, share in zip(thresholds, shares, strict=True):
        steps = distinct_rows(unit, threshold, share)
        counts.append(Distinct(threshold, rows[steps], steps, len(rows)))
    return tuple(counts)


def _count_set(one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    counts = count_distinct(one.dataset, one.rows, known.matchers, progress)
    return replace(known, whole=replace(known.whole, distinct=counts))


def _count_real(one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    assert one.real is not None
    # Real sets are often sorted, so their first rows would not stand for them.
    shuffled = np.random.default_rng(one.settings.seed).permutation(len(one.real))
    (count,) = count_distinct(one.real, shuffled[: len(one.rows)], known.matchers[:1], progress)
    return known.adding(RealCount(count))
