"""The experiments as functions. Their `settings` are the command's options, with _ for -."""

import os
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine.app import analyses
from engine.app.analyses import Analysis, Input, Request, one_or_several
from engine.app.api.arguments import (
    Data,
    PathLike,
    as_dataset,
    as_optional_dataset,
    as_path,
    as_settings,
)
from engine.app.api.result import Result
from engine.app.studies.study import record_entry
from engine.core.arrays import Doubles
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.core.workers import as_guest
from engine.data.dataset import Dataset
from engine.methods.own import Protect
from engine.readers.scores.settings import ScoreSettings
from engine.verification.settings import methods_for_several

Sets: TypeAlias = Data | Sequence[Dataset | PathLike]
"""One dataset, or a list of them."""
Files: TypeAlias = PathLike | Sequence[PathLike]


def evaluate(
    data: Sets,
    *,
    fit: Sets | None = None,
    dev: Sets | None = None,
    probes: Sets | None = None,
    pairs: PathLike | None = None,
    protected: Data | None = None,
    protect: Protect | None = None,
    **settings: Any,
) -> Result:
    """Measure the error rates of scoring methods, as `antipode evaluate` does.

    Args:
        data: Embeddings with identities, or a list of several recognisers' embeddings of the same
            photos, to compare. `fit`, `dev` and `probes` are then lists too.
        fit: Other people, to fit on. Default: half of the people of `data`.
        dev: A development set, whose thresholds are carried to `data`.
        probes: Compare these with `data`, in place of its rows with each other.
        pairs: A file that lists the pairs to compare.
        protected: Your own templates, as for `audit`. They are the method "protected".
        protect: In their place, the function that makes them.
        **settings: Such as `methods=["cosine", "negative"]`, `bins=4`, `by="gender"`, `seed=0`.
    """
    listed = None if pairs is None else as_path(pairs)
    inputs = _systems(data=data, fit=fit, dev=dev, probes=probes) | {"pairs": listed}
    inputs |= _own(protected, protect)
    return _run(analyses.EVALUATION, inputs, _with_methods(inputs, settings))


def identification(
    data: Sets, *, fit: Sets | None = None, probes: Sets | None = None, **settings: Any
) -> Result:
    """Measure search accuracy, as `antipode identification` does. Arguments as for `evaluate`."""
    inputs = _systems(data=data, fit=fit, probes=probes)
    return _run(analyses.IDENTIFICATION, inputs, _with_methods(inputs, settings))


def sweep(data: Data, *, fit: Data | None = None, **settings: Any) -> Result:
    """Evaluate a grid of `lengths` and `bins`, as `antipode sweep` does."""
    return _run(analyses.SWEEP, _datasets(data=data, fit=fit), settings)


def error_rates(
    genuine: ArrayLike | Files, impostor: ArrayLike | Files | None = None, **settings: Any
) -> Result:
    """Measure error rates from scores, as `antipode scores` does.

    Args:
        genuine: The scores of mated pairs, shape (n,), or a file of them. Without `impostor`, a
            file of scores with their labels.
        impostor: The scores of non-mated pairs, shape (m,), or a file of them.
        **settings: Such as `distance=True`, where lower means more alike.

    A score that is not finite is a failure to acquire. Lists of files are systems to compare.
    """
    if (files := _files(genuine)) and impostor is None:
        return _run(analyses.SCORES, {"scores": files}, settings)
    if files and (others := _files(impostor)):
        return _run(analyses.SCORES, {"genuine": files, "impostor": others}, settings)
    from engine.verification.scores import measure_arrays  # slow to import

    chosen = as_settings(ScoreSettings, settings)
    with as_guest() as progress:
        found = measure_arrays(
            _scores(genuine, "genuine"), _scores(impostor, "impostor"), chosen, progress
        )
    return _result(Request(analyses.SCORES, {}, chosen), found)


def audit(
    data: Data,
    attribute: str | Sequence[str],
    *,
    fit: Data | None = None,
    outside: Data | None = None,
    protected: Data | None = None,
    protect: Protect | None = None,
    **settings: Any,
) -> Result:
    """Measure what templates leak, as `antipode audit` does.

    Args:
        data: Embeddings with the attribute, and with identities if a person has several rows.
        attribute: The name of what an attacker tries to read, such as "gender", or several.
        fit: Other people, to fit the protection on. Default: half of the people of `data`.
        outside: Further faces with the attribute, on which the attacker also trains.
        protected: Your own templates to audit, shape (n, w), row for row beside `data`.
        protect: In their place, a function from embeddings, shape (m, d), to templates, shape
            (m, w). It is called once, with the rows of all inputs as they were read.
        **settings: Such as `erase="gender"`, `scheme="pe-miu"` or `runs=3`.
    """
    inputs = _datasets(data=data, fit=fit, outside=outside) | _own(protected, protect)
    return _run(analyses.AUDIT, inputs, settings | {"attribute": attribute})


def tradeoff(
    data: Data,
    attribute: str,
    *,
    fit: Data | None = None,
    outside: Data | None = None,
    protected: Data | None = None,
    protect: Protect | None = None,
    **settings: Any,
) -> Result:
    """Compare protections, as `antipode tradeoff` does. Arguments as for `audit`."""
    inputs = _datasets(data=data, fit=fit, outside=outside) | _own(protected, protect)
    return _run(analyses.TRADEOFF, inputs, settings | {"attribute": attribute})


def capacity(
    data: Sets,
    *,
    reference: Data | None = None,
    real: Data | None = None,
    predict_from: Data | None = None,
    **settings: Any,
) -> Result:
    """Estimate how many different people generators can make, as `antipode capacity` does.

    Args:
        data: One generator's embeddings, shape (n, d), or a list of datasets or paths.
        reference: A labelled real set that gives the thresholds. Otherwise give `thresholds`,
            which are cosines, or a `preset`.
        real: Real faces to compare with, and to search with `leakage=True`.
        predict_from: Labelled faces from which to predict the attribute `by`.
        **settings: Such as `thresholds=[0.456]`, `preset="arcface/lfw"` or `by="gender"`.
    """
    others = _datasets(reference=reference, real=real, predict_from=predict_from)
    return _run(analyses.CAPACITY, {"data": _sets(data)} | others, settings)


def _run(analysis: Analysis[Any], inputs: Mapping[str, Input], values: Mapping[str, Any]) -> Result:
    settings = as_settings(analysis.settings_type, values)
    with as_guest() as progress:
        found = Request(analysis, inputs, settings).run(progress)
    recorded = {name: given for name, given in inputs.items() if not callable(given)}
    return _result(Request(analysis, recorded, settings), found)


def _result(request: Request[Any], found: object) -> Result:
    analysis, since = request.analysis, time.time()
    return Result(
        partial(analysis.summarise, found),
        partial(analysis.present, found),
        request.inputs,
        request.settings,
        entry=lambda: record_entry(request, (found, analysis.present(found)), since, SILENT),
    )


def _own(protected: Data | None, protect: Protect | None) -> dict[str, Any]:
    """The input `protected`: the user's templates, or the function that makes them."""
    if protect is not None and (protected is not None or not callable(protect)):
        raise InputError("Give a function as `protect` or templates as `protected`.", "protected")
    if protected is None or callable(protected):
        return {"protected": protect or protected}
    if isinstance(protected, Dataset | str | os.PathLike):
        return {"protected": as_dataset(protected)}
    return {"protected": Dataset.from_arrays(protected, title="the array")}


def _datasets(**given: Data | None) -> dict[str, Input]:
    return {name: as_optional_dataset(data) for name, data in given.items()}


def _systems(**given: Sets | None) -> dict[str, Input]:
    return {
        name: None if one is None else one_or_several(_sets(one)) for name, one in given.items()
    }


def _with_methods(inputs: Mapping[str, Input], settings: dict[str, Any]) -> dict[str, Any]:
    if isinstance(inputs["data"], tuple):
        return methods_for_several({**inputs, **settings}) | settings
    return settings


def _sets(given: Any) -> tuple[Dataset, ...]:
    several = isinstance(given, list | tuple) and all(map(_is_set, given)) and len(given) > 0
    return tuple(map(as_dataset, given if several else [given]))


def _files(given: Any) -> Input:
    """One path or several, or None for anything else."""
    each = given if isinstance(given, list | tuple) else [given]
    named = all(isinstance(one, str | os.PathLike) for one in each)
    return one_or_several([*map(as_path, each)]) if named else None


def _is_set(item: Any) -> bool:
    """Whether an item of a list is a set of embeddings, and not a single one."""
    return isinstance(item, Dataset | str | os.PathLike) or np.ndim(item) == 2


def _scores(values: object, side: str) -> Doubles:
    scores = np.asarray(values)
    if scores.dtype.kind not in "fiu" or scores.squeeze().ndim > 1:
        raise InputError(
            f"The {side} scores must be one list of numbers. Give two such lists, or files.", side
        )
    return scores.astype(np.float64).ravel()
