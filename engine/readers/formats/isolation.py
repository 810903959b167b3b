"""Running a reader that a damaged file can crash or hang, in a process of its own.

The process is a plain interpreter that imports only the reader. `multiprocessing` would import the
caller's main module into it, and so run a user's script a second time.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.workers import blocks, run_detached

Value = TypeVar("Value")

_BLOCK_BYTES = 1 << 20
_RESERVE_BYTES = 200_000_000
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_STARTED = b"Antipode's reader has started\n"
_PACKAGE_FOLDER = str(Path(__file__).parents[3])


def read_isolated(read: Callable[[Path], Value], path: Path, progress: Progress) -> Value:
    """`read(path)`, or its exception. A crash becomes a `ValueError`, and Cancel ends the process.

    `read` must be a module's function, or a `partial` of one.
    """
    with _reader_process(path) as (requests, answers):
        try:
            outline, sizes = run_detached(
                lambda: _ask(requests, answers, read, path),
                progress,
                watch=lambda: require_memory(path.name, _RESERVE_BYTES),
            )
            result: Value | Exception = _receive(answers, outline, sizes, progress)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise ValueError("it crashed the library that reads it") from error
    if isinstance(result, Exception):
        raise result
    return result


def serve() -> None:
    """In the reader's process: answer one request from standard input on standard output."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the parent, which ends this
    # By number, since the Windows program that has no console may lack sys.stdin and sys.stdout.
    with os.fdopen(0, "rb") as requests, os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what a library prints is no answer
        answers.write(_STARTED)
        answers.flush()
        read, path = pickle.load(requests)
        try:
            result = read(path)
        except Exception as error:
            result = error
        _send(result, answers)


@contextmanager
def _reader_process(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The standard input and output of a process that runs `serve` until the block ends."""
    try:
        child = subprocess.Popen(
            _command(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # it computes nothing
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # on Windows
        )
    except OSError as error:
        raise _not_started(path) from error
    assert child.stdin is not None
    assert child.stdout is not None
    atexit.register(child.kill)  # an interpreter that ends does not unwind its daemon threads
    try:
        yield child.stdin, child.stdout
    finally:
        child.kill()
        child.wait()
        atexit.unregister(child.kill)
        with suppress(OSError):  # a request that nobody read cannot be flushed
            child.stdin.close()
        child.stdout.close()


def _command() -> list[str]:
    if getattr(sys, "frozen", False):
        return [sys.executable, "--serve-reader"]  # see main.py
    # "" is the working folder, which may have changed since this package was found in it.
    folders = [folder for folder in sys.path if folder and isinstance(folder, str)]
    if _PACKAGE_FOLDER not in folders:
        folders.insert(0, _PACKAGE_FOLDER)
    return [sys.executable, "-c", _SERVE, *folders]


def _not_started(path: Path) -> InputError:
    return InputError(
        f"{path.name} is read in a second process, and {sys.executable} did not start as one. "
        "Check the installation and the free memory, or save the arrays as .npz."
    )


def _ask(
    requests: IO[bytes], answers: IO[bytes], read: Callable[[Path], object], path: Path
) -> tuple[bytes, list[int]]:
    """Wait for the pickled result, and for the sizes of the large arrays that follow it."""
    # A site's start-up hooks may print something first.
    if not any(line.endswith(_STARTED) for line in answers):
        raise _not_started(path)
    pickle.dump((read, path), requests)
    requests.flush()
    outline, sizes = pickle.load(answers)  # our own child's bytes, not the file's
    return outline, sizes


def _send(result: object, answers: IO[bytes]) -> None:
    large: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        """Large arrays travel apart, in blocks, so that neither side holds them twice."""
        small = buffer.raw().nbytes < _BLOCK_BYTES
        if not small:
            large.append(buffer.raw())
        return small

    outline = pickle.dumps(result, 5, buffer_callback=stays_inside)
    pickle.dump((outline, [len(data) for data in large]), answers)
    for data in large:
        for block in blocks(len(data), _BLOCK_BYTES):
            answers.write(data[block])


def _receive(answers: IO[bytes], outline: bytes, sizes: list[int], progress: Progress) -> Any:
    large = [np.empty(size, np.uint8) for size in sizes]
    for data, share in zip(large, progress.split(*sizes), strict=True):
        for block in blocks(len(data), _BLOCK_BYTES):
            share.report(block.start / len(data))
            if answers.readinto(data[block]) < len(data[block]):  # type: ignore[attr-defined]
                raise EOFError
    return pickle.loads(outline, buffers=large)
