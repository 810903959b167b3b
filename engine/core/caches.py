"""Where libraries keep compiled kernels and their list of fonts. No data is ever cached."""

import os
import sys
from pathlib import Path

from platformdirs import user_cache_path


def use_user_cache() -> None:
    """Point numba and matplotlib at the user's cache folder.

    Call before numba or matplotlib load. The install folder may well be read-only.
    """
    folder = user_cache_path("Antipode", appauthor=False)
    os.environ.setdefault("NUMBA_CACHE_DIR", str(folder / "kernels"))
    if getattr(sys, "frozen", False):
        os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = f"{__package__}.program_cache.ProgramCache"
    # Also keeps a personal matplotlibrc out of the plots.
    os.environ["MPLCONFIGDIR"] = str(folder / "matplotlib")


def has_kernels() -> bool:
    """Whether any kernel has been compiled yet. On the very first launch, none has."""
    return any(Path(os.environ["NUMBA_CACHE_DIR"]).glob("*/*.nbi"))
