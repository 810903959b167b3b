"""The plain bytes of what format 1 seals. Stored galleries depend on every detail here."""

from __future__ import annotations

import io
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
from msgspec import Struct

from engine.arrays import Array, Integers
from engine.datasets.extractor import Extractor
from engine.gallery.contents import Decision, Intake, Origin
from engine.gallery.database import Damage
from engine.gallery.people import People
from engine.gallery.settings import NAME_BYTES
from engine.pairwise.packing import PackedTemplates, empty
from engine.serialisation import from_json
from engine.templates.encoder import Encoder
from engine.templates.settings import FEWEST_BINS, MOST_BINS


class State(Struct, frozen=True):
    """Rewritten by every change. Its digest ties the encoder and all records to this moment."""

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
    """Whoever knows a gallery's passphrase can seal anything, and kernels check no bounds."""
    try:
        with np.load(io.BytesIO(plain), allow_pickle=False) as arrays:
            encoder = Encoder.from_arrays(dict(arrays))
        binning = encoder.binning
        features = encoder.features(np.ones((1, encoder.dimension), np.float32))
        shares = [binning.mean] * encoder.bins if binning.shares is None else binning.shares
        parts = features[0], *binning.edges, binning.mean, binning.spread, *shares
        shapes = {part.shape for part in parts}
        if (
            shapes != {(encoder.length,)}
            or not FEWEST_BINS <= encoder.bins == len(shares) <= MOST_BINS
        ):
            raise ValueError("the arrays do not fit together")
    except (BadZipFile, EOFError, LookupError, TypeError, ValueError):
        raise Damage("its encoder is unreadable") from None
    return encoder


def record_type(encoder: Encoder) -> np.dtype[np.void]:
    """One size for everyone, which hides the length of names and lets records trade slots."""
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
