"""Functions whose modules load at their first call, so that the window starts quickly."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any


def deferred(reference: str) -> Callable[..., Any]:
    """The function "module:name", imported at its first call, so that the window starts quickly."""
    return partial(_call, reference)  # unlike a closure, this can be sent to another process


def _call(reference: str, /, *arguments: Any, **named: Any) -> Any:
    return resolve_name(reference)(*arguments, **named)
