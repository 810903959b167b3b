"""The program's standard streams, which behave the same on every system."""

import errno
import io
import os
import sys
from pathlib import Path
from typing import TextIO


def use_utf8_streams() -> None:
    """Print UTF-8, where Windows would give a file or pipe a code page that lacks θ and 10⁶."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # the Windows program that has no console
            stream = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
            setattr(sys, name, stream)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_output(text: str) -> None:
    """Print and flush. Raises BrokenPipeError if the reader has gone, on Windows too."""
    try:
        print(text, flush=True)
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:
            raise BrokenPipeError from error
        raise


def is_terminal(stream: TextIO | None) -> bool:
    """Whether a person may be at the other end."""
    # Windows calls NUL a terminal too. Python opens a true console as something other than a file.
    is_file = isinstance(getattr(getattr(stream, "buffer", None), "raw", None), io.FileIO)
    return stream is not None and stream.isatty() and not (sys.platform == "win32" and is_file)
