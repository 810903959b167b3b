"""Slow work on the GUI thread, cut into steps so that input is handled between any two."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from threading import Thread

from PySide6.QtCore import QObject, QTimer
from shiboken6 import isValid

_queue: dict[QObject, Iterator[None]] = {}


def take_turns(owner: QObject, steps: Iterator[None]) -> None:
    """Advance `steps` once per pass of the event loop, in place of the owner's earlier ones."""
    if not _queue:
        QTimer.singleShot(0, _step)
    _queue[owner] = steps


def importing(module: str) -> Iterator[None]:
    """Steps that pass the time while another thread imports a module."""
    loading = _loading(module)
    while loading.is_alive():
        loading.join(0.01)
        yield


@cache
def _loading(module: str) -> Thread:
    thread = Thread(target=import_module, args=(module,), daemon=True)
    thread.start()
    return thread


def idle() -> bool:
    """Whether no steps are waiting."""
    return not _queue


def _step() -> None:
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
