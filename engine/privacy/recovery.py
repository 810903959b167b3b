"""How close recovered embeddings come to the true ones."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.privacy.cohort import Cohort
from engine.privacy.exposure import EncoderHolder
from engine.privacy.spaces import directions

RECOVERY_FMR = 0.001
COPIES = (1, 2, 4, 8)
_MIN_PEOPLE = 10


@dataclass(frozen=True)
class Recovery:
    cosine: float  # the mean, between recovered and true
    accepted: float | None  # by a cosine matcher at `RECOVERY_FMR`, if that can be set


@dataclass(frozen=True)
class Accumulation:
    """Recovery by the number of negatives held of one person."""

    one_photo: dict[int, Recovery]
    several_photos: dict[int, Recovery]  # measured against a further photo
    people: int  # who have enough photos for that


def measure_recovery(recovered: Floats, true: Floats, threshold: float | None) -> Recovery:
    cosines = np.vecdot(recovered, true).clip(-1, 1)
    accepted = None if threshold is None else float(np.mean(cosines >= threshold))
    return Recovery(round(float(cosines.mean()), 6), accepted)


def accumulate(
    holder: EncoderHolder, cohort: Cohort, threshold: float | None, progress: Progress
) -> Accumulation:
    unit, rows, recovered = cohort.tested.unit[cohort.scoring], cohort.scoring, {}
    for done, copies in enumerate(COPIES):
        progress.report(done / len(COPIES))
        recovered[copies] = holder.recover(copies, rows, progress)
    one_photo = {n: measure_recovery(best, unit, threshold) for n, best in recovered.items()}
    identities = cohort.tested.identities
    albums = identities.subset(rows).groups() if identities else []
    counts = [n for n in COPIES if sum(len(album) > n for album in albums) >= _MIN_PEOPLE]
    if len(counts) < 2:
        return Accumulation(one_photo, {}, 0)
    # The same people at every count, or the curve would show who has many photos.
    photos = np.array([album[: counts[-1] + 1] for album in albums if len(album) > counts[-1]])
    several_photos = {
        count: measure_recovery(
            directions(recovered[1][photos[:, :count]].sum(axis=1)), unit[photos[:, -1]], threshold
        )
        for count in counts
    }
    return Accumulation(one_photo, several_photos, len(photos))
