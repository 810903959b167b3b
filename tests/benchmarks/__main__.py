"""Time Antipode and its peers on the same inputs and cores, and check that their answers agree.

A time is the best of up to seven runs. Peak memory is the whole process's, inputs included.
Peers: the `benchmark` extra, and `pip install --no-deps bob.measure`, which pins an old NumPy.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.benchmarks import table
from tests.benchmarks.job import CORES
from tests.benchmarks.measurement import all_jobs, measure
from tests.benchmarks.targets import AVX2, NATIVE


def main():
    names = list(all_jobs())
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"default: {' '.join(names)}")
    parser.add_argument(
        "--avx2", action="store_true", help="hold every library but onnxruntime to AVX2"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.jobs if name not in names]:
        parser.error(f"no job is called {unknown[0]}; choose from {', '.join(names)}")

    # Each contender's process reads the target from its environment, and so does this one.
    os.environ.update(AVX2 if arguments.avx2 else NATIVE)
    print(f"{CORES} cores, {'AVX2 only' if arguments.avx2 else 'all instructions'}\n")
    print(table.HEADER, flush=True)
    sound = [run(all_jobs()[name]) for name in arguments.jobs or names]
    return 0 if all(sound) else 1


def run(job):
    if job.needs and not job.needs.exists():
        print(f"| {job.title} | skipped: no {job.needs.name} | | | | | |", flush=True)
        return True
    with tempfile.TemporaryDirectory() as folder:
        measurements = [measure(job, number, Path(folder)) for number in range(len(job.contenders))]
    outcomes = list(zip(job.contenders, measurements, strict=True))
    ran = [(who, one) for who, one in outcomes if not isinstance(one, str)]
    job, measurements = replace(job, contenders=[who for who, _ in ran]), [one for _, one in ran]
    absent = [f"| | {who.name} | {why} | | | | |" for who, why in outcomes if isinstance(why, str)]
    print(*table.rows(job, measurements), *absent, sep="\n", flush=True)
    return table.is_sound(job, measurements)


if __name__ == "__main__":
    sys.exit(main())
