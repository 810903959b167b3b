"""The groups of an attribute, each measured like a set of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from engine.capacity.angles import common_size, subset_pairs
from engine.capacity.distinct import count_distinct
from engine.capacity.diversity import RealFaces, count_lookalikes, measure_vendi, real_faces
from engine.capacity.lookalikes import SAMPLED_ROWS
from engine.capacity.measuring import PartInputs, PartStep, PreparedSet
from engine.capacity.results import MeasuredSet, Population
from engine.capacity.robustness import at_equal_size
from engine.core.arrays import Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.attributes import attribute_groups, by_majority
from engine.data.labels import UNKNOWN

MAX_GROUPS = 200
_COUNTING_COST = 2


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Measure the groups of every set that has the attribute. Raises InputError if none has."""
    settings = inputs.settings
    if settings.by is None:
        return
    grouped = {one: groups for one in inputs.sets if (groups := group_rows(one, settings.by))}
    if not grouped:
        inputs.sets[0].dataset.attribute(settings.by, "by")  # raises, naming those that it has
        raise InputError(f"No photo has a value of “{settings.by}”.", "by")
    sizes = {one: _estimable_sizes(one, groups) for one, groups in grouped.items()}
    size = common_size([rows for own in sizes.values() for rows in own], settings)
    for one, groups in grouped.items():
        pairs = sum(rows**2 + subset_pairs(rows, size, settings) for rows in sizes[one])
        yield one.step("Measuring groups", pairs, partial(_measure_groups, groups, size))
        pairs = sum(min(rows, SAMPLED_ROWS) ** 2 for rows in sizes[one]) * _COUNTING_COST
        count = partial(_count_groups, groups, real_faces(inputs))
        yield one.step("Counting in groups", pairs, count, counts=True)


def group_rows(one: PreparedSet, by: str) -> dict[str, Integers]:
    """Each group's rows, repeats included. A person belongs to the group of most of their rows."""
    if by.strip().lower() not in one.dataset.attributes:
        return {}
    groups = attribute_groups(one.dataset, by, one.settings.band_width, "by")
    if one.people is not None:
        votes = np.where(one.repeated & one.people.known, UNKNOWN, groups.codes)
        groups = by_majority(replace(groups, codes=votes), one.people)
    if len(groups.values) > MAX_GROUPS:
        raise InputError(
            f"“{by}” splits {one.title} into {len(groups.values):,} groups, and the limit is "
            f"{MAX_GROUPS}. Choose another attribute, or wider bands.",
            "by",
        )
    named = zip(groups.values, groups.groups(), strict=True)
    return {name: given for name, given in named if len(one.unrepeated(given))}


def _estimable_sizes(one: PreparedSet, groups: Mapping[str, Integers]) -> list[int]:
    sizes = (len(one.unrepeated(given)) for given in groups.values())
    return [size for size in sizes if size >= one.settings.smallest_group]


def _measure_groups(
    groups: Mapping[str, Integers],
    equal_size: int | None,
    one: PreparedSet,
    known: MeasuredSet,
    progress: Progress,
) -> MeasuredSet:
    shares = progress.split(*(len(rows) ** 2 for rows in groups.values()))
    measured = []
    for (name, given), share in zip(groups.items(), shares, strict=True):
        rows = one.unrepeated(given)
        group = Population(name, len(rows), len(given) - len(rows), None)
        measuring, drawing, scoring = share.split(1, 2, 0.1)
        if len(rows) >= one.settings.smallest_group:
            group = one.measure_population(name, given, measuring)
            group = at_equal_size(group, one.unit(rows), equal_size, one.settings, drawing)
            group = group.adding(measure_vendi(one, given, equal_size, scoring))
        measured.append(group)
    return replace(known, groups=tuple(measured))


def _count_groups(
    groups: Mapping[str, Integers],
    real: RealFaces | None,
    one: PreparedSet,
    known: MeasuredSet,
    progress: Progress,
) -> MeasuredSet:
    estimable = [group.name for group in known.groups if group.angles]
    real_groups = real.groups(estimable) if real else {}
    shares = progress.split(*(len(rows) ** 2 for rows in groups.values()))
    counted = []
    for group, share in zip(known.groups, shares, strict=True):
        given, (matching, comparing, counting) = groups[group.name], share.split(1, 1, 1)
        if group.angles:
            group = group.adding(count_lookalikes(one, given, known, matching))
        if group.name in real_groups:
            group = group.adding(real_groups[group.name].lookalikes(known, comparing))
        if one.settings.counts_distinct:
            group = replace(group, distinct=count_distinct(one, given, known, counting))
        counted.append(group)
    return replace(known, groups=tuple(counted))
