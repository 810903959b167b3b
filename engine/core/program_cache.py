"""Where the standalone program keeps its kernels. numba imports this, as `caches` tells it to."""

import sys
from pathlib import Path
from typing import Any

from numba.core.caching import UserProvidedCacheLocator


class ProgramCache(UserProvidedCacheLocator):  # type: ignore[misc]
    """A folder for each executable, which stands in for the source files that a build lacks."""

    @classmethod
    def from_function(cls, function: object, _source: str) -> Any:
        return super().from_function(function, sys.executable)

    @classmethod
    def get_suitable_cache_subpath(cls, program: str) -> Any:
        # numba goes by a file's folder. There the two Windows programs would oust each other.
        return super().get_suitable_cache_subpath(Path(program, "kernels"))
