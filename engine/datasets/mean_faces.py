"""One embedding for each person."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats, Integers
from engine.datasets.dataset import Dataset
from engine.errors import InputError
from engine.progress import Progress


def mean_faces(
    data: Dataset, groups: Sequence[Integers], progress: Progress, *, as_given: bool = False
) -> Floats:
    """Each group's mean direction at its mean length; with `as_given`, its plain mean.

    A lone row stays bit for bit as it is.
    """
    means, unit = data.embeddings[[rows[0] for rows in groups]], data.unit
    for person, rows in enumerate(groups):
        if len(rows) > 1:
            progress.report(person / len(groups))
            faces = data.embeddings[rows] if as_given else unit[rows] * data.lengths[rows].mean()
            means[person] = faces.mean(axis=0, dtype=np.float64)
            if not means[person].any():
                raise InputError(
                    f"In {data.title}, {data.row_name(rows[0])} and that person's other rows "
                    "cancel each other out, so they cannot show one face. Check their labels.",
                    "data",
                )
    return means
