"""The largest clusters of look-alikes, for sets whose photos are at hand."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.capacity.angles import random_rows
from engine.capacity.measuring import PartInputs, PartStep, PreparedSet
from engine.capacity.results import MeasuredSet, PartMeasurement
from engine.core.arrays import Bytes, Integers
from engine.core.progress import Progress
from engine.data.splits import people_of
from engine.documents.document import Photo
from engine.documents.faces import face_of
from engine.pairwise.matches import match_graph

MAX_SEARCHED = 10_000
MAX_CLUSTERS, MAX_SHOWN = 12, 9


@dataclass(frozen=True)
class Cluster:
    """A face and those that match it."""

    centre: str
    size: int
    faces: tuple[Photo | None, ...]  # the centre, and others evenly from the closest to the least


@dataclass(frozen=True, eq=False)
class Clusters(PartMeasurement):
    """A set's largest clusters, which share no face."""

    threshold: float
    searched: int
    available: int  # the set's faces, or its identities
    of_identities: bool  # each identity stood in with one photo
    largest: tuple[Cluster, ...]


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Look for clusters in every set that has photos."""
    for one in inputs.sets:
        if one.dataset.photo(0):
            pairs = min(len(one.rows), MAX_SEARCHED) ** 2
            yield one.step("Gathering look-alikes", pairs, _add_clusters, counts=True)


def _add_clusters(one: PreparedSet, known: MeasuredSet, progress: Progress) -> MeasuredSet:
    dataset, rows, threshold = one.dataset, one.rows, known.counted_at[0]
    if one.people is not None:  # whose own photos are meant to look alike
        rows = rows[np.sort(np.unique(people_of(dataset)[rows], return_index=True)[1])]
    searched = rows[random_rows(len(rows), MAX_SEARCHED, one.settings.seed)]
    clusters = []
    for centre, matches in _stars(match_graph(one.unit(searched), threshold, progress)):
        cosines = dataset.unit[searched[matches]] @ dataset.unit[searched[[centre]]][0]
        places = np.linspace(0, len(matches) - 1, min(len(matches), MAX_SHOWN - 1)).round()
        shown = np.argsort(-cosines, kind="stable")[places.astype(np.int64)]
        others = (face_of(dataset, searched[matches[at]], f"{cosines[at]:.2f}") for at in shown)
        faces = face_of(dataset, searched[centre], "Centre"), *others
        clusters.append(Cluster(dataset.row_name(searched[centre]), 1 + len(matches), faces))
    found = Clusters(threshold, len(searched), len(rows), one.people is not None, tuple(clusters))
    return known.adding(found)


def _stars(graph: Bytes) -> Iterator[tuple[int, Integers]]:
    """The row with the most matches and those matches; then the same among the rest.

    Following chains of matches instead would join nearly all faces into one cluster.
    """
    left = np.ones(len(graph), np.bool_)
    for _ in range(MAX_CLUSTERS):
        open_matches = graph & np.packbits(left, bitorder="little")
        counts = np.bitwise_count(open_matches).sum(axis=1) * left
        centre = int(counts.argmax())
        if not counts[centre]:
            return
        matches = np.flatnonzero(np.unpackbits(open_matches[centre], bitorder="little"))
        left[centre] = left[matches] = False
        yield centre, matches
