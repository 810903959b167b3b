"""How often the 95 % intervals hold the truth, in a population whose truth is known.

python -m tests.engine.verification.interval_coverage
"""

from functools import cache

import numpy as np

from engine.core.progress import SILENT
from engine.data.unit_rows import UnitRows
from engine.metrics.curve import ErrorCurve
from engine.pairwise.counting import Block, Pairs
from engine.pairwise.scorers import CosineScorer
from engine.verification.comparisons import SweptComparisons

TARGETS = (0.01, 0.001)
DIMENSION = 32
PHOTOS = {
    "4 each": lambda random, people: np.full(people, 4),
    "uneven": lambda random, people: random.geometric(0.3, people),
}


def photograph(random, counts):
    """Pairs depend on each other: some people are hard to photograph, and some look like many."""
    faces = random.standard_normal((len(counts), DIMENSION))
    faces[:, 0] += random.exponential(1.5, len(counts))
    faces /= np.linalg.norm(faces, axis=1, keepdims=True)
    codes = np.arange(len(counts)).repeat(counts)
    blur = random.lognormal(-0.55, 0.25, len(counts))[codes] * random.lognormal(0, 0.2, len(codes))
    noise = random.standard_normal((len(codes), DIMENSION)) / np.sqrt(DIMENSION)
    return UnitRows.of(faces[codes] + blur[:, None] * noise), codes


@cache
def truth(people):
    """The EER and the FNMRs, from pairs that hardly share a person."""
    rows = photograph(np.random.default_rng(0), np.full(people, 2))[0][:]
    first, second = rows[::2], rows[1::2]
    impostor = [np.vecdot(first[shift:], second[:-shift]) for shift in range(1, 11)]
    curve = ErrorCurve.from_scores(np.vecdot(first, second), np.concatenate(impostor))
    fnmrs = [curve.at(curve.threshold_for_fmr(target)).fnmr for target in TARGETS]
    return [curve.at(curve.equal_error_threshold()).mean_error, *fnmrs]


def coverage(people, photos, runs, population=1_000_000):
    """The share of runs whose interval holds the true EER, and each true FNMR."""
    random, held = np.random.default_rng([1, people]), []
    for _ in range(runs):
        unit, codes = photograph(random, PHOTOS[photos](random, people))
        pairs = Pairs([Block(CosineScorer(unit, unit), np.arange(len(codes)))], codes)
        found = SweptComparisons(pairs).measure(TARGETS, (), 1, SILENT).rates.intervals
        intervals = [found.eer, *(found.fnmr[target] for target in TARGETS)]
        figures = zip(intervals, truth(population), strict=True)
        held.append([low <= true <= high for (low, high), true in figures])
    return np.mean(held, axis=0)


if __name__ == "__main__":
    print("EER, and FNMR at", TARGETS, "- truth:", np.round(truth(1_000_000), 4))
    for size in (50, 200, 600):
        for kind in PHOTOS:
            print(f"{size} people, {kind}:", coverage(size, kind, 1000), flush=True)
