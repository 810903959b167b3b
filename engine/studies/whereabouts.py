"""Whether a study's inputs are still where and what they were, and following those that moved."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from engine.errors import InputError
from engine.progress import Progress
from engine.serialisation import from_json, to_json
from engine.studies.provenance import FileRecord, InputRecord, hashed_units, unit_hash
from engine.studies.study import Study


@dataclass(frozen=True)
class Trouble:
    path: Path
    missing: bool  # else it has changed

    def __str__(self) -> str:
        state = "is no longer there" if self.missing else "has changed since the study used it"
        return f"{self.path} {state}."


def find_troubles(study: Study, progress: Progress) -> list[Trouble]:
    """Each input file or folder that is missing, or whose hash differs."""
    files = {file: record for record in study.records for file in record.files}
    troubles: dict[Trouble, None] = {}
    checking = progress.named("Checking the inputs")
    for done, (file, record) in enumerate(files.items()):
        checking.report(done / len(files))
        if not file.path.exists():
            troubles[Trouble(file.path, missing=True)] = None
        elif _hash_now(file, record, checking) != file.sha256:
            troubles[Trouble(file.path, missing=False)] = None
    return list(troubles)


def follow_study(study: Study, folder: Path) -> Study:
    """Look for missing inputs where they would lie had they moved with the study to `folder`."""
    return _followed(study, study.folder, folder)


def relocate(study: Study, old: Path, new: Path) -> Study:
    """Take `new` for the input `old`, and look beside it for other missing inputs."""
    if old not in _paths(study):
        known = ", ".join(map(str, _paths(study))) or "none"
        raise InputError(f"The study has no input {old}. Its inputs are: {known}.")
    return _followed(_moved(study, {old: new.absolute()}), old.parent, new.parent)


def _followed(study: Study, old_folder: Path, new_folder: Path) -> Study:
    moves = {}
    for path in _paths(study):
        if not path.exists() and path.anchor == old_folder.anchor:
            guess = (new_folder / os.path.relpath(path, old_folder)).resolve()
            if guess.exists():
                moves[path] = guess
    return _moved(study, moves)


def _moved(study: Study, moves: Mapping[Path, Path]) -> Study:
    """Paths occur in sources, records and photo columns alike, so all text is searched."""

    def move(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: move(one) for key, one in value.items()}
        if isinstance(value, list):
            return [move(one) for one in value]
        for old, new in moves.items() if isinstance(value, str) else ():
            if value == str(old) or value.startswith(f"{old}{os.sep}"):
                return str(new) + value.removeprefix(str(old))
        return value

    return from_json(to_json(move(msgspec.json.decode(to_json(study)))), Study) if moves else study


def _paths(study: Study) -> list[Path]:
    return list(dict.fromkeys(file.path for record in study.records for file in record.files))


def _hash_now(file: FileRecord, record: InputRecord, progress: Progress) -> str:
    sources = (source for source in record.sources if source.path == file.path)
    parts = next((hashed_units(source)[file.path] for source in sources), [])
    # A labels file inside the folder is listed even when it has gone.
    return unit_hash(file.path, filter(Path.exists, parts), progress)
