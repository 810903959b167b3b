"""The SQLite file around a gallery's encrypted values: transactions, and faults in plain words."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from engine.core.errors import InputError
from engine.core.files import (
    GALLERY_APPLICATION_ID,
    JOURNAL_ENDING,
    OWNER_ONLY,
    connect,
    drafting,
    file_use,
    rename,
    require_creatable,
    require_unprotected,
    sync_folder,
)
from engine.core.progress import Progress

FORMAT = 1
# The single values have a table each, so that they never share a page and are never moved.
_SCHEMA = tuple(
    f"CREATE TABLE {table} (slot INTEGER PRIMARY KEY, value BLOB NOT NULL)"
    for table in ("lock", "encoder", "state", "people")
)
_PRAGMAS = (
    "trusted_schema = OFF",
    "cell_size_check = ON",
    "temp_store = MEMORY",
    "secure_delete = ON",
    "synchronous = EXTRA",
    "fullfsync = ON",
)
_PATIENCE_SECONDS = 120
_UNCHANGED = "The gallery is as it was."
_FAULTS = {
    sqlite3.SQLITE_BUSY: "Another program is keeping {} busy. Close it, or try again later.",
    sqlite3.SQLITE_FULL: f"There is no room on the disk for {{}}. {_UNCHANGED} Free some space.",
    sqlite3.SQLITE_IOERR: f"The disk failed on {{}}; it may be full. {_UNCHANGED}",
    sqlite3.SQLITE_READONLY: "Cannot change {}: it or its folder is read-only. Work on a copy.",
    sqlite3.SQLITE_CANTOPEN: "Cannot open {}. Check that you may use it and write in its folder.",
    sqlite3.SQLITE_NOTADB: "{} is not an Antipode gallery, or its first bytes are damaged.",
    sqlite3.SQLITE_TOOBIG: "The encoder is too large for {}. Choose a shorter template length.",
}


class Damage(Exception):
    """The file is not as Antipode wrote it. The text completes "… is damaged: "."""


class NameTaken(InputError):
    """A file has the name that a new gallery was to take."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} exists, and a new gallery never replaces a file. Choose another name."
        )


def require_gallery(path: Path, progress: Progress) -> None:
    """Refuse what no passphrase could open, before one is asked for."""
    with transaction(path, progress):
        pass


def require_vacant(path: Path) -> None:
    """Refuse a name under which no new gallery can be created."""
    if os.path.lexists(path):
        raise NameTaken(path)
    require_creatable(path)
    require_unprotected(_journal(path))  # SQLite deletes whatever has that name


@contextmanager
def transaction(
    path: Path, progress: Progress, *, write: bool = False
) -> Iterator[sqlite3.Connection]:
    """One consistent view of an existing gallery, committed if the block ends without error."""
    if not path.is_file():
        raise InputError(f"There is no gallery at {path}. Check the name, or enroll someone first.")
    with _explained(path), closing(connect(path, "mode=rw")) as connection:
        _begin(connection, path, write, progress)
        try:
            yield connection
            if write:  # noted first: Ctrl+C during the commit is raised once it has succeeded
                file_use().changed_galleries.add(path)
            connection.commit()
        except sqlite3.Error:
            file_use().changed_galleries.discard(path)
            # After a failed write SQLite leaves the undoing to the next read. By then the user
            # may have moved the file off the full disk, and left the journal behind.
            with suppress(sqlite3.Error):
                connection.rollback()
                _pragma(connection, "user_version")
            raise


@contextmanager
def creation(path: Path) -> Iterator[sqlite3.Connection]:
    """The empty tables of a new gallery, which appears at `path` whole or not at all."""
    require_vacant(path)
    with drafting(path) as draft:  # for its owner only, and SQLite gives journals the same mode
        with _explained(path), closing(connect(draft, "mode=rw")) as connection:
            marks = f"application_id = {GALLERY_APPLICATION_ID}", f"user_version = {FORMAT}"
            for pragma in ("journal_mode = MEMORY", *_PRAGMAS, *marks):
                _pragma(connection, pragma)
            for statement in ("BEGIN", *_SCHEMA):
                connection.execute(statement)
            yield connection
            connection.commit()
        _publish(draft, path)
        file_use().changed_galleries.add(path)
    sync_folder(path.parent)


def read_value(connection: sqlite3.Connection, table: str) -> bytes:
    """The value of a table that has one."""
    match connection.execute(f"SELECT value FROM {table} LIMIT 2").fetchall():
        case [(bytes(value),)]:
            return value
    raise Damage(f"its {table} is missing")


def write_values(connection: sqlite3.Connection, table: str, values: dict[int, bytes]) -> None:
    """Overwrite these slots in place, or append them.

    Rows are never deleted. SQLite would then move others between pages, and it leaves copies of
    what it moves, even with `secure_delete`.
    """
    connection.executemany(
        f"INSERT INTO {table} VALUES (?, ?) "
        "ON CONFLICT (slot) DO UPDATE SET value = excluded.value",
        values.items(),
    )


def _pragma(connection: sqlite3.Connection, text: str) -> object:
    row = connection.execute(f"PRAGMA {text}").fetchone()
    return row and row[0]


def _begin(connection: sqlite3.Connection, path: Path, write: bool, progress: Progress) -> None:
    """Take the file's lock, waiting for other programs in steps short enough for Cancel."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        progress.check()
        try:
            for pragma in _PRAGMAS:
                _pragma(connection, pragma)
            connection.execute("BEGIN EXCLUSIVE" if write else "BEGIN")
            return _require_format(connection, path)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            connection.rollback()
            progress.named("Waiting for another program").report(0)


def _require_format(connection: sqlite3.Connection, path: Path) -> None:
    if _pragma(connection, "application_id") != GALLERY_APPLICATION_ID:
        raise InputError(f"{path} is not an Antipode gallery. Choose another file.")
    version = _pragma(connection, "user_version")
    if isinstance(version, int) and version > FORMAT:
        raise InputError(
            f"{path} has gallery format {version}, and this Antipode reads up to format {FORMAT}. "
            "Open it with a newer version."
        )
    # Nothing but our own tables: a view or trigger would be code that the file brings along.
    found = connection.execute("SELECT sql FROM sqlite_master ORDER BY rowid").fetchall()
    if version != FORMAT or found != [(statement.encode(),) for statement in _SCHEMA]:
        raise Damage("its tables were changed")


def _journal(path: Path) -> Path:
    return path.with_name(path.name + JOURNAL_ENDING)


def _publish(draft: Path, path: Path) -> None:
    """Give the draft its name, unless another program was quicker."""
    journal = _journal(path)
    if journal.exists() and not path.exists():
        # Left by a gallery that has been deleted. SQLite would play it back into this one.
        journal.unlink(missing_ok=True)
    try:
        try:
            os.link(draft, path)
        except OSError:
            # FAT and some network drives have no links. Claim the name, then fill it.
            path.touch(OWNER_ONLY, exist_ok=False)
            rename(draft, path)
    except FileExistsError:
        raise NameTaken(path) from None


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    # SQLite's own messages can quote a damaged schema, which then fails to decode.
    except (Damage, sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if _code(error) in _FAULTS:
            raise InputError(_FAULTS[_code(error)].format(path)) from error
        cause = error if isinstance(error, Damage) else "it is cut short or garbled"
        raise InputError(f"{path} is damaged: {cause}. Restore it from a backup.") from error
