"""One job run on several inputs, each of which is a system to set beside the others."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.settings import Settings
from engine.core.wording import distinct_names
from engine.data.dataset import Dataset, dataset_names
from engine.verification.alignment import Alignment, align

Result = TypeVar("Result")
_SHARED = "pairs"  # the one input that all systems have in common
_LEADING = ("data", "scores", "genuine")  # whichever is given says how many systems there are
_ALIGNED = ("data", "probes")


@dataclass(frozen=True, eq=False)
class Several(Generic[Result]):
    """The results so far by their inputs' names, and how the datasets of each field matched."""

    results: Mapping[str, Result]
    alignments: Mapping[str, Alignment]


def each_of(found: Result | Several[Result]) -> list[Result]:
    """The one result, or the several."""
    return [*found.results.values()] if isinstance(found, Several) else [found]


def changing_each(
    found: Result | Several[Result], change: Callable[[Result], Result]
) -> Result | Several[Result]:
    """The one result or the several, with `change` made to each."""
    if not isinstance(found, Several):
        return change(found)
    return replace(found, results={name: change(one) for name, one in found.results.items()})


def run_each(
    job: Callable[..., Result],
    *given: Any,
    settings: Settings,
    progress: Progress,
    **inputs: Any,
) -> Result | Several[Result]:
    """Run `job` once or, where the named inputs are tuples, once for each of their places.

    Datasets are first cut down to the samples that all hold, so that they get the same pairs.
    """
    if not any(isinstance(value, tuple) for value in inputs.values()):
        return job(*given, **inputs, settings=settings, progress=progress)
    if inputs.get("protected") is not None:
        raise InputError("Your own templates stand beside one dataset. Give one.", "protected")
    shared = {_SHARED: inputs.pop(_SHARED)} if _SHARED in inputs else {}
    columns = _one_each(inputs)
    names = _system_names(columns)
    alignments = {}
    for field in filter(columns.__contains__, _ALIGNED):
        titled = {
            name: replace(one, title=name) if field == "data" else one
            for name, one in zip(names, columns[field], strict=True)
        }
        columns[field], alignments[field] = align(titled, field, progress.named("Matching samples"))
    results: dict[str, Result] = {}
    for place, share in enumerate(progress.muted().split(*[1] * len(names))):
        if results:
            progress.publish(Several(dict(results), alignments))
        own = {field: values[place] for field, values in columns.items()}
        try:
            results[names[place]] = job(**own, **shared, settings=settings, progress=share)
        except InputError as error:
            if names[place] in str(error):
                raise
            raise InputError(f"{names[place]}: {error}", error.field) from error
    return Several(results, alignments)


def _one_each(inputs: Mapping[str, Any]) -> dict[str, Sequence[Any]]:
    """The inputs that are given, each with one value for each system."""
    columns: dict[str, Sequence[Any]] = {
        field: value if isinstance(value, tuple) else (value,)
        for field, value in inputs.items()
        if value is not None
    }
    lead = next(one for one in (*_LEADING, *columns) if one in columns)
    count = len(columns[lead])
    for field, values in columns.items():
        if len(values) != count:
            raise InputError(
                f"Each system needs its own (--{field.replace('_', '-')}), in the same order: "
                f"give {count}, not {len(values)}.",
                field,
            )
    return {lead: columns[lead]} | columns


def _system_names(columns: Mapping[str, Sequence[Any]]) -> list[str]:
    """A distinct name for each system, from its first input."""
    leads = next(iter(columns.values()))
    if isinstance(leads[0], Dataset):
        return dataset_names(leads)
    names = [path.name for path in leads]
    for place, impostor in enumerate(columns.get("impostor", ())):
        # exp1_true.txt and exp1_false.txt are the system exp1.
        shared = [word for word in _words(leads[place]) if word in _words(impostor)]
        names[place] = "_".join(shared) or names[place]
    return distinct_names(names, leads)


def _words(path: Path) -> list[str]:
    return re.findall(r"[^-_ ]+", path.stem)
