"""θ on random subsets: it grows with the number of rows, so only equal numbers compare.

Rows are drawn without replacement, since a bootstrap of a minimum is biased.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.capacity.angles import Minima
from engine.capacity.settings import CapacitySettings
from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import lowest_cosines

LARGE_SUBSET = 20_000
LARGE_REPEATS = 3  # large subsets are slow, and differ little
_LADDER = [step * 10**power for power in range(1, 7) for step in (1, 2, 5)]


@dataclass(frozen=True, eq=False)
class Subsets:
    """Repeated subsets of one size. A set of just that size is its own single subset."""

    size: int
    minima: tuple[Minima, ...]

    def inter_angles(self, quantile: float) -> Doubles:
        """The lowest, median and highest θ."""
        return np.quantile([one.inter_angle(quantile) for one in self.minima], [0, 0.5, 1])


def random_rows(count: int, size: int, *seed: int) -> Integers:
    """`size` of `count` rows, or all if there are no more, in rising order."""
    return np.sort(np.random.default_rng(seed).choice(count, min(size, count), replace=False))


def draw_subsets(
    unit: UnitRows, whole: Minima, size: int, settings: CapacitySettings, progress: Progress
) -> Subsets:
    if size == len(unit):
        return Subsets(size, (whole,))
    minima = []
    for repeat, share in enumerate(progress.split(*[1.0] * _repeats(size, settings))):
        rows = random_rows(len(unit), size, settings.seed, size, repeat)
        minima.append(Minima.of(lowest_cosines(unit.subset(rows), share)[0]))
    return Subsets(size, tuple(minima))


def sample_curve(
    unit: UnitRows, whole: Minima, settings: CapacitySettings, progress: Progress
) -> tuple[Subsets, ...]:
    """Subsets of 10, 20, 50, 100… rows, and last the whole set."""
    sizes = _curve_sizes(len(unit))
    shares = progress.split(*(subset_pairs(len(unit), size, settings) for size in sizes))
    return tuple(
        draw_subsets(unit, whole, size, settings, share)
        for size, share in zip(sizes, shares, strict=True)
    )


def common_size(sizes: Sequence[int], settings: CapacitySettings) -> int | None:
    """The number of rows at which to compare sets of these sizes, if there is a comparison."""
    if settings.equal_size is not None or len(sizes) < 2:
        return settings.equal_size
    return sizes[0] if len(set(sizes)) == 1 else min(*sizes, LARGE_SUBSET)


def subset_pairs(count: int, size: int | None, settings: CapacitySettings) -> float:
    """The work of `draw_subsets`, for sharing out the progress bar."""
    return _repeats(size, settings) * size**2 / 2 if size and size < count else 0.0


def curve_pairs(count: int, settings: CapacitySettings) -> float:
    return sum(subset_pairs(count, size, settings) for size in _curve_sizes(count))


def _curve_sizes(count: int) -> list[int]:
    # Subsets of most of a set share so many rows that their spread would say little.
    return [*(size for size in _LADDER if 2 * size <= count), count]


def _repeats(size: int, settings: CapacitySettings) -> int:
    return min(settings.repeats, LARGE_REPEATS) if size > LARGE_SUBSET else settings.repeats
