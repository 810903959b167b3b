"""Numbers that a system writes in place of a score where it could not compare."""

from collections.abc import Iterator

import numpy as np

from engine.core.arrays import Doubles
from engine.core.errors import InputError
from engine.core.wording import counted
from engine.readers.scores.score_set import ScoreSet
from engine.readers.scores.settings import ScoreSettings

_MIN_REPEATS = 5
_MIN_DISTINCT = 10
_MAX_CODES = 4
_SAMPLE = 10_000
_FAR = 0.2  # of the range of the other scores
_LARGE_CODE = 999
_PERFECT = (0, 1, 100)


def mark_failures(scores: ScoreSet, title: str, settings: ScoreSettings) -> ScoreSet:
    """The scores with their failure code, chosen or plain to see, as failures to acquire.

    Raises InputError for a number that may as well be the end of the system's scale.
    """
    if (chosen := settings.failure_score) is not None:
        scores = scores.failing_at(chosen)
    if settings.no_failure_score or scores.impostor_counts is not None:
        return scores
    both = np.concatenate([scores.genuine, scores.impostor])
    for code, count, worst in _lone_extremes(both[np.isfinite(both)], settings.distance):
        found = f"{counted(count, 'score')} of exactly {code:g} in {title}, apart from all others,"
        if code < 0 or code >= _LARGE_CODE:
            scores = scores.failing_at(code).assuming(f"{found} were taken as failures to acquire.")
        # The worst score for impostors alone, or the best for genuine pairs, is a verdict.
        elif chosen is None and code in (scores.genuine if worst else scores.impostor):
            raise InputError(
                f"{found} may be failures to acquire. Say that this score means failure "
                f"(--failure-score {code:g}), or that every number is a score "
                "(--no-failure-score).",
                "failure_score",
            )
    return scores


def _lone_extremes(scores: Doubles, distance: bool) -> Iterator[tuple[float, int, bool]]:
    """Each number that recurs at an end, far from the rest: it, its count, and if it is worst."""
    for end, worst in ((np.min, not distance), (np.max, distance)):
        others, pending = scores, []
        # A system may have a code for each cause, so that only the innermost borders on scores.
        for _ in range(_MAX_CODES if len(scores) else 0):
            code = float(end(others))
            count, plain = int((others == code).sum()), code <= -1 or code >= _LARGE_CODE
            if count < _MIN_REPEATS or (code % 1 and not plain) or (not worst and code in _PERFECT):
                break
            others = others[others != code]
            distinct = np.unique(others[:: 1 + len(others) // _SAMPLE])
            if len(distinct) < _MIN_DISTINCT:
                break
            pending.append((code, count, worst))
            low, high = float(others.min()), float(others.max())
            gap, step = max(low - code, code - high), float(np.median(np.diff(distinct)))
            if gap > max(_FAR * (high - low), 3 * step) or (code < 0 <= low and len(pending) == 1):
                yield from pending
                pending = []
