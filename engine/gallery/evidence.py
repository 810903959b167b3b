"""What the enrolled people's scores against each other say about a gallery's thresholds.

Counts are kept by intake, so that a hundred faces from another camera are not lost among
thousands that fit the calibration, and so that their counts leave when they do.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from engine.core.arrays import Floats, Integers
from engine.core.progress import Progress
from engine.gallery.contents import Contents, Intake
from engine.gallery.score_counts import ScoreCounts
from engine.gallery.scoring import count_impostors
from engine.gallery.settings import MAIN_SCORE
from engine.methods.registry import GALLERY_SCORES
from engine.methods.settings import MAX_FIT_ROWS
from engine.pairwise.packing import PackedTemplates

_MIN_BATCH = 10  # so many people at once are an intake of their own
_MAX_GATHERED = 100  # smaller enrollments share an intake up to this size
_MAX_INTAKES = 16
_EARLIER_PEOPLE = 300  # a newcomer meets so many of those who came before the intake
_COSTLY_STEP = 10  # by a costly score, only every tenth of those
_USUAL_NEWCOMERS = 2000  # two million pairs
_WANTED_FALSE_MATCHES = 100


def samples(intakes: Sequence[Intake], method: str) -> list[ScoreCounts]:
    """All the counts together and then each intake's own, the largest first. None is empty."""
    intakes = [one for one in intakes if method in one.within]  # others are older than the score
    own = sorted((one.within[method] for one in intakes), key=lambda counts: -counts.pairs)
    earlier = (one.earlier[method] for one in intakes)
    whole = ScoreCounts.pooled([*own, *earlier], sum(counts.people for counts in own))
    return [counts for counts in (whole, *own) if counts.pairs]


def without_departed(contents: Contents) -> Contents:
    """Forget each intake of which nobody is left."""
    starts = [one.since for one in contents.intakes]
    present = set(np.searchsorted(starts, contents.people.enrolled, "right").tolist())
    kept = (one for number, one in enumerate(contents.intakes, 1) if number in present)
    return replace(contents, intakes=tuple(kept))


def with_newcomers(
    contents: Contents,
    negatives: PackedTemplates,
    probes: Floats,
    progress: Progress,
    *,
    last_enrolled: Integers | None = None,
    methods: Sequence[str] = tuple(GALLERY_SCORES),
) -> tuple[tuple[Intake, ...], int]:
    """The intakes once these people are counted, and the time of enrollment to give them.

    Each has a template and one probe. `last_enrolled` is the time of the record that each of them
    replaces, or 0: nobody is counted twice in one intake.
    """
    people, intakes = contents.people, contents.intakes
    small = len(probes) < _MIN_BATCH
    joined = intakes[-1] if small and intakes and _has_room(intakes[-1]) else None
    # The time tells whose intake a person is in, so a new one starts after everyone else.
    now = max(int(time.time()), int(people.enrolled.max(initial=0)) + (joined is None))
    since = joined.since if joined else now
    chosen: Integers = np.arange(len(probes))
    if joined and last_enrolled is not None:
        chosen = chosen[last_enrolled < since]
    if not len(chosen):
        return intakes, now
    fmr = contents.target_fmr
    wanted = math.isqrt(round(2 * _WANTED_FALSE_MATCHES / fmr))
    chosen = _sample(chosen, min(max(wanted, _USUAL_NEWCOMERS), MAX_FIT_ROWS))
    negatives, probes = negatives.subset(chosen), probes[chosen]
    mates = people.negatives.subset(np.flatnonzero(people.enrolled >= since))
    before = _sample(np.flatnonzero(people.enrolled < since), _EARLIER_PEOPLE)
    others = people.negatives.subset(before)
    within, earlier = {}, {}
    for method, share in zip(methods, progress.split(*[1] * len(methods)), strict=True):
        count = partial(count_impostors, contents.encoder, method)
        step = _COSTLY_STEP if GALLERY_SCORES[method].costly else 1
        first, second, third = share.split(len(probes) / 2, len(mates), len(others))
        met = count(negatives, probes, fmr, first, upper=True), count(mates, probes, fmr, second)
        within[method] = ScoreCounts.pooled(met, len(probes))
        earlier[method] = count(others.subset(slice(None, None, step)), probes, fmr, third)
    intake = Intake(since, small, within, earlier)
    if joined:
        return (*intakes[:-1], _merged(joined, intake)), now
    return (*_one_short_of_the_limit(intakes), intake), now


def _has_room(intake: Intake) -> bool:
    return intake.gathering and intake.within[MAIN_SCORE].people < _MAX_GATHERED


def _sample(places: Integers, most: int) -> Integers:
    return np.sort(np.random.default_rng().permutation(places)[:most])


def _merged(first: Intake, second: Intake) -> Intake:
    def both(
        ours: dict[str, ScoreCounts], theirs: dict[str, ScoreCounts]
    ) -> dict[str, ScoreCounts]:
        return theirs | {
            method: ScoreCounts.pooled([ours[method], counts], ours[method].people + counts.people)
            for method, counts in theirs.items()
            if method in ours
        }

    within, earlier = both(first.within, second.within), both(first.earlier, second.earlier)
    return Intake(first.since, first.gathering, within, earlier)


def _one_short_of_the_limit(intakes: tuple[Intake, ...]) -> tuple[Intake, ...]:
    """The intakes with room for one more, if need be by joining the two most alike neighbours."""
    if len(intakes) < _MAX_INTAKES:
        return intakes
    tails = [one.within[MAIN_SCORE].quantile(0.99) for one in intakes]
    at = int(np.abs(np.diff(tails)).argmin())
    return (*intakes[:at], _merged(*intakes[at : at + 2]), *intakes[at + 2 :])
