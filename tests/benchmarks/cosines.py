"""Each row's exact lowest cosine, or nearest in another set, from rows not yet normalised."""

import math
from functools import partial

import numpy as np

from tests.benchmarks.job import CORES, Contender, Job, Run, in_blocks, normal_rows, normalise

ROUNDING = 2e-6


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
    from engine.pairwise import screening
    from engine.pairwise.extremes import lowest_cosines

    if not screen:
        screening._MIN_PRODUCTS = math.inf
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
    targets = {"must": 6, "aim": 10} if thin else {"must": 3.3, "aim": 6}
    named = {"Antipode": ours, "NumPy in blocks": numpy_blocks}
    if count < 100_000:  # it takes twice as long as NumPy
        named["FAISS flat"] = faiss_flat
    return Job(
        f"{'thin' if thin else 'lowest'}-{count // 1000}k",
        f"Lowest cosine per row, {count:,} × 512{', as thin as ArcFace' * thin}",
        tuple(Contender(who, partial(prepare, make_rows)) for who, prepare in named.items()),
        tolerance=ROUNDING,
        **targets,
    )


def our_nearest(_folder):
    from engine.data.unit_rows import UnitRows
    from engine.pairwise.extremes import nearest_matches

    sides = np.split(thin_rows(200_000), 2)
    return Run(lambda: nearest_matches(*map(UnitRows.of, sides)), lambda found: found[0])


def numpy_nearest(_folder):
    sides = np.split(thin_rows(200_000), 2)

    def work():
        queries, real = map(normalise, sides)

        def nearest(block):
            best, partners = np.full(1000, -np.inf), np.zeros(1000, np.int64)
            for at in range(0, len(real), 2000):
                cosines = queries[block] @ real[at : at + 2000].T
                columns = cosines.argmax(axis=1)
                highest = cosines[np.arange(1000), columns]
                partners = np.where(highest > best, at + columns, partners)
                best = np.maximum(best, highest)
            return best, partners

        return in_blocks(nearest, len(queries), 1000)

    return Run(work, lambda found: np.concatenate([best for best, _ in found]))


def against_float32(name, description, make_rows):
    plain = Contender("Float32 tiles", partial(ours, make_rows, screen=False), peer=False)
    contenders = Contender("Antipode", partial(ours, make_rows)), plain
    return Job(name, f"Lowest cosine, 20,000 × 512, {description}", contenders, tolerance=ROUNDING)


def jobs():
    return (
        against_peers(20_000),
        against_peers(100_000),
        against_peers(100_000, thin=True),
        Job(
            "nearest",
            "Nearest real face, 100,000 × 100,000 × 512, as thin as ArcFace",
            (Contender("Antipode", our_nearest), Contender("NumPy in blocks", numpy_nearest)),
            must=6,
            aim=10,
            tolerance=ROUNDING,
        ),
        against_float32("clusters", "50 clusters", partial(around_centres, 50, 0.3)),
        against_float32("duplicates", "near-duplicates", partial(around_centres, 200, 0.001)),
        against_float32("dominant", "4 dominant features", dominant_features),
    )
