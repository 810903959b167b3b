"""One message for whatever a format's library raises on a broken file."""

from collections.abc import Iterator
from contextlib import contextmanager

from engine.errors import InputError, is_out_of_memory
from engine.progress import Cancelled


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Wrap calls into a library, which may raise anything at all for bytes it does not expect."""
    try:
        yield
    except (InputError, Cancelled, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a Rust library is no Exception
        if is_out_of_memory(error):
            raise
        detail = str(error).partition("\n")[0][:120].rstrip(".") or type(error).__name__
        raise InputError(
            f"{name} is cut short, damaged or not {kind} ({detail}). Copy or save it again."
        ) from error
