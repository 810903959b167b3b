"""A gallery file, read and written as one authenticated whole. See docs/gallery-format.md.

Stored galleries depend on every detail of the records here."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
from msgspec import Struct

from engine.core.arrays import Array, Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.serialisation import from_json, to_json
from engine.core.workers import blocks
from engine.data.dataset import Extractor
from engine.gallery.contents import Contents, Decision, Intake, Origin, People
from engine.gallery.database import Damage, creation, read_value, transaction, write_values
from engine.gallery.encryption import NONCE_BYTES, OVERHEAD, Key, new_key, unlock
from engine.gallery.settings import NAME_BYTES
from engine.methods.encoder import Encoder
from engine.methods.settings import MAX_BINS, MIN_BINS
from engine.pairwise.packing import PackedTemplates, empty

_BLOCK_RECORDS = 1024


class State(Struct, frozen=True):
    """The part that every change rewrites. Its digest ties the encoder and records together."""

    people: int
    digest: str
    origin: Origin
    extractor: Extractor | None
    decisions: dict[str, Decision]
    intakes: tuple[Intake, ...] = ()


def read_state(plain: bytes) -> State:
    try:
        return from_json(plain, State)
    except msgspec.DecodeError:
        raise Damage("its state is unreadable") from None


def encoder_bytes(encoder: Encoder) -> bytes:
    arrays: dict[str, Any] = encoder.to_arrays()
    stream = io.BytesIO()
    np.savez(stream, allow_pickle=False, **arrays)
    return stream.getvalue()


def read_encoder(plain: bytes) -> Encoder:
    """The stored encoder, checked: a passphrase's holder can store anything for the kernels."""
    try:
        with np.load(io.BytesIO(plain), allow_pickle=False) as arrays:
            encoder = Encoder.from_arrays(dict(arrays))
        binning = encoder.binning
        features = encoder.features(np.ones((1, encoder.dimension), np.float32))
        shares = [binning.mean] * encoder.bins if binning.shares is None else binning.shares
        parts = features[0], *binning.edges, binning.mean, binning.spread, *shares
        shapes = {part.shape for part in parts}
        if shapes != {(encoder.length,)} or not MIN_BINS <= encoder.bins == len(shares) <= MAX_BINS:
            raise ValueError("the arrays do not fit together")
    except (BadZipFile, EOFError, LookupError, TypeError, ValueError):
        raise Damage("its encoder is unreadable") from None
    return encoder


def record_type(encoder: Encoder) -> np.dtype[np.void]:
    """A record's layout. One size hides the length of names, and lets records trade slots."""
    words = empty(0, encoder.length, encoder.bins).words.shape[1:]
    return np.dtype(
        [
            ("negative", "<u8", words),
            ("enrolled", "<i8"),
            ("rows", "<u4"),
            ("name", f"S{NAME_BYTES}"),
        ]
    )


def to_records(people: People, places: Integers, encoder: Encoder) -> Array:
    chosen = people.subset(places)
    records = np.zeros(len(chosen), record_type(encoder))
    records["negative"], records["rows"] = chosen.negatives.words, chosen.rows
    records["enrolled"] = chosen.enrolled
    records["name"] = [name.encode() for name in chosen.names]
    return records


class PeopleReader:
    """Gathers records block by block, so that the templates are held only once."""

    def __init__(self, encoder: Encoder, count: int) -> None:
        self._type = record_type(encoder)
        self._names: list[str] = []
        self._negatives: PackedTemplates = empty(count, encoder.length, encoder.bins)
        self._rows, self._enrolled = np.zeros(count, np.int64), np.zeros(count, np.int64)

    def add(self, plain: bytes) -> None:
        records = np.frombuffer(plain, self._type)
        places = slice(len(self._names), len(self._names) + len(records))
        self._negatives.words[places] = records["negative"]
        self._rows[places], self._enrolled[places] = records["rows"], records["enrolled"]
        self._names += [name.decode() for name in records["name"].tolist()]

    def people(self) -> People:
        return People(tuple(self._names), self._negatives, self._rows, self._enrolled)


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
    _state: bytes = b""  # encrypted anew by every change
    _modified: int = 0

    @classmethod
    def create(
        cls, path: Path, contents: Contents, passphrase: str, progress: Progress
    ) -> GalleryFile:
        """Write a new file. Raises `NameTaken` if one is there, or has appeared meanwhile."""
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
        """Encrypt everything under a new data key, so that the old lock opens nothing."""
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
        encrypted_state = read_value(connection, "state")
        encrypted_encoder = read_value(connection, "encoder")
        state = read_state(key.decrypt(encrypted_state, b"state"))
        encoder = read_encoder(key.decrypt(encrypted_encoder, b"encoder"))
        people, nonces = _read_people(connection, key, encoder, state.people, progress)
        nonces.insert(0, encrypted_encoder[:NONCE_BYTES])
        if _digest(nonces) != state.digest:
            raise Damage("it mixes records from different times")
        contents = Contents(
            encoder, state.origin, state.extractor, state.decisions, people, state.intakes
        )
        return cls(path, contents, key, lock, tuple(nonces), encrypted_state)._stamped()

    def _write_all(self, connection: Connection, progress: Progress) -> GalleryFile:
        encoder = self._key.encrypt(encoder_bytes(self.contents.encoder), b"encoder")
        write_values(connection, "lock", {0: self._lock})
        write_values(connection, "encoder", {0: encoder})
        everyone = np.arange(len(self.contents.people))
        return replace(self, _nonces=(encoder[:NONCE_BYTES],))._write(
            connection, everyone, progress
        )

    def _write(self, connection: Connection, places: Integers, progress: Progress) -> GalleryFile:
        """Write the people at `places`, blank the slots that fell vacant, and write the state."""
        contents, count = self.contents, len(self.contents.people)
        nonces = [*self._nonces, *[b""] * (1 + count - len(self._nonces))][: 1 + count]
        for part in blocks(len(places), _BLOCK_RECORDS):
            progress.named("Writing the gallery").report(part.start / len(places))
            plain = to_records(contents.people, places[part], contents.encoder)
            encrypted = {
                slot: self._key.encrypt(record.tobytes(), _label(slot))
                for slot, record in zip(places[part].tolist(), plain, strict=True)
            }
            write_values(connection, "people", encrypted)
            for slot, value in encrypted.items():
                nonces[1 + slot] = value[:NONCE_BYTES]
        vacated = range(count, len(self._nonces) - 1)
        write_values(connection, "people", dict.fromkeys(vacated, _vacant(contents.encoder)))
        state = State(
            count,
            _digest(nonces),
            contents.origin,
            contents.extractor,
            dict(contents.decisions),
            contents.intakes,
        )
        encrypted_state = self._key.encrypt(to_json(state), b"state")
        write_values(connection, "state", {0: encrypted_state})
        progress.check()  # the last chance to cancel: what is committed is always reported
        return replace(self, _nonces=tuple(nonces), _state=encrypted_state)

    def _stamped(self) -> GalleryFile:
        """This view with the file's time, which gives away edits that left the state alone."""
        return replace(self, _modified=_modified(self.path))


def _read_people(
    connection: Connection, key: Key, encoder: Encoder, count: int, progress: Progress
) -> tuple[People, list[bytes]]:
    vacant = _vacant(encoder)
    if not 0 <= count <= connection.execute("SELECT count(*) FROM people").fetchone()[0]:
        raise Damage("a record is missing")
    reader, nonces = PeopleReader(encoder, count), []
    cursor = connection.execute("SELECT slot, value FROM people ORDER BY slot")
    for part in blocks(count, _BLOCK_RECORDS):
        progress.named("Reading the gallery").report(part.start / count)
        plain = []
        for expected in range(part.start, part.stop):
            slot, value = next(cursor, (None, None))
            if slot != expected or not isinstance(value, bytes) or len(value) != len(vacant):
                raise Damage("a record is missing")
            plain.append(key.decrypt(value, _label(slot)))
            nonces.append(value[:NONCE_BYTES])
        reader.add(b"".join(plain))
    if any(row != (slot, vacant) for slot, row in enumerate(cursor, count)):
        raise Damage("a record was added")
    return reader.people(), nonces


def _label(slot: int) -> bytes:
    return b"record %d" % slot


def _vacant(encoder: Encoder) -> bytes:
    return bytes(record_type(encoder).itemsize + OVERHEAD)


def _digest(nonces: list[bytes]) -> str:
    """A hash of the nonces. Only the key's holder can encrypt, so each stands for one value."""
    return hashlib.sha256(b"".join(nonces)).hexdigest()


def _modified(path: Path) -> int:
    return path.stat().st_mtime_ns
