"""The one way in which kernels are compiled: serial, free of the GIL, and cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use. Arithmetic keeps its order, so results do not depend on the CPU.

    Callers pass in any scratch arrays: allocating inside a kernel makes it slow to compile.
    """
    return _compiled(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose float sums run in vector lanes. Their last bits depend on the CPU."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def _compiled(function: Function, fastmath: bool | set[str]) -> Function:
    compiled = numba.njit(
        function, nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True
    )
    with suppress(RuntimeError):  # no folder is writable, so every launch has to compile
        compiled.enable_caching()
    return cast(Function, compiled)
