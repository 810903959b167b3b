"""Negative templates against probes, L = 4096 and k = 4.

Peers measure Hamming distances, so they get the shortest code that suits them: three bits per
position, any two bins differing in two. Making that code is not timed.
"""

import zlib
from functools import partial

import numpy as np

from tests.benchmarks.job import CORES, Contender, Job, Run, in_blocks
from tests.benchmarks.targets import held_to_avx2

LENGTH, BINS, TOP = 4096, 4, 5
SEARCH_CHUNK = 4096


def templates(probes, references):
    """Any two bit planes are a template of four bins."""
    random = np.random.default_rng(0)
    return [random.integers(2**64, size=(n, 128), dtype=np.uint64) for n in (probes, references)]


def hamming_codes(probes, references):
    sides = templates(probes, references)
    return [np.hstack([words, words[:, :64] ^ words[:, 64:]]).view(np.uint8) for words in sides]


def row_checksums(counts):
    return np.array([zlib.crc32(row.astype(np.int32)) for row in counts])


def our_scorer(size):
    from engine.pairwise.packing import PackedTemplates
    from engine.pairwise.scorers import NegativeScorer

    probes, references = (PackedTemplates(words, LENGTH, BINS) for words in templates(*size))
    return NegativeScorer(references, probes)


def our_matrix(size, _folder):
    from engine.core.progress import SILENT
    from engine.pairwise.tiles import visit_all

    scorer = our_scorer(size)
    counts = np.empty(scorer.shape, np.int32)

    def keep(tile):
        counts[tile.rows, tile.columns] = tile.scores

    return Run(lambda: visit_all(scorer, keep, SILENT), lambda _: row_checksums(counts.T))


def our_search(size, _folder):
    from engine.pairwise.ranking import top_matches

    return Run(partial(top_matches, our_scorer(size), TOP), lambda found: found[1] * LENGTH)


def load_numkong():
    import numkong

    if held_to_avx2():
        for capability in ("skylake", "icelake", "genoa", "turin", "sapphire"):
            numkong.disable_capability(capability)
    return numkong


def numkong_matrix(size, _folder):
    numkong = load_numkong()
    probes, references = hamming_codes(*size)
    packed, out = numkong.hammings_pack(references), numkong.zeros(size, dtype="uint32")

    def score(rows):
        numkong.hammings_packed(probes, packed, out=out, start_row=rows.start, end_row=rows.stop)

    return Run(
        partial(in_blocks, score, len(probes), 128), lambda _: row_checksums(np.asarray(out) // 2)
    )


def numkong_search(size, _folder):
    numkong = load_numkong()
    probes, references = hamming_codes(*size)
    # Chunks that stay in the cache are quicker than one pass over all references.
    starts = range(0, len(references), SEARCH_CHUNK)
    chunks = [numkong.hammings_pack(references[start : start + SEARCH_CHUNK]) for start in starts]

    def search(rows):
        best = np.zeros((rows.stop - rows.start, TOP), np.uint32)
        for chunk in chunks:
            distances = np.asarray(numkong.hammings_packed(probes[rows], chunk))
            gaining = distances.max(axis=1) > best.min(axis=1)
            merged = np.hstack([best[gaining], distances[gaining]])
            best[gaining] = np.partition(merged, -TOP)[:, -TOP:]
        return np.sort(best)[:, ::-1]

    return Run(partial(in_blocks, search, len(probes), 128), lambda parts: np.vstack(parts) // 2)


def faiss_search(size, _folder):
    import faiss

    faiss.omp_set_num_threads(CORES)
    probes, references = hamming_codes(*size)
    index = faiss.IndexBinaryFlat(3 * LENGTH)
    index.add(references)
    # With its default batches the references fall out of the cache, at 2.5 times the cost.
    index.query_batch_size, faiss.cvar.hamming_batch_size = 1024, 256
    # The best negative is the farthest from the probe, and so the nearest to its complement.
    return Run(partial(index.search, ~probes, TOP), lambda found: (3 * LENGTH - found[0]) // 2)


def faiss_best_only(size, folder):
    """Its index cannot return a whole matrix, so it is let off with the top 5."""
    return Run(faiss_search(size, folder).work)


def job(name, size, wanted, ours, numkong, faiss):
    title = f"Negative scoring, {size[0]:,} × {size[1]:,}, {wanted}"
    named = {"Antipode": ours, "NumKong": numkong, "FAISS binary flat, top 5": faiss}
    contenders = tuple(Contender(who, partial(prepare, size)) for who, prepare in named.items())
    return Job(name, title, contenders, must=2, aim=3)


def jobs():
    return (
        job("scoring", (2048, 8192), "every score", our_matrix, numkong_matrix, faiss_best_only),
        job("search", (10_000, 100_000), "top 5", our_search, numkong_search, faiss_search),
    )
