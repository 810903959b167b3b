"""The one way in which kernels are compiled: serial, free of the GIL, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use. Arithmetic keeps its order, so results do not depend on the CPU."""
    return cast(Function, numba.njit(function, nogil=True, cache=True, error_model="numpy"))
