"""The seeded samples of rows on which a gallery is fitted and calibrated."""

import math

import numpy as np

from engine.core.arrays import Integers, Mask
from engine.data.dataset import Dataset
from engine.data.duplicates import find_originals, is_repeat
from engine.data.labels import UNKNOWN
from engine.data.splits import people_of, shuffled_by_person
from engine.methods.registry import GALLERY_SCORES
from engine.methods.settings import MAX_FIT_ROWS

MAX_ROWS_EACH = 10  # or the medians of a much-photographed person would be that person's face
_ROWS_PER_ROUND = 4
_USUAL_ROWS = 6000  # 18 million pairs
_WANTED_FALSE_MATCHES, _FEWEST_FALSE_MATCHES = 1000, 200
_COSTLY_REFERENCES = 1000


def person_codes(data: Dataset, distinct_rows: bool) -> Integers:
    """A number for each row's person, or `UNKNOWN` where nobody has said who that is.

    An exact repeat of an earlier row is no evidence of anything, and so shows nobody.
    """
    codes = people_of(data) if distinct_rows else data.identity_labels.codes
    return np.where(is_repeat(find_originals(data)), UNKNOWN, codes)


def count_people(codes: Integers) -> int:
    return len(np.unique(codes[codes != UNKNOWN]))


def fitting_sample(codes: Integers) -> Integers:
    """A few rows of each known person, or any one row if nobody is known."""
    rows, ranks = _ranked_rows(codes)
    return np.sort(rows[ranks < MAX_ROWS_EACH]) if len(rows) else np.zeros(1, np.int64)


def calibration_sample(codes: Integers, fmr: float, rows_each: int = 1) -> Integers:
    """Enough rows to pin down that FMR. Time grows with their square, so no more are taken.

    They are drawn in rounds of a few per person, which keeps many people and genuine pairs too:
    a round is enough for a reference of `rows_each` and a probe.
    """
    rows, ranks = _ranked_rows(codes)
    wanted = max(_USUAL_ROWS, math.isqrt(round(2 * _WANTED_FALSE_MATCHES / fmr)))
    order = np.argsort(ranks // max(_ROWS_PER_ROUND, rows_each + 1), kind="stable")
    return np.sort(rows[order[: min(wanted, MAX_FIT_ROWS)]])


def affordable(method: str, references: int, fmr: float) -> Mask:
    """Which of so many references to score: all, or for a costly score an even sample.

    That is still enough to see the FMR against as many probes.
    """
    wanted = max(_COSTLY_REFERENCES, _FEWEST_FALSE_MATCHES / fmr / max(references, 1))
    share = wanted / max(references, 1) if GALLERY_SCORES[method].costly else 1
    return np.asarray(np.diff(np.ceil(np.arange(references + 1) * share)) > 0)


def _ranked_rows(codes: Integers) -> tuple[Integers, Integers]:
    """The known rows person by person, all shuffled, and each row's place among its person's."""
    return shuffled_by_person(np.flatnonzero(codes != UNKNOWN), codes, np.random.default_rng(0))
