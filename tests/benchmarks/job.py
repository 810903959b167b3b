"""What a benchmark is made of.

A contender imports its libraries inside `prepare`, so that its process holds no others. That
matters for peak memory, and because a process with `engine` in it gets one BLAS thread.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

CORES = joblib.cpu_count()
REAL_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


@dataclass(frozen=True)
class Run:
    """`work()` is timed. `answer` turns what it returned into an array to compare, untimed."""

    work: Callable
    answer: Callable | None = None


@dataclass(frozen=True)
class Contender:
    """`prepare(folder)` gives a `Run`. A job's contenders share that scratch folder."""

    name: str
    prepare: Callable[[Path], Run]
    peer: bool = True  # False for a row that is there for scale, and no rival
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    """The first contender is Antipode. Targets are speed-ups over the fastest peer."""

    name: str
    title: str
    contenders: tuple[Contender, ...]
    must: float | None = None
    aim: float | None = None
    tolerance: float = 0.0  # for each value of an answer
    stray_share: float = 0.0  # of values that may lie beyond the tolerance
    needs: Path | None = None
    array_bytes: int | None = None  # of the result, if memory is judged as a multiple of that

    def agree(self, ours, theirs):
        if ours.shape != theirs.shape:
            return False
        close = np.isclose(ours, theirs, rtol=0, atol=self.tolerance)
        return bool(np.mean(~close) <= self.stray_share)


def in_blocks(task, count, size):
    """A peer's `task(rows)` on every core. Unlike a threaded BLAS, this spreads every step."""
    parts = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    with threadpool_limits(1), ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(task, parts))


def normal_rows(count, dimension=512, seed=0):
    return np.random.default_rng(seed).standard_normal((count, dimension), np.float32)


def normalise(rows):
    return rows / np.sqrt(np.vecdot(rows, rows))[:, None]
