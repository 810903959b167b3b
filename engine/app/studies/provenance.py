"""What it takes to repeat a result: its inputs with their hashes, its settings and the version."""

import dataclasses
import hashlib
import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine import __version__
from engine.app.analyses import Input, InputKind
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.settings import Settings
from engine.core.wording import counted
from engine.data.dataset import Dataset, Extractor, fingerprints
from engine.data.source import Source
from engine.readers.sources import source_files

_CHUNK_BYTES = 1 << 22


class FileRecord(Struct, frozen=True):
    """A file, or a folder taken as a whole."""

    path: Path
    sha256: str | None  # None if it had changed or gone since it was read


class Outline(Struct, frozen=True):
    """What forms and reports say about a dataset, which a study so knows without reading it."""

    title: str
    samples: int = 0
    dimension: int = 0  # 0 if the study is too old to say
    people: int = 0
    skipped: int = 0
    attributes: tuple[str, ...] = ()
    extractor: Extractor | None = None
    identities_from_folders: bool = False
    detector: str = ""

    def __str__(self) -> str:
        if not self.dimension:
            return ""
        people = counted(self.people, "person", "people") if self.people else "no identities"
        skipped = f" · {self.skipped:,} skipped" if self.skipped else ""
        return f"{self.samples:,} × {self.dimension} · {people}{skipped}"


class InputRecord(Struct, frozen=True):
    """One input of a job: a plain file or a dataset, or with `many` a list of either."""

    files: tuple[FileRecord, ...] = ()
    sources: tuple[Source, ...] = ()
    many: bool = False
    outlines: tuple[
        Outline, ...
    ] = ()  # of each source, then of data in memory; none in older studies

    @property
    def sources_as_read(self) -> list[Source]:
        """The sources. Photos left to `auto` take the convention that their outline had."""
        like = fingerprints(*(outline.extractor for outline in self.outlines))
        return [dataclasses.replace(source, like=like) for source in self.sources]

    @property
    def kind(self) -> InputKind:
        if self.files and not self.sources:
            return "file"
        return "datasets" if self.many else "dataset"


class Provenance(Struct, frozen=True):
    """What a result was computed from: inputs and settings by name, and Antipode's version."""

    inputs: dict[str, InputRecord]
    settings: dict[str, Any]
    version: str
    day: date | None = None  # on which it was computed; unknown in older studies

    def in_effect(self, settings_type: type[Settings]) -> dict[str, Any]:
        """The settings that took effect. Those that its version lacked take their defaults."""
        inputs = {
            name: one.outlines or one.sources or one.files for name, one in self.inputs.items()
        }
        return settings_type.in_effect(self.settings | inputs)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UnreadDataset(Dataset):
    """Stands in for a study's dataset until a run needs it. It has no rows."""

    record: InputRecord  # of its one source
    outline: Outline

    def __bool__(self) -> bool:
        return True

    def require_rows(self, least: int, purpose: str, field: str | None = None) -> None:
        raise InputError(f"{self.title} has not been read yet. Choose it again.", field)


def outline_of(dataset: Dataset) -> Outline:
    """The outline of a dataset, read or not."""
    if isinstance(dataset, UnreadDataset):
        return replace(dataset.outline, title=dataset.title)
    return Outline(
        dataset.title,
        len(dataset),
        dataset.dimension,
        dataset.people,
        len(dataset.skipped),
        tuple(dataset.attributes),
        dataset.extractor,
        dataset.identities_from_folders,
        dataset.detector,
    )


def record_result(
    inputs: Mapping[str, Input],
    settings: Settings | None,
    progress: Progress,
    since: float = math.inf,
) -> Provenance:
    """Hash the inputs of a result, for a report or a study.

    Args:
        inputs: The job's inputs by name. Those that are None are left out.
        settings: The job's settings, if it has any.
        progress: Told how far the hashing is, and can cancel it.
        since: When the result was computed. A plain file that is newer gets no hash.
    """
    given = {name: value for name, value in inputs.items() if value is not None}
    shares = progress.named("Hashing the inputs").split(*[1] * len(given))
    records = {
        name: record_input(value, share, since)
        for (name, value), share in zip(given.items(), shares, strict=True)
    }
    day = date.fromtimestamp(min(since, time.time()))
    return Provenance(records, settings.values() if settings else {}, __version__, day)


def record_input(value: Input, progress: Progress, since: float = math.inf) -> InputRecord:
    """Hash the files of one input. `since` is as for `record_result`."""
    if paths := [one for one in members(value) if isinstance(one, Path)]:
        files = (_record_file(one.absolute(), [one], since, progress) for one in paths)
        return InputRecord(tuple(files), many=isinstance(value, tuple))
    datasets = [one for one in members(value) if isinstance(one, Dataset)]
    datasets.sort(key=lambda one: one.source is None)
    return InputRecord(
        tuple(file for one in datasets for file in _files_of(one, progress)),
        tuple(one.source for one in datasets if one.source),
        isinstance(value, tuple),
        tuple(map(outline_of, datasets)),
    )


def members(*inputs: Input) -> list[Dataset | Path]:
    """The datasets and files of these inputs, one by one."""
    each = (one for value in inputs for one in (value if isinstance(value, tuple) else [value]))
    return [one for one in each if one is not None]


def _files_of(dataset: Dataset, progress: Progress) -> Iterable[FileRecord]:
    if isinstance(dataset, UnreadDataset):
        return dataset.record.files
    units = hashed_units(dataset.source) if dataset.source else {}
    return (_record_file(path, parts, dataset.read_at, progress) for path, parts in units.items())


def hashed_units(source: Source) -> dict[Path, list[Path]]:
    """The source's files, with those inside its folder gathered under that folder."""
    units: dict[Path, list[Path]] = {source.path.absolute(): []} if source.path else {}
    for file in source_files(source):
        inside = source.path is not None and file.is_relative_to(source.path)
        unit = source.path if source.path and inside else file
        units.setdefault(unit.absolute(), []).append(file)
    return units


def unit_hash(unit: Path, parts: Iterable[Path], progress: Progress) -> str:
    """A file's SHA-256. For a folder, that of the lines "hash  name" of its sorted files."""
    if not unit.is_dir():
        return _file_hash(unit, progress)
    names = sorted(part.absolute().relative_to(unit).as_posix() for part in parts)
    lines = "".join(f"{_file_hash(unit / name, progress)}  {name}\n" for name in names)
    return hashlib.sha256(lines.encode(errors="surrogateescape")).hexdigest()


def _record_file(unit: Path, parts: list[Path], read_at: float, progress: Progress) -> FileRecord:
    # The hash of a file that was rewritten meanwhile would vouch for numbers it did not give.
    try:
        if any(read_at < part.stat().st_mtime <= time.time() for part in parts):
            return FileRecord(unit, None)
        return FileRecord(unit, unit_hash(unit, parts, progress))
    except FileNotFoundError:
        return FileRecord(unit, None)


def _file_hash(path: Path, progress: Progress) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            progress.check()
            digest.update(chunk)
    return digest.hexdigest()
