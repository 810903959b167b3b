"""How much memory is left, also under `ulimit -v`, which clusters set."""

import ctypes
import os
import sys

from engine.core.errors import InputError
from engine.core.workers import WORKERS

_M_ARENA_MAX = -8
_MIN_LIMIT_BYTES = 600_000_000
# polars ends the process if it gets no memory, so it must never meet the limit. This covers its
# library, its threads and one block of work.
_RESERVE_BYTES = 200_000_000 + 12_000_000 * WORKERS


def spare_address_space() -> None:
    """Under a limit, keep allocators from setting aside gigabytes that they do not use.

    Call before any thread starts or polars loads.
    """
    if _address_limit() is None:
        return
    os.environ.setdefault("_RJEM_MALLOC_CONF", "background_thread:false,retain:false")
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # glibc's
        mallopt(_M_ARENA_MAX, 1)


def require_room_to_start() -> None:
    """Refuse a limit under which libraries would crash as they load."""
    if (limit := _address_limit()) is not None and limit < _MIN_LIMIT_BYTES:
        raise InputError(
            f"Antipode needs at least {_MIN_LIMIT_BYTES / 1e9} GB of memory, and “ulimit -v” "
            f"allows {limit / 1e9:.2f} GB. Raise the limit."
        )


def require_memory(name: str, size: int) -> None:
    """Refuse work on the file `name` unless about `size` bytes can be had."""
    import psutil  # late: not needed to start

    free, remedy = psutil.virtual_memory().available, "Close other programs"
    if (limit := _address_limit()) is not None and size <= free:
        # Twice the estimate: here there is no swap space to make up for a low one.
        size, free = 2 * size + _RESERVE_BYTES, limit - psutil.Process().memory_info().vms
        remedy = "Raise the limit of “ulimit -v”"
    if size > free:
        raise InputError(
            f"{name} needs about {size / 1e9:,.2f} GB of memory, and {free / 1e9:,.2f} GB is "
            f"free. {remedy}, or use fewer samples."
        )


def _address_limit() -> int | None:
    if sys.platform != "linux":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit
