"""Whether a study's inputs are still where and what they were, and following those that moved."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from engine.app.studies.provenance import FileRecord, InputRecord, hashed_units, unit_hash
from engine.app.studies.study import Entry, Study, read_study
from engine.core.errors import InputError
from engine.core.files import protect_inputs
from engine.core.paths import native_path
from engine.core.progress import Progress
from engine.core.serialisation import from_plain, with_texts

Part = TypeVar("Part", Study, Entry, InputRecord)


@dataclass(frozen=True)
class StaleInput:
    """An input file or folder that is missing, or has changed since the study used it."""

    path: Path
    missing: bool  # else it has changed

    def __str__(self) -> str:
        state = "is no longer there" if self.missing else "has changed since the study used it"
        return f"{self.path} {state}."


def find_stale_inputs(study: Study, progress: Progress) -> list[StaleInput]:
    """Each input file or folder that is missing, or whose hash differs."""
    files = {file: record for record in study.records for file in record.files}
    protect_inputs(file.path for file in files)
    stale_inputs: dict[StaleInput, None] = {}
    checking = progress.named("Checking the inputs")
    for done, (file, record) in enumerate(files.items()):
        checking.report(done / len(files))
        if not file.path.exists():
            stale_inputs[StaleInput(file.path, missing=True)] = None
        elif _hash_now(file, record, checking) != file.sha256:
            stale_inputs[StaleInput(file.path, missing=False)] = None
    return list(stale_inputs)


def require_unchanged(study: Study, progress: Progress, *, accept_changes: bool = False) -> None:
    """Raise InputError for an input that is missing, or has changed unless that is accepted."""
    for stale in find_stale_inputs(study, progress):
        if stale.missing:
            raise InputError(f"{stale} Say where it is with --locate OLD NEW.")
        if not accept_changes:
            raise InputError(
                f"{stale} Point to the original with --locate OLD NEW, or add --accept-changes."
            )


def doubtful_inputs(study: Study) -> set[Path]:
    """Without reading any: the inputs that are missing, or that the study knows in two states."""
    files = {file for record in study.records for file in record.files}
    states = Counter(file.path for file in files)
    return {path for path, count in states.items() if count > 1 or not path.exists()}


def open_study(path: Path) -> Study:
    """Read a study and follow the inputs that moved with it, which no output may then replace."""
    study = follow_study(read_study(path), path.parent)
    protect_inputs(_paths(study))
    return study


def follow_study(study: Study, folder: Path) -> Study:
    """Look for missing inputs where they would lie had they moved with the study to `folder`."""
    return moved(study, _followed(_paths(study), study.folder, folder))


def relocate(study: Study, old: Path, new: Path) -> Study:
    """Take `new` for the input `old`, and look beside it for other missing inputs."""
    return moved(study, find_moves(study, old, new))


def find_moves(study: Study, old: Path, new: Path) -> dict[Path, Path]:
    """The new places of the input `old`, and of other missing inputs that lie beside `new`."""
    old = next((path for path in _paths(study) if _unescaped(path) == old), old)
    if old not in _paths(study):
        known = ", ".join(map(str, _paths(study))) or "none"
        raise InputError(f"The study has no input {old}. Its inputs are: {known}.")
    others = [path for path in _paths(study) if not path.is_relative_to(old)]
    return {old: new.absolute()} | _followed(others, old.parent, new.parent)


def moved(part: Part, moves: Mapping[Path, Path]) -> Part:
    """A study or a part of one with its paths replaced, in whatever text they occur."""

    def move(text: str) -> str:
        path = native_path(text)
        for old, new in moves.items():
            if path == str(old) or path.startswith(f"{old}{os.sep}"):
                return str(new) + path.removeprefix(str(old))
        return text

    return from_plain(with_texts(part, move), type(part)) if moves else part


def _followed(paths: Iterable[Path], old_folder: Path, new_folder: Path) -> dict[Path, Path]:
    moves = {}
    for path in paths:
        if not path.exists() and path.anchor == old_folder.anchor:
            beside = new_folder / os.path.relpath(path, old_folder)
            guesses = _unescaped(path), beside.resolve(), _unescaped(beside).resolve()
            if found := next(filter(Path.exists, guesses), None):
                moves[path] = found
    return moves


def _unescaped(path: Path) -> Path:
    r"""The path that a study holds as this one, with \xe9 for a byte that is not UTF-8."""
    return Path(
        re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: chr(0xDC00 + int(byte[1], 16)), str(path))
    )


def _paths(study: Study) -> list[Path]:
    return list(dict.fromkeys(file.path for record in study.records for file in record.files))


def _hash_now(file: FileRecord, record: InputRecord, progress: Progress) -> str:
    sources = (source for source in record.sources if source.path == file.path)
    parts = next((hashed_units(source)[file.path] for source in sources), [])
    # A labels file inside the folder is listed even when it has gone.
    return unit_hash(file.path, filter(Path.exists, parts), progress)
