"""Read 100,000 × 512 from CSV with a header, six decimals, and a name before each row.

Antipode runs first and leaves the file in the folder. The peers are told its layout.
"""

import numpy as np

from tests.benchmarks.job import Contender, Job, Run, normal_rows

COUNT, WIDTH, DIFFERENT = 100_000, 512, 500
FILE = "faces.csv"


def write(path):
    """Rows repeat, so that writing them neither takes long nor sets the peak of memory."""
    lines = [",".join(f"{value:.6f}" for value in row) for row in normal_rows(DIFFERENT, WIDTH)]
    with path.open("w") as stream:
        print("identity", *(f"f{at}" for at in range(WIDTH)), sep=",", file=stream)
        stream.writelines(f"p{row // 5},{lines[row % DIFFERENT]}\n" for row in range(COUNT))


def some_rows(embeddings):
    return embeddings[::97]


def ours(folder):
    import engine.readers.formats.tables  # noqa: F401 (or polars would load during the first run)
    from engine.data.source import Source
    from engine.readers.loading import load_dataset

    write(folder / FILE)
    return Run(lambda: load_dataset(Source(folder / FILE)).embeddings, some_rows)


def polars(folder):
    import polars as pl

    schema = {"identity": pl.String} | {f"f{at}": pl.Float32 for at in range(WIDTH)}

    def work():
        return pl.read_csv(folder / FILE, schema=schema).drop("identity").to_numpy(order="c")

    return Run(work, some_rows)


def loadtxt(folder):
    layout = {"delimiter": ",", "skiprows": 1, "usecols": range(1, WIDTH + 1)}
    return Run(lambda: np.loadtxt(folder / FILE, np.float32, **layout), some_rows)


def jobs():
    return (
        Job(
            "reading",
            "Read 100,000 × 512 from CSV",
            (
                Contender("Antipode", ours),
                Contender("polars.read_csv", polars),
                Contender("numpy.loadtxt", loadtxt),
            ),
            array_bytes=4 * COUNT * WIDTH,
        ),
    )
