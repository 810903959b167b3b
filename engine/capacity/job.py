"""The capacity job: the angles of every set first, and then the steps of the further analyses."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from engine.capacity.measuring import PartInputs, PartStep, prepare_inputs
from engine.capacity.previews import Previews, SetPreview, preview_pairs, preview_sets, with_bound
from engine.capacity.results import CapacityResult, read_thresholds
from engine.capacity.series import find_series
from engine.capacity.settings import PARTS, CapacitySettings
from engine.capacity.thresholds import plan_matchers
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset

_CALIBRATION_COST = 8  # a pair that is counted, against one that is only searched
_PLANS: list[Callable[[PartInputs], Iterable[PartStep]]] = [
    import_module(f"engine.capacity.{name}").plan for name in PARTS
]


def estimate_capacity(
    data: Sequence[Dataset],
    reference: Dataset | None = None,
    real: Dataset | None = None,
    predict_from: Dataset | None = None,
    *,
    settings: CapacitySettings,
    progress: Progress = SILENT,
) -> CapacityResult:
    """Measure how many different people each generated set stands for.

    Args:
        data: One set of generated faces for each generator.
        reference: Real faces with identities, which give the thresholds if `settings` does not.
        real: Real faces to compare the sets with, or to search for leaked ones.
        predict_from: Labelled faces from which to predict the attribute `settings.by`.
        settings: The thresholds, and the further analyses to run.
        progress: Is given a partial result after each set's angles and after each later stage.
            Before those come some with estimates of the angles, if a set is large.

    Raises:
        InputError: If the inputs do not fit each other or the settings.
    """
    inputs = prepare_inputs(settings, progress, data, reference, real, predict_from)
    sets, reference, real, stages = inputs.sets, inputs.reference, inputs.real, _stages(inputs)
    previewed = sets if progress.shows_partials else ()
    previewing, calibrating, *shares = progress.split(
        sum(map(preview_pairs, previewed)),
        0 if reference is None else _CALIBRATION_COST * len(reference) ** 2 / 2,
        *(len(one.rows) ** 2 / 2 for one in sets),
        *(sum(step.pairs for step in steps) for steps in stages),
    )
    find_matchers = plan_matchers(data, reference, settings)
    result = CapacityResult(
        settings,
        (),
        None if real is None else real.title,
        reference_repeats=0 if reference is None else reference.repeats,
        real_repeats=0 if real is None else real.repeats,
        series=find_series([one.title for one in data]) or find_series([*map(_path, data)]),
        measurements=(inputs.prediction,) if inputs.prediction else (),
    )
    if previews := preview_sets(previewed, previewing.named("Estimating angles")):
        progress.publish(_with_previews(result, previews))
    matchers = find_matchers(calibrating.named("Finding thresholds"))
    for at, first in enumerate(previews):
        matcher = matchers[first.number][0]
        previews[at] = with_bound(first, sets[first.number], matcher, progress.quiet())
        progress.publish(_with_previews(result, previews))
    for one, own, share in zip(sets, matchers, shares, strict=False):
        measured = one.measure_bound(own, share.named("Measuring angles"))
        result = replace(result, sets=(*result.sets, measured))
        progress.publish(_with_previews(result, previews))
    for steps, share in zip(stages, shares[len(sets) :], strict=True):
        result = _run(steps, result, share)
        progress.publish(result)
    return result


def recount(result: CapacityResult, progress: Progress, /, **given: Any) -> CapacityResult:
    """Bring the counts of a `revised` result up to date. `given` are the inputs that it had."""
    stages = _stages(prepare_inputs(result.settings, progress, **given))
    sets = tuple(
        replace(one, counted_at=read_thresholds(one.matchers, result.settings))
        for one in result.sets
    )
    counting = [step for steps in stages for step in steps if step.counts]
    return _run(counting, replace(result, sets=sets), progress)


def _with_previews(result: CapacityResult, previews: Sequence[SetPreview]) -> CapacityResult:
    waiting = tuple(one for one in previews if one.number >= len(result.sets))
    return result.adding(Previews(waiting)) if waiting else result


def _run(steps: Sequence[PartStep], result: CapacityResult, progress: Progress) -> CapacityResult:
    for step, share in zip(steps, progress.split(*(step.pairs for step in steps)), strict=True):
        result = step.run(result, share.named(step.stage))
    return result


def _stages(inputs: PartInputs) -> list[list[PartStep]]:
    """The steps of all parts, gathered by stage. A part refuses bad input here, before any work."""
    steps = [step for plan in _PLANS for step in plan(inputs)]
    stages: dict[str, list[PartStep]] = {}
    for step in sorted(steps, key=lambda step: not step.early):
        stages.setdefault(step.stage, []).append(step)
    return list(stages.values())


def _path(dataset: Dataset) -> str:
    return str(dataset.source.path or "") if dataset.source else ""
