"""The exact lowest cosine of each row, from rows that are not yet normalised."""

import math
from functools import partial

import numpy as np

from tests.benchmarks.job import CORES, Contender, Job, Run, in_blocks, normal_rows, normalise
from tests.benchmarks.targets import CPU_FEATURES, held_to_avx2

ROUNDING = 2e-6
INT8_DOT_PRODUCTS = any(map(CPU_FEATURES.get, ["AVX512VNNI", "ASIMDDP"]))


def around_centres(centres, spread):
    return np.repeat(normal_rows(centres, seed=1), 20_000 // centres, 0) + spread * normal_rows(
        20_000
    )


def dominant_features():
    rows = normal_rows(20_000)
    rows[:, :4] *= 30
    return rows


def thin_rows(count):
    """Like ArcFace's: 224 directions hold all but a trace of most rows, and a few rows stray."""
    random = np.random.default_rng(1)
    basis = (
        np.linalg.qr(random.standard_normal((512, 224)))[0].T * np.linspace(1.5, 0.3, 224)[:, None]
    )
    rows = normalise(normal_rows(count, 224) @ basis.astype(np.float32))
    strays = np.where(random.random((count, 1)) < 0.005, 0.5, 0.012).astype(np.float32)
    return rows + strays * normalise(normal_rows(count, seed=2))


def ours(make_rows, _folder, screen=True):
    from engine.data.unit_rows import UnitRows
    from engine.pairwise import extremes
    from engine.pairwise.extremes import lowest_cosines

    # onnxruntime cannot be held to AVX2, and its faster instructions would flatter us.
    if not screen or held_to_avx2():
        extremes._MIN_PRODUCTS = math.inf
    rows = make_rows()
    return Run(lambda: lowest_cosines(UnitRows.of(rows)), lambda found: found[0])


def numpy_blocks(make_rows, _folder):
    rows = make_rows()

    def work():
        unit = normalise(rows)

        def lowest(block):
            starts = range(0, len(unit), 2000)
            return np.min([(unit[block] @ unit[at : at + 2000].T).min(axis=1) for at in starts], 0)

        return in_blocks(lowest, len(unit), 1000)

    return Run(work, np.concatenate)


def faiss_flat(make_rows, _folder):
    import faiss

    faiss.omp_set_num_threads(CORES)
    rows = make_rows()

    def work():
        unit, index = normalise(rows), faiss.IndexFlatIP(rows.shape[1])
        index.add(unit)
        return index.search(-unit, 1)

    return Run(work, lambda found: -found[0][:, 0])


def against_peers(count, thin=False):
    make_rows = partial(thin_rows if thin else normal_rows, count)
    us, targets = "Antipode", {"must": 4 if INT8_DOT_PRODUCTS else 1.9, "aim": 6}
    if thin:
        targets = {"must": 6, "aim": 10}
    if held_to_avx2():
        # A real AVX2 CPU does use the screen, so this is a lower bound and settles no target.
        us, targets = "Antipode without its 8-bit screen", {}
    named = {us: ours, "NumPy in blocks": numpy_blocks, "FAISS flat": faiss_flat}
    return Job(
        f"{'thin' if thin else 'lowest'}-{count // 1000}k",
        f"Lowest cosine per row, {count:,} × 512{', as thin as ArcFace' * thin}",
        tuple(Contender(who, partial(prepare, make_rows)) for who, prepare in named.items()),
        tolerance=ROUNDING,
        **targets,
    )


def against_float32(name, description, make_rows):
    plain = Contender("Float32 tiles", partial(ours, make_rows, screen=False), peer=False)
    contenders = Contender("Antipode", partial(ours, make_rows)), plain
    return Job(name, f"Lowest cosine, 20,000 × 512, {description}", contenders, tolerance=ROUNDING)


def jobs():
    return (
        against_peers(20_000),
        against_peers(100_000),
        against_peers(100_000, thin=True),
        against_float32("clusters", "50 clusters", partial(around_centres, 50, 0.3)),
        against_float32("duplicates", "near-duplicates", partial(around_centres, 200, 0.001)),
        against_float32("dominant", "4 dominant features", dominant_features),
    )
