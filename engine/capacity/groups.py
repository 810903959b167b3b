"""The groups of an attribute, each measured like a set of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from engine.capacity.angles import common_size, subset_pairs
from engine.capacity.distinct import count_distinct
from engine.capacity.measuring import PartInputs, PartStep, PreparedSet
from engine.capacity.results import MeasuredSet, Population
from engine.capacity.robustness import at_equal_size
from engine.core.arrays import Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.attributes import attribute_groups, by_majority
from engine.data.labels import UNKNOWN

MAX_GROUPS = 200


def plan(inputs: PartInputs) -> Iterator[PartStep]:
    """Measure the groups of every set that has the attribute. Raises InputError if none has."""
    settings = inputs.settings
    if settings.by is None:
        return
    grouped = {one: groups for one in inputs.sets if (groups := group_rows(one, settings.by))}
    if not grouped:
        inputs.sets[0].dataset.attribute(settings.by, "by")  # raises, naming those that it has
        raise InputError(f"No row has a value of “{settings.by}”.", "by")
    sizes = {one: _estimable_sizes(one, groups) for one, groups in grouped.items()}
    size = common_size([rows for own in sizes.values() for rows in own], settings)
    for one, groups in grouped.items():
        pairs = sum(rows**2 + subset_pairs(rows, size, settings) for rows in sizes[one])
        yield one.step("Measuring groups", pairs, partial(_measure_groups, groups, size))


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
        measuring, drawing, counting = share.split(1, 2, 1)
        if len(rows) >= one.settings.smallest_group:
            group = one.measure_population(name, given, measuring)
            group = at_equal_size(group, one.unit(rows), equal_size, one.settings, drawing)
        if one.settings.distinct:
            counts = count_distinct(one.dataset, rows, known.matchers, counting)
            group = replace(group, distinct=counts)
        measured.append(group)
    return replace(known, groups=tuple(measured))
