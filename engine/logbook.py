"""The log file, where faults of the program go in place of the screen."""

import traceback
from datetime import UTC, datetime

from platformdirs import user_log_path

from engine import __version__


def log_fault(error: BaseException) -> str:
    """Record where an unexpected error arose, and return what to tell the user.

    The error's own text stays out of the file, since it can quote names or embeddings.
    """
    told = f"Antipode failed unexpectedly ({type(error).__name__}: {error})."
    heading = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC, {__version__}: {type(error).__name__}\n"
    try:
        path = user_log_path("Antipode", appauthor=False, ensure_exists=True) / "antipode.log"
        with path.open("a", encoding="utf-8") as log:
            log.writelines([heading, *traceback.format_tb(error.__traceback__), "\n"])
    except OSError:
        return told
    return f"{told} Details are in {path}."
