"""The distinct count: how many faces a matcher tells apart, in each set and in the real one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.capacity.forecast import MIN_PHOTOS, Forecast, Walks, backtest
from engine.capacity.measuring import PartInputs, PartStep, PreparedSet
from engine.capacity.results import Distinct, MeasuredSet, PartMeasurement
from engine.core.arrays import Integers
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.splits import stream
from engine.pairwise.extremes import distinct_rows


@dataclass(frozen=True, eq=False)
class RealCount(PartMeasurement):
    """The distinct count of as many real faces as a set has rows, or of all if there are fewer."""

    distinct: Distinct


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Count every set, and the real faces beside it, if the distinct count is asked for."""
    if not inputs.settings.counts_distinct:
        return
    count_real = partial(_count_real, {})
    for one in inputs.sets:
        rows = len(one.rows)
        yield one.step("Counting distinct faces", rows**2 / 2, _count_set, early=True, counts=True)
        if one.real is not None:
            pairs = min(rows, len(one.real)) ** 2 / 2
            yield one.step("Counting real faces", pairs, count_real, counts=True)


def count_distinct(
    one: PreparedSet,
    given: Integers,
    known: MeasuredSet,
    progress: Progress,
    *,
    forecast: bool = False,
) -> tuple[Distinct, ...]:
    """Count the `given` rows at each threshold that is read, with a `forecast` if asked."""
    rows, draws, seed = one.unrepeated(given), one.drawn(given), one.settings.seed
    thresholds = dict.fromkeys(known.counted_at)
    return tuple(
        _count(one.dataset, rows, draws, threshold, seed, share, forecast=forecast)
        for threshold, share in zip(thresholds, progress.split(*[1] * len(thresholds)), strict=True)
    )


def _count(
    dataset: Dataset,
    rows: Integers,
    draws: Integers,
    threshold: float,
    seed: int,
    progress: Progress,
    *,
    forecast: bool = False,
) -> Distinct:
    """Walk through `rows` in their order, and through `draws` in random ones."""
    in_order, matching, walking, halving, testing = progress.split(1, 1, 3, 2 * forecast, forecast)
    steps = distinct_rows(dataset.unit.subset(rows), threshold, in_order)
    walks = Walks(dataset.unit.subset(draws), threshold, stream(seed, "orders"), matching)
    everyone = np.arange(len(draws))
    count = Distinct(threshold, rows[steps], steps, len(rows), walks.growth(everyone, walking))
    if not forecast or len(draws) < MIN_PHOTOS:
        return count
    foretold = Forecast.of(walks, everyone, count.growth, halving)
    return replace(count, forecast=foretold, backtest=backtest(walks, count.growth, testing))


def _count_set(one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    counts = count_distinct(one, np.arange(len(one.dataset)), known, progress, forecast=True)
    return replace(known, whole=replace(known.whole, distinct=counts))


def _count_real(
    counted: dict[tuple[int, float], Distinct],
    one: PreparedSet,
    known: MeasuredSet,
    progress: Progress,
) -> MeasuredSet:
    """Add the count of the real faces. Sets of one size share it through `counted`."""
    real, seed = one.real, one.settings.seed
    assert real is not None
    size, threshold = min(len(one.rows), len(real)), known.counted_at[0]
    if (size, threshold) not in counted:
        # Real sets are often sorted, so their first rows would not stand for them.
        rows = np.random.default_rng(seed).permutation(len(real))[:size]
        counted[size, threshold] = _count(real, rows, rows, threshold, seed, progress)
    return known.adding(RealCount(counted[size, threshold]))
