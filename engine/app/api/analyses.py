"""The experiments as functions. Their `settings` are the command's options, with _ for -."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine.app import analyses
from engine.app.analyses import Analysis, Input, Request
from engine.app.api.arguments import (
    Data,
    PathLike,
    as_dataset,
    as_optional_dataset,
    as_path,
    as_settings,
)
from engine.app.api.result import Result
from engine.core.arrays import Doubles
from engine.core.errors import InputError
from engine.core.workers import as_guest
from engine.data.dataset import Dataset
from engine.readers.scores.settings import ScoreSettings


def evaluate(
    data: Data,
    *,
    fit: Data | None = None,
    dev: Data | None = None,
    probes: Data | None = None,
    pairs: PathLike | None = None,
    **settings: Any,
) -> Result:
    """Measure the error rates of scoring methods, as `antipode evaluate` does.

    Args:
        data: Embeddings with identities.
        fit: Other people, to fit on. Default: half of the people of `data`.
        dev: A development set, whose thresholds are carried to `data`.
        probes: Compare these with `data`, in place of its rows with each other.
        pairs: A file that lists the pairs to compare.
        **settings: Such as `methods=["cosine", "negative"]`, `bins=4`, `by="gender"`, `seed=0`.
    """
    listed = None if pairs is None else as_path(pairs)
    inputs = _datasets(data=data, fit=fit, dev=dev, probes=probes) | {"pairs": listed}
    return _run(analyses.EVALUATION, inputs, settings)


def identification(
    data: Data, *, fit: Data | None = None, probes: Data | None = None, **settings: Any
) -> Result:
    """Measure search accuracy, as `antipode identification` does. Arguments as for `evaluate`."""
    return _run(analyses.IDENTIFICATION, _datasets(data=data, fit=fit, probes=probes), settings)


def sweep(data: Data, *, fit: Data | None = None, **settings: Any) -> Result:
    """Evaluate a grid of `lengths` and `bins`, as `antipode sweep` does."""
    return _run(analyses.SWEEP, _datasets(data=data, fit=fit), settings)


def error_rates(
    genuine: ArrayLike | PathLike, impostor: ArrayLike | PathLike | None = None, **settings: Any
) -> Result:
    """Measure error rates from scores, as `antipode scores` does.

    Args:
        genuine: The scores of mated pairs, shape (n,), or a file of them. Without `impostor`, a
            file of scores with their labels.
        impostor: The scores of non-mated pairs, shape (m,), or a file of them.
        **settings: Such as `distance=True`, where lower means more alike.

    A score that is not finite is a failure to acquire.
    """
    if isinstance(genuine, str | os.PathLike):
        if impostor is None:
            return _run(analyses.SCORES, {"scores": as_path(genuine)}, settings)
        if isinstance(impostor, str | os.PathLike):
            files = {"genuine": as_path(genuine), "impostor": as_path(impostor)}
            return _run(analyses.SCORES, files, settings)
    from engine.verification.scores import measure_arrays  # slow to import

    chosen = as_settings(ScoreSettings, settings)
    with as_guest() as progress:
        found = measure_arrays(
            _scores(genuine, "genuine"), _scores(impostor, "impostor"), chosen, progress
        )
    scores = analyses.SCORES
    return Result(partial(scores.summarise, found), partial(scores.present, found), None, chosen)


def audit(data: Data, attribute: str, *, fit: Data | None = None, **settings: Any) -> Result:
    """Measure what templates leak, as `antipode audit` does.

    Args:
        data: Embeddings with the attribute, and with identities if a person has several rows.
        attribute: The name of what an attacker tries to read, such as "gender".
        fit: Other people, to fit the protection on. Default: half of the people of `data`.
        **settings: Such as `erase="gender"` or `scheme="pe-miu"`.
    """
    return _run(analyses.AUDIT, _datasets(data=data, fit=fit), settings | {"attribute": attribute})


def tradeoff(data: Data, attribute: str, *, fit: Data | None = None, **settings: Any) -> Result:
    """Compare protections, as `antipode tradeoff` does. Arguments as for `audit`."""
    inputs = _datasets(data=data, fit=fit)
    return _run(analyses.TRADEOFF, inputs, settings | {"attribute": attribute})


def capacity(
    data: Data | list[Dataset | PathLike],
    *,
    reference: Data | None = None,
    real: Data | None = None,
    **settings: Any,
) -> Result:
    """Estimate how many different people generators can make, as `antipode capacity` does.

    Args:
        data: One generator's embeddings, shape (n, d), or a list of datasets or paths.
        reference: A labelled real set that gives the thresholds. Otherwise give `thresholds`,
            which are cosines, or a `preset`.
        real: Real faces to compare with, for `distinct=True` and `leakage=True`.
        **settings: Such as `thresholds=[0.456]`, `preset="arcface/lfw"` or `by="gender"`.
    """
    given: Any = data
    several = isinstance(given, list | tuple) and all(map(_is_set, given)) and len(given) > 0
    sets = tuple(map(as_dataset, given if several else [given]))
    inputs = {"data": sets} | _datasets(reference=reference, real=real)
    return _run(analyses.CAPACITY, inputs, settings)


def _run(analysis: Analysis[Any], inputs: Mapping[str, Input], values: Mapping[str, Any]) -> Result:
    settings = as_settings(analysis.settings_type, values)
    with as_guest() as progress:
        found = Request(analysis, inputs, settings).run(progress)
    summarise, present = partial(analysis.summarise, found), partial(analysis.present, found)
    return Result(summarise, present, inputs, settings)


def _datasets(**given: Data | None) -> dict[str, Input]:
    return {name: as_optional_dataset(data) for name, data in given.items()}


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
