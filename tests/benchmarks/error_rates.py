"""The exact EER and FNMRs of all pairs of LFW, by cosine, from the embeddings."""

from bisect import bisect_left

import numpy as np

from tests.benchmarks.job import REAL_DATA, Contender, Job, Run, in_blocks, normalise
from tests.benchmarks.targets import AVX2

LFW = REAL_DATA / "lfw.npz"
FMRS = (1e-2, 1e-3, 1e-4, 1e-5)
# On some processors, NumPy's AVX-512 sort is several times slower than its AVX2 one.
AVX2_SORT = {"NPY_DISABLE_CPU_FEATURES": AVX2["NPY_DISABLE_CPU_FEATURES"]}


def load():
    with np.load(LFW) as arrays:
        return arrays["embeddings"], np.unique(arrays["identity"], return_inverse=True)[1]


def ours(_folder):
    from engine.data.unit_rows import UnitRows
    from engine.metrics.all_pairs import all_pairs_rates
    from engine.pairwise.scorers import CosineScorer

    rows, people = load()

    def work():
        unit = UnitRows.of(rows)
        return all_pairs_rates(CosineScorer(unit, unit), people, targets=FMRS)

    return Run(work, lambda rates: [rates.eer, *(rates.at_fmr[fmr].fnmr for fmr in FMRS)])


def sorted_scores(rows, people):
    """Genuine and impostor scores, from the upper triangle only."""
    unit, people = normalise(rows), people.astype(np.int32)

    def score(block):
        cosines = unit[block] @ unit[block.start :].T
        later = ~np.tri(*cosines.shape, dtype=bool)
        same = people[block, None] == people[block.start :]
        return cosines[later & same], cosines[later & ~same]

    sides = [np.concatenate(side) for side in zip(*in_blocks(score, len(unit), 256), strict=True)]
    for side in sides:
        side.sort()
    return sides


def numpy_sort(_folder):
    rows, people = load()

    def work():
        genuine, impostor = sorted_scores(rows, people)

        def errors(threshold):
            fmr = 1 - impostor.searchsorted(threshold) / len(impostor)
            return fmr, genuine.searchsorted(threshold) / len(genuine)

        crossing = bisect_left(impostor, 0, key=lambda score: -np.subtract(*errors(score)))
        rejected = [impostor[-int(fmr * len(impostor)) - 1] for fmr in FMRS]
        fnmrs = genuine.searchsorted(rejected, "right") / len(genuine)
        return [np.mean(errors(impostor[crossing])), *fnmrs]

    return Run(work, list)


def bob_measure(_folder):
    from bob import measure

    rows, people = load()

    def work():
        genuine, impostor = sorted_scores(rows, people)
        threshold = measure.eer_threshold(impostor, genuine, is_sorted=True)
        eer = np.mean(measure.farfrr(impostor, genuine, threshold))
        thresholds = [measure.far_threshold(impostor, genuine, fmr, True) for fmr in FMRS]
        accepted = [measure.correctly_classified_positives(genuine, at) for at in thresholds]
        return [eer, *(1 - np.mean(accepted, axis=1))]

    return Run(work, list)


def jobs():
    return (
        Job(
            "eer",
            "EER and FNMRs of LFW's 87.5 M pairs",
            (
                Contender("Antipode", ours),
                Contender("NumPy product and sort", numpy_sort),
                Contender("NumPy product and AVX2 sort", numpy_sort, environment=AVX2_SORT),
                Contender("bob.measure, AVX2 sort", bob_measure, environment=AVX2_SORT),
            ),
            must=4.5,
            aim=8,
            tolerance=1e-5,  # two genuine pairs: products in other blocks round differently
            needs=LFW,
        ),
    )
