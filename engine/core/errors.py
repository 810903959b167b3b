"""Errors that users are meant to see, and the log file for faults of the program."""

import sys
import traceback
from datetime import UTC, datetime

from platformdirs import user_log_path

from engine import __version__
from engine.core.paths import length_problem

# How Python and the system's loader say that there is no room for a thread or a library.
_NO_ROOM = ("can't start new thread", "failed to map segment", "Cannot allocate memory")


class InputError(Exception):
    """Bad input, described in plain words with its cause and remedy.

    `field` names the setting or job input at fault, so that the window can show the message
    beside it.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


def explain(error: BaseException) -> str | None:
    """The message for a failure that users can act on, or None for a fault of the program."""
    if isinstance(error, InputError):
        return str(error)
    if is_out_of_memory(error):
        return (
            "There is not enough free memory for this. Close other programs or use fewer samples."
        )
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{cause_of(error)}."
    return None


def cause_of(error: OSError) -> str:
    """Why a file could not be used. Windows' own words mislead in its two commonest cases."""
    if sys.platform == "win32" and isinstance(error, PermissionError):
        return "another program has it open, or you lack the permission"
    if isinstance(error, FileNotFoundError) and (problem := length_problem(error.filename or "")):
        return problem
    return (error.strerror or str(error)).removesuffix(".")


def is_out_of_memory(error: BaseException) -> bool:
    """Whether this is how Python or a library says that memory ran out."""
    if isinstance(error, RuntimeError | ImportError | OSError):
        return any(words in str(error) for words in _NO_ROOM)
    return isinstance(error, MemoryError)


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
