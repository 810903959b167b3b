"""The capacity job: the angles of every set first, and then the slower evidence."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

from engine.capacity.leakage import CHANCE_ROWS, measure_chance
from engine.capacity.measuring import SetMeasurer
from engine.capacity.people import confirmed_people
from engine.capacity.results import CapacityResult, MeasuredSet
from engine.capacity.settings import CapacitySettings
from engine.capacity.subsets import common_size, curve_pairs, subset_pairs
from engine.capacity.thresholds import choose_matchers
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.data.duplicates import without_repeats

_CALIBRATION_COST = 8  # a pair that is counted, against one that is only searched


@dataclass(frozen=True)
class _Step:
    measurer: SetMeasurer
    run: Callable[[MeasuredSet, Progress], MeasuredSet]
    stage: str
    pairs: float  # roughly, for its share of the progress bar


def estimate_capacity(
    data: Sequence[Dataset],
    reference: Dataset | None = None,
    real: Dataset | None = None,
    *,
    settings: CapacitySettings,
    progress: Progress = SILENT,
) -> CapacityResult:
    """`reference` is a labelled set that gives thresholds; `real` is one to compare with."""
    given_real = real
    reference, real = (
        None if one is None else without_repeats(one, progress) for one in (reference, real)
    )
    _check_real_set(real, settings)
    measurers = [
        SetMeasurer(dataset, title, None if dataset is given_real else real, settings, progress)
        for dataset, title in zip(data, _unique_titles(data), strict=True)
    ]
    if settings.by is not None and not any(one.groups for one in measurers):
        data[0].attribute(settings.by, "by")  # raises, naming those that it has
        raise InputError(f"No row has a value of “{settings.by}”.", "by")
    steps = _later_steps(measurers, settings)
    chance_rows = len(real) if real is not None and settings.leakage else 0
    calibrating, *shares, for_chance = progress.split(
        0 if reference is None else _CALIBRATION_COST * len(reference) ** 2 / 2,
        *(len(one.rows) ** 2 / 2 for one in measurers),
        *(step.pairs for step in steps),
        chance_rows * min(chance_rows, CHANCE_ROWS),
    )
    matchers = choose_matchers(data, reference, settings, calibrating.named("Finding thresholds"))
    result = CapacityResult(
        settings,
        (),
        None if real is None else real.title,
        reference_repeats=0 if reference is None else reference.repeats,
        real_repeats=0 if real is None else real.repeats,
    )
    known: dict[SetMeasurer, MeasuredSet] = {}
    for measurer, own, share in zip(measurers, matchers, shares, strict=False):
        known[measurer] = measurer.start(own, share.named("Measuring angles"))
        progress.publish(replace(result, sets=tuple(known.values())))
    for step, share in zip(steps, shares[len(data) :], strict=True):
        known[step.measurer] = step.run(known[step.measurer], share.named(step.stage))
        if step.measurer is measurers[-1]:
            progress.publish(replace(result, sets=tuple(known.values())))
    result = replace(result, sets=tuple(known.values()))
    if real is not None and settings.leakage:
        people, share = confirmed_people(real, settings), for_chance.named("Measuring chance")
        result = replace(result, chance=measure_chance(real, people, settings.seed, share))
    return result


def _check_real_set(real: Dataset | None, settings: CapacitySettings) -> None:
    if real is None:
        if settings.leakage:
            raise InputError("Looking for leaked faces needs a set of real ones (--real).", "real")
        return
    real.require_rows(2, "a comparison", "real")
    if not (settings.distinct or settings.leakage):
        raise InputError(
            "A real set serves the distinct count (--distinct) and the search for leaked faces "
            "(--leakage). Turn one of them on.",
            "real",
        )
    people = confirmed_people(real, settings)
    if settings.leakage and people is not None and people.counts().max() == len(real):
        raise InputError(f"{real.title} shows one person, and chance needs strangers.", "real")


def _unique_titles(data: Sequence[Dataset]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for dataset in data:
        seen[dataset.title] += 1
        yield dataset.title + (f" ({seen[dataset.title]})" if seen[dataset.title] > 1 else "")


def _later_steps(measurers: Sequence[SetMeasurer], settings: CapacitySettings) -> list[_Step]:
    """The first step of every set, then the second of every set, and so on."""
    size = common_size([len(one.rows) for one in measurers], settings)
    group_size = common_size([size for one in measurers for size in one.group_sizes], settings)
    plans = [_plan(one, size, group_size, settings) for one in measurers]
    return [step for steps in zip_longest(*plans) for step in steps if step is not None]


def _plan(
    one: SetMeasurer, size: int | None, group_size: int | None, settings: CapacitySettings
) -> Iterator[_Step]:
    rows = len(one.rows)
    if settings.distinct:
        yield _Step(one, one.count_distinct, "Counting distinct faces", rows**2 / 8)
    yield _Step(one, one.find_outliers, "Looking for outliers", rows**2 / 4)
    if one.groups:
        pairs = sum(n**2 + subset_pairs(n, group_size, settings) for n in one.group_sizes)
        yield _Step(one, partial(one.measure_groups, group_size), "Measuring groups", pairs)
    if size is not None:
        pairs = subset_pairs(rows, size, settings)
        yield _Step(one, partial(one.equalise, size), "Comparing at equal size", pairs)
    if settings.distinct and one.people is not None:
        yield _Step(one, one.separate_people, "Comparing identities", len(one.people.values) ** 2)
    if settings.distinct and one.real is not None:
        yield _Step(one, one.count_real, "Counting real faces", min(rows, len(one.real)) ** 2 / 4)
    if settings.sample_curve:
        yield _Step(one, one.trace_sample_curve, "Drawing subsets", curve_pairs(rows, settings))
    if settings.leakage and one.real is not None:
        yield _Step(one, one.find_leakage, "Searching the real set", rows * len(one.real))
