"""Finding the photos behind saved embeddings again, and checking that they are the right ones."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset

_HASHED = 32
_FIELD = "photo_folder"


def photo_hashes(dataset: Dataset) -> Mapping[str, str]:
    """The SHA-256 of some of the photos by name: as they were first saved, or else as they are."""
    folder, names = dataset.photo_folder, dataset.names or ()
    if kept := {name: dataset.photo_hashes[name] for name in names if name in dataset.photo_hashes}:
        return kept
    hashes = {name: _hash(folder / name) for name in _spread(names)} if folder else {}
    return {name: digest for name, digest in hashes.items() if digest}


def photos_are_gone(dataset: Dataset) -> bool:
    """Whether it had photos, and they are no longer where they were."""
    folder, names = dataset.photo_folder, _spread(dataset.names or ())
    return bool(folder and names and not any(_is_there(folder / name) for name in names))


def with_photos_in(dataset: Dataset, chosen: Path, progress: Progress) -> Dataset:
    """The dataset with its photos in `chosen`, or in the folder of their old name inside it.

    Raises:
        InputError: Most of its file names are not there, or a photo is not the one that was saved.
    """
    if not dataset.names:
        raise InputError(f"{dataset.title} has no file names by which to find photos.", _FIELD)
    names, folder = _spread(dataset.names), chosen.absolute()
    inside = [folder / dataset.photo_folder.name] if dataset.photo_folder else []
    folder = max([folder, *inside], key=lambda one: sum(_is_there(one / name) for name in names))
    missing = [name for name in names if not _is_there(folder / name)]
    if 2 * len(missing) > len(names):
        raise InputError(
            f"{folder} does not hold the photos of {dataset.title}, such as {missing[0]}. Choose "
            "the folder in which that path begins.",
            _FIELD,
        )
    for name, digest in dataset.photo_hashes.items():
        progress.check()
        if _hash(folder / name) not in (digest, ""):
            raise InputError(
                f"{folder / name} is not the photo that {dataset.title} was made from, although it "
                "has its name. Choose the folder of the originals.",
                _FIELD,
            )
    source = dataset.source and replace(dataset.source, photo_folder=folder)
    return replace(dataset, photo_folder=folder, source=source)


def follow_photos(dataset: Dataset, progress: Progress) -> Dataset:
    """The dataset with its photos where they were last located, or else beside its file."""
    source = dataset.source
    assert source is not None
    beside = source.path.parent if source.path and photos_are_gone(dataset) else None
    for folder in filter(None, (source.photo_folder, beside)):
        with suppress(InputError):
            return with_photos_in(dataset, folder, progress)
    return dataset


def _spread(names: Sequence[str]) -> Sequence[str]:
    return names[:: -(-len(names) // _HASHED) or 1]


def _hash(path: Path) -> str:
    """Empty if the file cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return ""


def _is_there(path: Path) -> bool:
    with suppress(OSError):  # a name may be too long for a path, or its folder locked
        return path.is_file()
    return False
