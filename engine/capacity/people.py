"""Which labels count as people, and how many of those people a matcher tells apart."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.capacity.settings import CapacitySettings
from engine.core.arrays import Doubles, Integers
from engine.core.progress import Progress
from engine.data.dataset import Dataset, mean_faces
from engine.data.labels import Labels
from engine.data.unit_rows import UnitRows
from engine.pairwise.extremes import distinct_rows, nearest_matches


@dataclass(frozen=True, eq=False)
class Separation:
    """Each identity's nearest other one, by their mean embeddings."""

    nearest: Integers  # −1 where there is none
    cosines: Doubles
    threshold: float
    distinct: int


def confirmed_people(dataset: Dataset, settings: CapacitySettings) -> Labels | None:
    """Generators write shards and categories as sub-folders too, so those need confirming."""
    unconfirmed = dataset.identities_from_folders and not settings.folders_are_people
    return None if unconfirmed else dataset.identities


def conditioning_people(
    dataset: Dataset, rows: Integers, settings: CapacitySettings
) -> Labels | None:
    """The identities from which φ is measured, or None for an unconditional estimate."""
    people = None if settings.unconditional else confirmed_people(dataset, settings)
    return people if people is not None and (people.subset(rows).counts() > 1).any() else None


def measure_separation(
    data: Dataset, groups: Sequence[Integers], threshold: float, progress: Progress
) -> Separation:
    """`groups` holds each identity's rows."""
    averaging, searching, counting = progress.split(1, 2, 1)
    means = UnitRows.of(mean_faces(data, groups, averaging))
    cosines, nearest = nearest_matches(means, None, searching)
    return Separation(nearest, cosines, threshold, len(distinct_rows(means, threshold, counting)))
