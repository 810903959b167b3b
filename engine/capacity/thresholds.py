"""Which operating points apply to which set. There is no default: it would suit one model only."""

from collections.abc import Callable, Sequence

import numpy as np

from engine.capacity.matchers import FMRS, Matcher, preset_matchers
from engine.capacity.settings import CapacitySettings
from engine.core.arrays import Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import counted, round_percent
from engine.data.dataset import Dataset
from engine.data.labels import UNKNOWN
from engine.data.splits import people_of
from engine.methods.settings import CROWD
from engine.metrics.all_pairs import all_pairs_rates
from engine.metrics.curve import impostors_needed
from engine.pairwise.scorers import CosineScorer

Matchers = tuple[Matcher, ...]


def require_one_source(**sources: object) -> None:
    """Raise InputError unless thresholds come from just one of `sources`, the options by name."""
    taken = [name for name, source in sources.items() if source]
    options = ", ".join(f"--{name}" for name in sources)
    if not taken:
        raise InputError(
            "Say which thresholds to use. There is no default, because another model's thresholds "
            f"give a wrong answer. Give one of {options}.",
            "preset",
        )
    if len(taken) > 1:
        raise InputError(f"Thresholds were given twice. Give only one of {options}.", "preset")


def choose_matchers(
    data: Sequence[Dataset],
    reference: Dataset | None,
    settings: CapacitySettings,
    progress: Progress,
) -> list[Matchers]:
    """For each set, the operating points that apply to it."""
    return plan_matchers(data, reference, settings)(progress)


def plan_matchers(
    data: Sequence[Dataset], reference: Dataset | None, settings: CapacitySettings
) -> Callable[[Progress], list[Matchers]]:
    """Refuse bad input at once, and return the work of `choose_matchers`, which may be slow."""
    if settings.fmrs and not settings.thresholds:
        raise InputError("FMRs go with typed thresholds (--thresholds).", "fmrs")
    require_one_source(
        preset=settings.preset, thresholds=settings.thresholds, reference=reference is not None
    )
    if reference is None:
        stated = stated_matchers(data, settings)
        return lambda _: stated
    _require_one_extractor(data)
    for dataset in data:
        dataset.require_comparable(reference, "reference")
    people = _enough_people(reference, settings)
    return lambda progress: [(_calibrated(reference, people, progress),)] * len(data)


def stated_matchers(data: Sequence[Dataset], settings: CapacitySettings) -> list[Matchers]:
    """Each set's matchers from a preset or from typed thresholds, which take no time to find."""
    if not settings.preset:
        _require_one_extractor(data)
        return [(Matcher.typed(settings.thresholds, settings.fmrs),)] * len(data)
    found = [
        preset_matchers(settings.preset, one.title, one.dimension, one.extractor) for one in data
    ]
    for matchers in set(found):
        _require_one_extractor(
            [one for one, own in zip(data, found, strict=True) if own == matchers]
        )
    return found


def _require_one_extractor(data: Sequence[Dataset]) -> None:
    model = next((dataset for dataset in data if dataset.extractor), data[0])
    for dataset in data:
        model.require_comparable(dataset, "data")


def reference_people(reference: Dataset, settings: CapacitySettings) -> Integers:
    """A number for the person of each reference row, or `UNKNOWN`.

    Giving a set as the reference says that its sub-folders, if any, are people.
    """
    if settings.distinct_rows:
        return people_of(reference)
    if reference.identities is None:
        raise InputError(
            f"{reference.title} has no identities, and a reference set needs them. Add them, or "
            "say that each real photo is another person (--distinct-rows).",
            "reference",
        )
    return reference.identities.codes


def shows_fmr(people: Integers) -> bool:
    """Whether rows of these people are enough to show the strictest FMR."""
    count, impostors = _people_and_pairs(people)
    return count >= CROWD and impostors >= impostors_needed(FMRS[0])


def _people_and_pairs(people: Integers) -> tuple[int, int]:
    _, counts = np.unique(people[people != UNKNOWN], return_counts=True)
    return len(counts), (int(counts.sum()) ** 2 - int(counts @ counts)) // 2


def _enough_people(reference: Dataset, settings: CapacitySettings) -> Integers:
    people = reference_people(reference, settings)
    if not shows_fmr(people):
        count, impostors = _people_and_pairs(people)
        raise InputError(
            f"A threshold for FMR {round_percent(FMRS[0])} needs {CROWD} people and "
            f"{impostors_needed(FMRS[0]):,} pairs of different people. {reference.title} has "
            f"{counted(count, 'person', 'people')} and {counted(impostors, 'pair')}. "
            "Use a larger set, or type thresholds.",
            "reference",
        )
    return people


def _calibrated(reference: Dataset, people: Integers, progress: Progress) -> Matcher:
    scorer = CosineScorer(reference.unit, reference.unit)
    rates = all_pairs_rates(scorer, people, progress, targets=FMRS)
    thresholds = tuple(point.threshold for fmr in FMRS if (point := rates.at_fmr[fmr]))
    return Matcher(reference.title, thresholds, FMRS)
