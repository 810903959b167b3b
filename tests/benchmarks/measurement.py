"""Times one contender, in a process of its own."""

import os
import pickle
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from tests.benchmarks import (
    cosines,
    decoding,
    encoding,
    error_rates,
    features,
    matches,
    photos,
    reading,
    scoring,
)

MAX_RUNS, SECONDS_FOR_RUNS = 7, 10
ROOT = Path(__file__).resolve().parents[2]
RESULT = "measurement.pickle"


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int
    answer: np.ndarray | None
    resting_bytes: int = 0  # before the first run


def all_jobs():
    """By name. Their targets depend on the instruction set, so choose that first."""
    modules = scoring, cosines, matches, error_rates, encoding, decoding, photos, reading, features
    return {job.name: job for module in modules for job in module.jobs()}


def measure(job, number, folder):
    """None if the contender failed, with a traceback on standard error; a text if it is absent."""
    command = [sys.executable, "-m", __name__, job.name, str(number), folder]
    environment = {**os.environ, **job.contenders[number].environment}
    if subprocess.call(command, cwd=ROOT, env=environment, stdout=sys.stderr):
        return None
    found = pickle.loads((folder / RESULT).read_bytes())
    return found if isinstance(found, str) else Measurement(*found)


def best_run(run):
    """The first run also warms caches, so one follows it unless it was very long."""
    times, resting = [], psutil.Process().memory_info().rss
    while len(times) < MAX_RUNS and sum(times) < SECONDS_FOR_RUNS:
        result = None  # so that two results never count towards the peak together
        start = time.perf_counter()
        result = run.work()
        times.append(time.perf_counter() - start)
    return min(times), peak_bytes(), np.asarray(run.answer(result)) if run.answer else None, resting


def peak_bytes():
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


if __name__ == "__main__":
    name, number, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
    try:
        run = all_jobs()[name].contenders[number].prepare(folder)
    except ModuleNotFoundError as error:
        if not number:
            raise
        (folder / RESULT).write_bytes(pickle.dumps(f"skipped: no {error.name}"))
        sys.exit()
    if "engine" in sys.modules:  # as in the program
        from engine.core.workers import pin_numeric_threads

        pin_numeric_threads()
        threadpool_limits(1)
    measured = best_run(run)
    (folder / RESULT).write_bytes(pickle.dumps(measured))
