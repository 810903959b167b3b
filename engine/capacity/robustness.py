"""How θ depends on the number of rows: the sets at equal size, and each at rising sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from engine.capacity.angles import Subsets, common_size, draw_subsets, subset_pairs
from engine.capacity.measuring import PartInputs, PartStep, PreparedSet
from engine.capacity.results import MeasuredSet, PartMeasurement, Population
from engine.capacity.settings import CapacitySettings
from engine.core.progress import Progress
from engine.data.unit_rows import UnitRows

_LADDER = [step * 10**power for power in range(1, 7) for step in (1, 2, 5)]


@dataclass(frozen=True, eq=False)
class SampleCurve(PartMeasurement):
    """Subsets of 10, 20, 50, 100… rows, and last the whole set."""

    subsets: tuple[Subsets, ...]


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Bring the sets to one size if they are compared, and trace their curves if asked to."""
    settings = inputs.settings
    size = common_size([len(one.rows) for one in inputs.sets], settings)
    for one in inputs.sets:
        if size is not None:
            pairs = subset_pairs(len(one.rows), size, settings)
            yield one.step("Comparing at equal size", pairs, partial(_equalise, size))
        if settings.sample_curve:
            yield one.step("Drawing subsets", sum(_curve_pairs(one).values()), _trace_curve)


def at_equal_size(
    population: Population,
    unit: UnitRows,
    size: int | None,
    settings: CapacitySettings,
    progress: Progress,
) -> Population:
    """The population with subsets of `size` of its rows, `unit`, if it has that many."""
    if population.angles is None or size is None or size > len(unit):
        return population
    subsets = draw_subsets(unit, population.angles.minima, size, settings, progress)
    return replace(population, equal_size=subsets)


def _equalise(size: int, one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    whole = at_equal_size(known.whole, one.unit(one.rows), size, one.settings, progress)
    return replace(known, whole=whole)


def _trace_curve(one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    unit, pairs = one.unit(one.rows), _curve_pairs(one)
    subsets = tuple(
        draw_subsets(unit, known.angles.minima, size, one.settings, share)
        for size, share in zip(pairs, progress.split(*pairs.values()), strict=True)
    )
    return known.adding(SampleCurve(subsets))


def _curve_pairs(one: PreparedSet) -> dict[int, float]:
    """The sizes on the set's curve, each with the work that it takes."""
    count = len(one.rows)
    # Subsets of most of a set share so many rows that their spread would say little.
    sizes = [*(size for size in _LADDER if 2 * size <= count), count]
    return {size: subset_pairs(count, size, one.settings) for size in sizes}
