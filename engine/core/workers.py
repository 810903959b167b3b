"""The one pool of threads on which all heavy work runs."""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from engine.core.progress import Progress

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Value = TypeVar("Value")

WORKERS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_MAX_REUSED_BYTES = 31 << 20  # glibc goes no higher than 32 MB
_POLL_SECONDS = 0.05
_THREAD_NAME = "antipode-worker"
# The limit is the whole process's, so two guests at once could restore each other's.
_guest_turn = threading.RLock()
_stepping: set[threading.Thread] = set()  # those that are in a step of `side_by_side`


@cache
def _pool() -> ThreadPoolExecutor:
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise every
    # tile's memory goes back to the system and is faulted in again, which costs a quarter.
    bytes(_MAX_REUSED_BYTES)
    return ThreadPoolExecutor(WORKERS, _THREAD_NAME)


def pin_numeric_threads() -> None:
    """Give BLAS and OpenMP one thread for good, since the pool supplies the parallelism.

    For programs, not for the Python API. Libraries read this when they load, so call it first.
    """
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")


@contextmanager
def as_guest() -> Iterator[Progress]:
    """Run a job in someone else's process: BLAS has one thread meanwhile, and then its own again.

    If the block is interrupted, the progress that it yields cancels whatever still runs.
    """
    progress = Progress()
    # scikit-learn swaps the warning filters, and on several threads may fail to put them back.
    with _guest_turn, _numeric_libraries().limit(limits=1), warnings.catch_warnings():
        try:
            yield progress
        finally:
            progress.cancel()


@cache
def _numeric_libraries() -> "ThreadpoolController":
    import scipy.linalg  # noqa: F401 (its BLAS must be there to be limited)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` rows."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def run_each(
    task: Callable[[Item], Value], items: Sequence[Item], progress: Progress
) -> Iterator[Value]:
    """Yield `task(item)` for each item in order, computed on the pool.

    Tasks should release the GIL and last well under a second. Only a few are queued at a time,
    so memory stays flat, jobs that run together take turns, and Cancel acts quickly.
    """
    if len(items) == 1 or _works_alone():
        for done, item in enumerate(items):
            progress.report(done / len(items))
            yield task(item)
        return
    ahead = 3 * WORKERS
    pending = deque(_pool().submit(task, item) for item in items[:ahead])
    try:
        for done in range(len(items)):
            progress.report(done / len(items))
            value = _await(pending[0], progress)
            pending.popleft()
            if done + ahead < len(items):
                pending.append(_pool().submit(task, items[done + ahead]))
            yield value
    finally:
        for future in pending:
            future.cancel()


def _works_alone() -> bool:
    """Whether this thread should do its tasks itself.

    A task that waited for the pool from inside it could starve it. And steps that fill the cores
    between them would gain nothing for the cost of handing tasks over.
    """
    thread = threading.current_thread()
    crowded = thread in _stepping and len(_stepping) >= WORKERS
    return crowded or thread.name.startswith(_THREAD_NAME)


def run_all(
    task: Callable[[Item], Value], items: Sequence[Item], progress: Progress
) -> list[Value]:
    """`run_each`, gathered into a list."""
    return list(run_each(task, items, progress))


@contextmanager
def side_by_side(most: int) -> Iterator[Executor]:
    """Threads for a job's independent steps: while one runs alone, another keeps the pool busy.

    The `most` that run at once is a matter of their memory. Steps notice Cancel through their own
    progress, and those that still wait at the end are dropped.
    """
    steps = _Steps(min(WORKERS, most))
    try:
        yield steps
    finally:
        steps.shutdown(wait=False, cancel_futures=True)


class _Steps(ThreadPoolExecutor):
    def submit(self, step: Callable[..., Value], /, *given: Any, **named: Any) -> Future[Value]:
        def counted() -> Value:
            _stepping.add(thread := threading.current_thread())
            try:
                return step(*given, **named)
            finally:
                _stepping.remove(thread)

        return super().submit(counted)


def run_detached(
    call: Callable[[], Value], progress: Progress, watch: Callable[[], None] = lambda: None
) -> Value:
    """Run a library call that cannot be interrupted. Cancel abandons it; exit does not wait.

    `watch` is called several times a second meanwhile, and abandons the call by raising.
    """
    future: Future[Value] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    progress.check()
    threading.Thread(target=work, daemon=True).start()
    while not wait([future], _POLL_SECONDS).done:
        progress.check()
        watch()
    progress.check()
    return future.result()


def _await(future: Future[Value], progress: Progress) -> Value:
    while not future.done():
        wait([future], _POLL_SECONDS)
        progress.check()
    return future.result()
