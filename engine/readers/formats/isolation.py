"""Running a reader that a damaged file can crash, in a process of its own."""

import multiprocessing
import pickle
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.workers import blocks

Value = TypeVar("Value")

_BLOCK_BYTES = 1 << 20
_POLL_SECONDS = 0.05
_RESERVE_BYTES = 200_000_000


def read_isolated(read: Callable[[Path], Value], path: Path, progress: Progress) -> Value:
    """`read(path)`, or its exception. A crash becomes a `ValueError`, and Cancel ends the process.

    `read` must be a module's function, or a `partial` of one.
    """
    context = multiprocessing.get_context("spawn")  # a fork would copy other threads' locks
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(read, path, theirs), daemon=True)
    with ours:
        with theirs:
            child.start()
        try:
            while not ours.poll(_POLL_SECONDS):
                progress.check()
                require_memory(path.name, _RESERVE_BYTES)
            result: Value | Exception = _receive(ours, progress)
        except (EOFError, OSError) as error:
            raise ValueError("it crashed the library that reads it") from error
        finally:
            child.kill()
            child.join()
    if isinstance(result, Exception):
        raise result
    return result


def _serve(read: Callable[[Path], object], path: Path, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the parent, which ends this
    try:
        result = read(path)
    except Exception as error:
        result = error
    large: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        """Large arrays travel apart, in blocks, so that neither side holds them twice."""
        small = buffer.raw().nbytes < _BLOCK_BYTES
        if not small:
            large.append(buffer.raw())
        return small

    outline = pickle.dumps(result, 5, buffer_callback=stays_inside)
    parent.send((outline, [len(data) for data in large]))
    for data in large:
        for block in blocks(len(data), _BLOCK_BYTES):
            parent.send_bytes(data[block])


def _receive(child: Connection, progress: Progress) -> Any:
    outline, sizes = child.recv()
    large = [np.empty(size, np.uint8) for size in sizes]
    for data, share in zip(large, progress.split(*sizes), strict=True):
        for block in blocks(len(data), _BLOCK_BYTES):
            share.report(block.start / len(data))
            child.recv_bytes_into(data[block])
    return pickle.loads(outline, buffers=large)  # our own child's bytes, not the file's
