"""The few rows that are farthest from most others, and what θ would be without them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.capacity.angles import Angles, Minima
from engine.capacity.measuring import PartInputs, PartStep, PreparedSet
from engine.capacity.results import MeasuredSet, PartMeasurement
from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.unit_rows import UnitRows
from engine.documents.document import Photo
from engine.documents.faces import face_of
from engine.pairwise.extremes import lowest_cosines, nearest_matches
from engine.pairwise.scorers import CosineScorer
from engine.pairwise.tiles import score_matrix

MAX_OUTLIERS = 10
_ROWS_PER_OUTLIER = 10  # so that a small set keeps nine tenths of its rows


@dataclass(frozen=True, eq=False)
class Outlier:
    """A row that is the farthest one for many others."""

    name: str
    face: Photo | None
    share: float  # of the rows whose lowest cosine is to this one
    without: Minima  # of the set without this row and the outliers before it


@dataclass(frozen=True, eq=False)
class Outliers(PartMeasurement):
    """A set's outliers, commonest first."""

    rows: tuple[Outlier, ...]


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Look for outliers in every set."""
    for one in inputs.sets:
        yield one.step("Looking for outliers", len(one.rows) ** 2 / 4, _add_outliers, early=True)


def _add_outliers(one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    return known.adding(Outliers(_find_outliers(one.dataset, one.rows, known.angles, progress)))


def _find_outliers(
    dataset: Dataset, measured: Integers, angles: Angles, progress: Progress
) -> tuple[Outlier, ...]:
    """The fewest rows that supply half of the minima, up to `MAX_OUTLIERS`, commonest first.

    `angles` are those of the `measured` rows.
    """
    unit = dataset.unit.subset(measured)
    shares = np.bincount(angles.partners, minlength=len(unit)) / len(unit)
    rows = np.argsort(-shares, kind="stable")
    needed = int(np.searchsorted(np.cumsum(shares[rows]), 0.5)) + 1
    rows = rows[: min(needed, MAX_OUTLIERS, len(unit) // _ROWS_PER_OUTLIER)]
    if not len(rows):
        return ()
    removing, restoring = progress.split(len(unit), len(rows))
    lowest = _lowest_without(unit, angles, rows, removing)
    cosines = score_matrix(CosineScorer(unit.subset(rows), unit), restoring)
    # With all of them out, putting them back one by one needs only their own cosines.
    outliers: list[Outlier] = []
    for row, its_cosines in zip(rows.tolist()[::-1], cosines[::-1], strict=True):
        present = ~np.isnan(lowest)
        named = dataset.row_name(measured[row]), face_of(dataset, measured[row])
        without = Minima.of(lowest[present].repeat(angles.copies[present]))
        outliers.insert(0, Outlier(*named, float(shares[row]), without))
        lowest = np.minimum(lowest, its_cosines)
        lowest[row] = its_cosines[present].min()
    return tuple(outliers)


def _lowest_without(unit: UnitRows, angles: Angles, rows: Integers, progress: Progress) -> Doubles:
    """Each row's lowest cosine once `rows` are gone, and NaN for those."""
    rest = np.delete(np.arange(len(unit)), rows)
    bereft = rest[np.isin(angles.partners[rest], rows)]
    lowest = angles.lowest.copy()
    lowest[rows] = np.nan
    if 2 * len(bereft) > len(rest):
        lowest[rest] = lowest_cosines(unit.subset(rest), progress)[0]
    else:
        # The farthest row from a point is the nearest to its antipode.
        antipodes = replace(unit, lengths=-unit.lengths).subset(bereft)
        lowest[bereft] = -nearest_matches(antipodes, unit.subset(rest), progress)[0]
    return lowest
