"""Writing files so that a reader finds the old one or the new one, never half of either."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from engine.errors import InputError


def require_folder(path: Path) -> None:
    """Refuse a file to write whose folder is not there."""
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")


def draft_beside(path: Path) -> Path:
    """An unused name in the same folder, from which a rename is atomic."""
    return path.with_name(f".antipode-{secrets.token_hex(8)}.part")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` only if the block ends without error."""
    require_folder(path)
    draft = draft_beside(path)
    try:
        with draft.open("xb") as stream:
            if path.is_file():
                shutil.copymode(path, draft)  # a file that was made private stays so
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)
