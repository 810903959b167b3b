"""The one place that writes files: whole or not at all, and never over a gallery or an input."""

import os
import secrets
import shutil
import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from engine.core.errors import InputError, cause_of
from engine.core.paths import length_problem, portable_name

GALLERY_SUFFIX = ".gallery"
GALLERY_APPLICATION_ID = int.from_bytes(b"Anti")
JOURNAL_ENDING = "-journal"
OWNER_ONLY = 0o600
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1)  # in seconds
_INPUT = "it is an input, and no output replaces one"


@dataclass
class FileUse:
    """The files that one command, or the window since it opened, has dealt with."""

    inputs: set[str] = field(default_factory=set)
    outputs: list[Path] = field(default_factory=list)  # that a command has announced
    changed_galleries: set[Path] = field(default_factory=set)


_uses = [FileUse()]


def file_use() -> FileUse:
    """The files of the command that is running, or else those of the whole process."""
    return _uses[-1]


@contextmanager
def own_file_use() -> Iterator[FileUse]:
    """Keep one command's files apart from those of whatever else runs in the process."""
    _uses.append(FileUse())
    try:
        yield file_use()
    finally:
        _uses.pop()


def protect_inputs(paths: Iterable[Path]) -> None:
    """Keep outputs off these files. Readers call this before they begin."""
    names = {str(path.absolute()) for path in paths}
    for output in file_use().outputs:
        if _is_among(output, names):
            raise _refusal(output, _INPUT)
    file_use().inputs.update(names)


def announce_output(path: Path) -> None:
    """Check a command's output before its work, and against the inputs that it reads later."""
    require_writable(path)
    if _is_among(path, map(str, file_use().outputs)):
        raise _refusal(path, "another output has that name too")
    file_use().outputs.append(path)


def require_writable(path: Path) -> None:
    """Refuse now what `replacing` would refuse after the work."""
    require_creatable(path)
    require_unprotected(path)
    if sys.platform == "win32" and path.is_file():
        with _explained(path):
            rename(path, path)  # fails as replacing would, if another program has it open


def require_creatable(path: Path) -> None:
    """Refuse a name that no plain file can take, or that belongs to a gallery's journal."""
    with _explained(path):
        if not path.parent.is_dir():
            cause = length_problem(path.parent) or f"the folder {path.parent} does not exist"
            raise InputError(f"Cannot write {path}: {cause}.")
        if path.exists() and not path.is_file():
            raise _refusal(path, "it is a folder" if path.is_dir() else "it is not a plain file")
        # There aux.csv is a device, and a:b.csv a hidden part of the file “a”.
        if sys.platform == "win32" and path.name != portable_name(path.name):
            raise _refusal(path, "Windows allows no file of that name")
        owner = Path(str(path)[: -len(JOURNAL_ENDING)])
        if path.name.lower().endswith(JOURNAL_ENDING) and is_gallery(owner):
            raise _refusal(path, "a gallery needs that name for its journal")
        # Only trying tells: permissions say nothing of read-only disks, quotas or network shares.
        with drafting(path):
            pass


def require_unprotected(path: Path) -> None:
    """Refuse a gallery or an input, by whatever name or link it is reached."""
    if is_gallery(path):
        raise _refusal(path, "it is a gallery or is named as one, and no output replaces a gallery")
    if _is_among(path, tuple(file_use().inputs)):
        raise _refusal(path, _INPUT)
    # A file that cannot be read may be someone else's gallery.
    if os.path.exists(path) and not os.access(path, os.R_OK | os.W_OK):  # noqa: PTH110
        raise _refusal(path, "it is read-only or someone else's")


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` only if the block ends without error.

    A `private` file is for its owner only. Any other keeps the permissions of the one it replaces.
    """
    require_writable(path)
    with _explained(path):
        inherits = path.is_file() and not private
        with drafting(path, OWNER_ONLY if private or inherits else 0o666) as draft:
            with draft.open("wb") as stream:
                if inherits:
                    shutil.copymode(path, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            require_unprotected(path)  # again, since writing can take minutes
            rename(draft, path)
    sync_folder(path.parent)


@contextmanager
def drafting(path: Path, mode: int = OWNER_ONLY) -> Iterator[Path]:
    """A new empty file in the folder of `path`, from which a rename is atomic. Deleted after."""
    # No shorter than the true name, which Windows may find too long.
    stem = f".antipode-{secrets.token_hex(8)}".ljust(len(path.name) - len(".part"), "-")
    draft = path.with_name(f"{stem}.part")
    draft.touch(mode, exist_ok=False)
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def rename(source: Path, target: Path) -> None:
    """`Path.replace`, which waits a little: on Windows, virus scanners hold new files open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def sync_folder(folder: Path) -> None:
    """Make a new name survive a power cut. Windows and some network drives cannot do this."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def is_gallery(path: Path) -> bool:
    """Whether the file is named or marked as a gallery. Never waits for a lock."""
    if path.suffix.lower() == GALLERY_SUFFIX:
        return True
    # Through SQLite: closing a plain handle on the file would drop this process's locks on it.
    with suppress(sqlite3.Error, OSError):
        if path.is_file():
            with closing(connect(path, "mode=ro&immutable=1")) as connection:
                # Lets it read the mark of a file that is cut short or in the middle of a change.
                connection.execute("PRAGMA writable_schema = ON")
                [mark] = connection.execute("PRAGMA application_id").fetchone()
                return bool(mark == GALLERY_APPLICATION_ID)
    return False


def connect(path: Path, options: str) -> sqlite3.Connection:
    """Open an SQLite file with the `options` of its URI. Text comes back as bytes."""
    # The authority stays empty, as SQLite requires, also for a Windows network path.
    location = path.absolute().as_uri().removeprefix("file://")
    address = f"file://{'' if location.startswith('/') else '//'}{location}?{options}"
    connection = sqlite3.connect(address, timeout=0.1, isolation_level=None, uri=True)
    connection.text_factory = bytes
    return connection


def _is_among(path: Path, names: Iterable[str]) -> bool:
    """Whether one of the names leads to this file or, if there is none yet, to its place."""
    identity = _identity(path)
    if identity is not None:
        return any(_identity(name) == identity for name in names)
    place = os.path.normcase(os.path.realpath(path))
    # Resolving every photo of a large folder would take seconds.
    ending = os.path.normcase(path.name), Path(place).name
    alike = (name for name in names if os.path.normcase(name).endswith(ending))
    return any(os.path.normcase(os.path.realpath(name)) == place for name in alike)


def _identity(path: Path | str) -> object:
    """What all names and links of one file share, or None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    # Some network drives number no files.
    return status.st_dev, status.st_ino or os.path.normcase(os.path.realpath(path))


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(f"Cannot write {path}: {cause}. Choose another name.")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {cause_of(error)}.") from error
