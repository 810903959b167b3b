"""The order of an eraser's steps: a transport per attribute, then one linear step for all."""

import numpy as np

from engine.datasets.dataset import Dataset
from engine.erasure.attributes import people_of, read_attribute, row_weights
from engine.erasure.linear import fit_linear
from engine.erasure.step import Step
from engine.erasure.transport import FOLDS, fit_transport
from engine.errors import InputError
from engine.progress import Progress

_MOST_FEATURES = 4096
_LEAST_PEOPLE = FOLDS  # also keeps a group's stored mean from being somebody's face


def fit_steps(
    data: Dataset,
    names: tuple[str, ...],
    strong: bool,
    random: np.random.Generator,
    progress: Progress,
) -> tuple[Step, ...]:
    if data.dimension > _MOST_FEATURES:
        raise InputError(
            f"{data.title} has {data.dimension:,} features per row, and erasure takes at most "
            f"{_MOST_FEATURES:,}. Erase before the features are enlarged.",
            "erase",
        )
    unique = dict.fromkeys(name.strip().lower() for name in names)
    attributes = [read_attribute(data, name, _LEAST_PEOPLE, "erase") for name in unique]
    rows, people = data.unit[:].astype(np.float64), people_of(data)
    weights = row_weights(people)
    steps = []
    transported = attributes if strong else []
    for attribute, share in zip(transported, progress.split(*[1] * len(transported)), strict=True):
        known = attribute.known
        step = fit_transport(
            rows[known], attribute.groups[known], people[known], weights[known], random, share
        )
        if step:
            steps.append(step)
            rows = step.apply(rows)
    labelled = np.any([attribute.known for attribute in attributes], axis=0)
    return (*steps, fit_linear(rows, weights * labelled, attributes))
