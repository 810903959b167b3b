"""Whole commands, start-up included, on many sizes: `python -m tests.benchmarks.commands`.

With `--largest`, the two largest jobs instead, which take several minutes each.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from tests.benchmarks.job import normal_rows

MAIN = Path(__file__).resolve().parents[2] / "main.py"
CAPACITY = "capacity --thresholds 0.3,0.2 --distinct --sample-curve --by gender"
VARIED = [(10_000, dimension, 4) for dimension in (128, 192, 512, 2048)]
VARIED += [(10_000, 512, 3), (10_000, 512, 16), (100_000, 192, 4)]


def write_people(path, count, dimension):
    """In another process, since a command's peak memory starts from that of its parent."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_write_people, path, count, dimension).result()


def _write_people(path, count, dimension, photos=5):
    people = np.arange(count) // photos
    rows = normal_rows(count, dimension)
    rows += normal_rows(count // photos, dimension, seed=1)[people]
    np.savez(path, embeddings=rows, identity=people, gender=np.where(people % 2, "male", "female"))


def timed(command, data):
    name, *options = command.split()
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, MAIN, name, data, *options, "--json"],
        stdout=subprocess.DEVNULL,
        cwd=data.parent,
        env=os.environ | {"ANTIPODE_PASSPHRASE": "a passphrase for the benchmark"},
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss * 1024 / 1e6:,.0f} MB"


def varied(data):
    print("| Rows × d, k | enroll | verify | identify | evaluate | capacity |\n" + "|---" * 6 + "|")
    for number, (count, dimension, bins) in enumerate(VARIED):
        write_people(data, count, dimension)
        gallery = f"--gallery {number}.gallery"
        commands = [f"enroll {gallery} --bins {bins}", f"verify {gallery}", f"identify {gallery}"]
        commands += [f"evaluate --bins {bins}", CAPACITY]
        cells = " | ".join(timed(command, data) for command in commands)
        print(f"| {count:,} × {dimension}, {bins} | {cells} |", flush=True)


def largest(data):
    write_people(data.with_stem("fit"), 5000, 512)
    for count, command in (
        (100_000, "evaluate --fit fit.npz --methods cosine,positive,negative"),
        (500_000, "capacity --thresholds 0.3,0.2"),
    ):
        write_people(data, count, 512)
        print(f"| {command} | {count:,} × 512 | {timed(command, data)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (largest if "--largest" in sys.argv else varied)(Path(folder, "people.npz"))
