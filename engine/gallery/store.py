"""A gallery file, read and written as a whole that is authenticated. See docs/gallery-format.md."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection

import numpy as np

from engine.arrays import Integers
from engine.errors import InputError
from engine.gallery import records
from engine.gallery.contents import Contents
from engine.gallery.database import Damage, creation, read_value, transaction, write_values
from engine.gallery.people import People
from engine.gallery.sealing import NONCE_BYTES, OVERHEAD, Key, new_key, unlock
from engine.progress import Progress
from engine.serialisation import to_json
from engine.templates.encoder import Encoder
from engine.workers import blocks

_BLOCK_RECORDS = 1024


@dataclass(frozen=True, eq=False)
class GalleryFile:
    """What a file held when it was last read or written. Each method gives the next such view.

    The file is open only during a call, and each call first catches up with other programs.
    """

    path: Path
    contents: Contents
    _key: Key
    _lock: bytes
    _nonces: tuple[bytes, ...] = ()  # of the encoder, then of each person's record
    _state: bytes = b""  # sealed anew by every change
    _modified: int = 0

    @classmethod
    def create(
        cls, path: Path, contents: Contents, passphrase: str, progress: Progress
    ) -> GalleryFile:
        """Raises `NameTaken` if there is a file at `path`, also one that appeared meanwhile."""
        blank = cls(path.absolute(), contents, *new_key(passphrase, progress))
        with creation(path) as connection:
            written = blank._write_all(connection, progress)
        return written._stamped()

    @classmethod
    def open(cls, path: Path, passphrase: str, progress: Progress) -> GalleryFile:
        with transaction(path, progress) as connection:
            lock = read_value(connection, "lock")
            key = unlock(lock, passphrase, progress)
            if key is None:
                raise InputError(f"That is not the passphrase of {path.name}.", "passphrase")
            return cls._read(connection, path.absolute(), key, lock, progress)

    def refreshed(self, progress: Progress) -> GalleryFile:
        with transaction(self.path, progress) as connection:
            return self._caught_up(connection, progress)

    def updated(self, change: Callable[[Contents], Contents], progress: Progress) -> GalleryFile:
        """Apply `change` to the newest contents, and write only the records that it alters."""
        with transaction(self.path, progress, write=True) as connection:
            before = self._caught_up(connection, progress)
            contents = change(before.contents)
            places = contents.people.changed_places(before.contents.people)
            written = replace(before, contents=contents)._write(connection, places, progress)
        return written._stamped()

    def rekeyed(self, passphrase: str, progress: Progress) -> GalleryFile:
        """Seal everything under a new data key, so that the old lock opens nothing."""
        key, lock = new_key(passphrase, progress)
        with transaction(self.path, progress, write=True) as connection:
            before = self._caught_up(connection, progress)
            written = replace(before, _key=key, _lock=lock)._write_all(connection, progress)
        return written._stamped()

    def _caught_up(self, connection: Connection, progress: Progress) -> GalleryFile:
        if read_value(connection, "lock") != self._lock:
            raise InputError(
                f"Another program has given {self.path.name} a new passphrase, or replaced it. "
                "Nothing was changed. Open it again.",
                "passphrase",
            )
        if (read_value(connection, "state"), _modified(self.path)) == (self._state, self._modified):
            return self
        return self._read(connection, self.path, self._key, self._lock, progress)

    @classmethod
    def _read(
        cls, connection: Connection, path: Path, key: Key, lock: bytes, progress: Progress
    ) -> GalleryFile:
        sealed_state = read_value(connection, "state")
        sealed_encoder = read_value(connection, "encoder")
        state = records.read_state(key.open(sealed_state, b"state"))
        encoder = records.read_encoder(key.open(sealed_encoder, b"encoder"))
        people, nonces = _read_people(connection, key, encoder, state.people, progress)
        nonces.insert(0, sealed_encoder[:NONCE_BYTES])
        if _digest(nonces) != state.digest:
            raise Damage("it mixes records from different times")
        contents = Contents(
            encoder, state.origin, state.extractor, state.decisions, people, state.intakes
        )
        return cls(path, contents, key, lock, tuple(nonces), sealed_state)._stamped()

    def _write_all(self, connection: Connection, progress: Progress) -> GalleryFile:
        encoder = self._key.seal(records.encoder_bytes(self.contents.encoder), b"encoder")
        write_values(connection, "lock", {0: self._lock})
        write_values(connection, "encoder", {0: encoder})
        everyone = np.arange(len(self.contents.people))
        return replace(self, _nonces=(encoder[:NONCE_BYTES],))._write(
            connection, everyone, progress
        )

    def _write(self, connection: Connection, places: Integers, progress: Progress) -> GalleryFile:
        """Seal the people at `places`, blank the slots that fell vacant, and seal the state."""
        contents, count = self.contents, len(self.contents.people)
        nonces = [*self._nonces, *[b""] * (1 + count - len(self._nonces))][: 1 + count]
        for part in blocks(len(places), _BLOCK_RECORDS):
            progress.named("Writing the gallery").report(part.start / len(places))
            plain = records.to_records(contents.people, places[part], contents.encoder)
            sealed = {
                slot: self._key.seal(record.tobytes(), _label(slot))
                for slot, record in zip(places[part].tolist(), plain, strict=True)
            }
            write_values(connection, "people", sealed)
            for slot, value in sealed.items():
                nonces[1 + slot] = value[:NONCE_BYTES]
        vacated = range(count, len(self._nonces) - 1)
        write_values(connection, "people", dict.fromkeys(vacated, _vacant(contents.encoder)))
        state = records.State(
            count,
            _digest(nonces),
            contents.origin,
            contents.extractor,
            dict(contents.decisions),
            contents.intakes,
        )
        sealed_state = self._key.seal(to_json(state), b"state")
        write_values(connection, "state", {0: sealed_state})
        progress.check()  # the last chance to cancel: what is committed is always reported
        return replace(self, _nonces=tuple(nonces), _state=sealed_state)

    def _stamped(self) -> GalleryFile:
        """The file's time also gives away edits that left the state alone."""
        return replace(self, _modified=_modified(self.path))


def _read_people(
    connection: Connection, key: Key, encoder: Encoder, count: int, progress: Progress
) -> tuple[People, list[bytes]]:
    vacant = _vacant(encoder)
    if not 0 <= count <= connection.execute("SELECT count(*) FROM people").fetchone()[0]:
        raise Damage("a record is missing")
    reader, nonces = records.PeopleReader(encoder, count), []
    cursor = connection.execute("SELECT slot, value FROM people ORDER BY slot")
    for part in blocks(count, _BLOCK_RECORDS):
        progress.named("Reading the gallery").report(part.start / count)
        plain = []
        for expected in range(part.start, part.stop):
            slot, value = next(cursor, (None, None))
            if slot != expected or not isinstance(value, bytes) or len(value) != len(vacant):
                raise Damage("a record is missing")
            plain.append(key.open(value, _label(slot)))
            nonces.append(value[:NONCE_BYTES])
        reader.add(b"".join(plain))
    if any(row != (slot, vacant) for slot, row in enumerate(cursor, count)):
        raise Damage("a record was added")
    return reader.people(), nonces


def _label(slot: int) -> bytes:
    return b"record %d" % slot


def _vacant(encoder: Encoder) -> bytes:
    return bytes(records.record_type(encoder).itemsize + OVERHEAD)


def _digest(nonces: list[bytes]) -> str:
    """Nobody without the key can seal, so a nonce stands for the one value sealed with it."""
    return hashlib.sha256(b"".join(nonces)).hexdigest()


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns
