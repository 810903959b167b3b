"""How many of a conditional generator's labelled identities a matcher tells apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.capacity.measuring import PartInputs, PartStep, PreparedSet
from engine.capacity.results import MeasuredSet, PartMeasurement
from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.data.dataset import Dataset, mean_faces
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import distinct_rows, nearest_matches


@dataclass(frozen=True, eq=False)
class Separation(PartMeasurement):
    """Each identity's nearest other one, by the mean cosine between their photos."""

    nearest: Integers  # −1 where there is none
    cosines: Doubles
    threshold: float
    distinct: int


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Compare the identities of every set that has some, if the distinct count is asked for."""
    for one in inputs.sets:
        if inputs.settings.counts_distinct and one.people is not None:
            pairs = len(one.people.values) ** 2
            yield one.step("Comparing identities", pairs, _separate, counts=True)


def _identity_rows(dataset: Dataset, groups: Sequence[Integers], progress: Progress) -> UnitRows:
    """A row for each identity. The product of two is the mean cosine between their photos.

    So a threshold for single photos fits them. It would not fit means at unit length, which have
    lost their photos' noise and are more alike than photos are.
    """
    lengths = np.array([dataset.lengths[rows].mean() for rows in groups], np.float32)
    return UnitRows(mean_faces(dataset, groups, progress), lengths)


def _separate(one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    assert one.people is not None
    threshold = known.counted_at[0]
    groups = [one.rows[own] for own in one.people.subset(one.rows).groups()]
    averaging, searching, counting = progress.split(1, 2, 1)
    identities = _identity_rows(one.dataset, groups, averaging)
    cosines, nearest = nearest_matches(identities, None, searching)
    distinct = len(distinct_rows(identities, threshold, counting))
    return known.adding(Separation(nearest, cosines, threshold, distinct))
