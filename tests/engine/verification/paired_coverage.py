"""How often the paired 95 % intervals hold the true difference between two systems.

python -m tests.engine.verification.paired_coverage
"""

from functools import cache

import numpy as np

from engine.core.progress import SILENT
from engine.data.unit_rows import UnitRows
from engine.metrics.curve import ErrorCurve
from engine.metrics.intervals import paired_interval
from engine.pairwise.counting import Block, Pairs
from engine.pairwise.scorers import CosineScorer
from engine.verification.comparisons import SweptComparisons
from tests.engine.verification.interval_coverage import DIMENSION, PHOTOS, TARGETS, photograph

# The noise that each of two systems adds to the same photos.
SYSTEMS = {"equal": (0.25, 0.25), "worse": (0.0, 0.2)}


def recognise(random, counts, systems):
    unit, codes = photograph(random, counts)
    noise = random.standard_normal((2, len(codes), DIMENSION)) / np.sqrt(DIMENSION)
    levels = zip(SYSTEMS[systems], noise, strict=True)
    return [UnitRows.of(unit[:] + level * own) for level, own in levels], codes


@cache
def truth(systems, people):
    """The differences in EER and in the FNMRs, from pairs that hardly share a person."""
    if systems == "equal":
        return np.zeros(1 + len(TARGETS))
    figures = []
    for unit in recognise(np.random.default_rng(0), np.full(people, 2), systems)[0]:
        first, second = unit[::2], unit[1::2]
        impostor = [np.vecdot(first[shift:], second[:-shift]) for shift in range(1, 11)]
        curve = ErrorCurve.from_scores(np.vecdot(first, second), np.concatenate(impostor))
        fnmrs = [curve.at(curve.threshold_for_fmr(target)).fnmr for target in TARGETS]
        figures.append([curve.at(curve.equal_error_threshold()).mean_error, *fnmrs])
    return np.subtract(*figures)


def _measure(unit, codes):
    pairs = Pairs([Block(CosineScorer(unit, unit), np.arange(len(codes)))], codes)
    return SweptComparisons(pairs).measure(TARGETS, (), 1, SILENT).rates


def coverage(people, photos, systems, runs, population=1_000_000):
    """For the EER and each FNMR, the shares of runs in which the paired interval holds the truth,
    in which it excludes zero, and in which the two separate intervals do not overlap."""
    random, outcomes = np.random.default_rng([2, people]), np.full((runs, 3, 3), np.nan)
    for outcome in outcomes:
        units, codes = recognise(random, PHOTOS[photos](random, people), systems)
        both = [_measure(unit, codes) for unit in units]
        for place, target in enumerate((None, *TARGETS)):
            if all(target in one.intervals.changes for one in both):
                values = [one.at_fmr[target].fnmr if target else one.eer for one in both]
                changes = np.subtract(*(one.intervals.changes[target] for one in both))
                low, high = paired_interval(np.subtract(*values), changes, 1 / both[0].genuine)
                lows, highs = zip(
                    *(one.intervals.fnmr.get(target, one.intervals.eer) for one in both),
                    strict=True,
                )
                held = low <= truth(systems, population)[place] <= high
                outcome[:, place] = held, not low <= 0 <= high, max(lows) > min(highs)
    measured = np.isfinite(outcomes).sum(axis=0)
    return np.nansum(outcomes, axis=0) / np.where(measured > runs / 2, measured, np.nan)


if __name__ == "__main__":
    print("EER, and FNMR at", TARGETS, "- true differences:", truth("worse", 1_000_000))
    for size in (15, 50, 200, 600):
        for pair in SYSTEMS:
            held, paired, separate = coverage(size, "uneven", pair, 500).round(3)
            print(f"{size} people, {pair}: {held=} {paired=} {separate=}", flush=True)
