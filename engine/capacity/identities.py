"""How many of a conditional generator's labelled identities a matcher tells apart."""

from collections.abc import Iterator
from dataclasses import dataclass

from engine.capacity.matchers import Matcher
from engine.capacity.measuring import PartInputs, PartStep, PreparedSet
from engine.capacity.results import MeasuredSet, PartMeasurement
from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.data.dataset import mean_faces
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import distinct_rows, nearest_matches


@dataclass(frozen=True, eq=False)
class Separation(PartMeasurement):
    """Each identity's nearest other one, by their mean embeddings."""

    nearest: Integers  # −1 where there is none
    cosines: Doubles
    threshold: float
    distinct: int

    def lags(self, matcher: Matcher) -> bool:
        return self.threshold != matcher.strictest


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Compare the identities of every set that has some, if the distinct count is asked for."""
    for one in inputs.sets:
        if inputs.settings.distinct and one.people is not None:
            yield one.step("Comparing identities", len(one.people.values) ** 2, _separate)


def _separate(one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    assert one.people is not None
    threshold = known.matchers[0].strictest
    groups = [one.rows[own] for own in one.people.subset(one.rows).groups()]
    averaging, searching, counting = progress.split(1, 2, 1)
    means = UnitRows.of(mean_faces(one.dataset, groups, averaging))
    cosines, nearest = nearest_matches(means, None, searching)
    distinct = len(distinct_rows(means, threshold, counting))
    return known.adding(Separation(nearest, cosines, threshold, distinct))
