"""Look-alike pairs and the distinct count of 100,000 × 512 thin rows, against FAISS."""

from functools import partial

import numpy as np

from tests.benchmarks.cosines import thin_rows
from tests.benchmarks.job import CORES, Contender, Job, Run, normalise

COUNT, BLOCK = 100_000, 2048
# The cosines that about one pair in a thousand reaches, and one in ten million.
LENIENT, STRICT = 0.246, 0.395


def our_pairs(threshold, _folder):
    from engine.data.unit_rows import UnitRows
    from engine.pairwise.matches import match_counts

    rows = thin_rows(COUNT)
    return Run(lambda: match_counts(UnitRows.of(rows), [threshold]), lambda counts: counts[0])


def our_distinct(threshold, _folder):
    from engine.data.unit_rows import UnitRows
    from engine.pairwise.extremes import distinct_rows

    rows = thin_rows(COUNT)
    return Run(lambda: distinct_rows(UnitRows.of(rows), threshold), as_mask)


def as_mask(kept):
    return np.isin(np.arange(COUNT), kept).astype(float)


def faiss_index():
    import faiss

    faiss.omp_set_num_threads(CORES)
    return partial(faiss.IndexFlatIP, 512)


def faiss_pairs(threshold, _folder):
    """Each block against itself and the rows before it, so that few pairs are met twice."""
    rows, new_index = thin_rows(COUNT), faiss_index()

    def work():
        unit, index, counts = normalise(rows), new_index(), np.zeros(COUNT, np.int64)
        for start in range(0, COUNT, BLOCK):
            block = unit[start : start + BLOCK]
            index.add(block)
            limits, _, partners = index.range_search(block, threshold)
            counts[start : start + BLOCK] += np.diff(limits).astype(np.int64) - 1
            counts += np.bincount(partners[partners < start], minlength=COUNT)
        return counts

    return Run(work, np.asarray)


def faiss_distinct(threshold, _folder):
    """Each block against the rows kept so far, and what is left of it row by row."""
    rows, new_index = thin_rows(COUNT), faiss_index()

    def work():
        unit, index, kept = normalise(rows), new_index(), []
        for start in range(0, COUNT, BLOCK):
            nearest, _ = index.search(unit[start : start + BLOCK], 1)
            left = start + np.flatnonzero(nearest[:, 0] < threshold)
            matches = np.triu(unit[left] @ unit[left].T >= threshold, 1)
            dropped = np.zeros(len(left), bool)
            for row in np.flatnonzero(matches.any(axis=1)):
                if not dropped[row]:
                    dropped |= matches[row]
            index.add(unit[left[~dropped]])
            kept.append(left[~dropped])
        return np.concatenate(kept)

    return Run(work, as_mask)


def against_faiss(name, title, threshold, ours, theirs):
    named = {"Antipode": ours, "FAISS flat": theirs}
    contenders = tuple(Contender(who, partial(run, threshold)) for who, run in named.items())
    # A few cosines lie within float32's rounding of the threshold.
    return Job(name, title, contenders, must=4, aim=8, stray_share=0.001)


def jobs():
    pairs, distinct = (our_pairs, faiss_pairs), (our_distinct, faiss_distinct)
    return (
        against_faiss("pairs", "Look-alike pairs of 100,000 × 512, thin", LENIENT, *pairs),
        against_faiss("distinct", "Distinct count of the same, with few kept", LENIENT, *distinct),
        against_faiss("distinct-strict", "The same, with nearly all kept", STRICT, *distinct),
    )
