"""Slow work for the window, cut into steps so that input is handled between any two."""

import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from PySide6.QtCore import QObject, QTimer
from shiboken6 import isValid

Value = TypeVar("Value")
_WAIT_SECONDS = 0.008
_REST, _MAX_REST_SECONDS = 5, 3.0  # the first is a multiple of the time that the work took

_queue: dict[QObject, Iterator[None]] = {}
_helper = ThreadPoolExecutor(1, "antipode-drawing")
_began = _rested_at = 0.0


def take_turns(owner: QObject, steps: Iterator[None]) -> None:
    """Advance `steps` once per pass of the event loop, in place of the owner's earlier ones."""
    global _began
    if not _queue:
        _began = time.monotonic()
        QTimer.singleShot(0, _step)
    _queue[owner] = steps


def aside(call: Callable[[], Value]) -> Generator[None, None, Value]:
    """Steps that pass the time while another thread makes a call, which must not touch Qt.

    This is for work that cannot be cut into steps. All such calls share one thread.
    """
    future = _helper.submit(call)
    while not wait([future], _WAIT_SECONDS).done:
        yield
    return future.result()


def idle() -> bool:
    """Whether no steps are waiting."""
    return not _queue


def rested() -> bool:
    """Whether there have been no steps for so long that more would take little from a job."""
    return idle() and time.monotonic() >= _rested_at


def _step() -> None:
    global _rested_at
    owner, steps = next(iter(_queue.items()))
    finished = True
    try:
        finished = not isValid(owner) or next(steps, True) is True
    finally:
        if finished and _queue[owner] is steps:
            del _queue[owner]
        if _queue:
            # Not zero: a zero timer can run again before waiting input does.
            QTimer.singleShot(1, _step)
        else:
            now = time.monotonic()
            _rested_at = now + min(_MAX_REST_SECONDS, _REST * (now - _began))
