"""The photos in a folder, and what its levels of sub-folders say. Light to import."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import counted, legible
from engine.data.dataset import MAX_ROWS
from engine.data.photo_settings import IDENTITY, IGNORE
from engine.readers.files import common_folder, is_photo, walk_files
from engine.readers.vocabulary import name_occasions

Texts = list[str | None]


@dataclass(frozen=True)
class PhotoFolder:
    """A list of photos, and the labels that their sub-folders give them."""

    path: Path
    names: Sequence[str]  # relative to `path`, with "/" between folders
    other_files: int = 0
    loose: bool = False  # chosen one by one, so that sub-folders are no levels

    @cached_property
    def depth(self) -> int:
        return 0 if self.loose else max(name.count("/") for name in self.names)

    def level(self, number: int) -> Texts:
        """Each photo's sub-folder at a level, from 0; None for one that lies higher up."""
        paths = (legible(name).split("/") for name in self.names)
        return [parts[number] if number < len(parts) - 1 else None for parts in paths]

    def guess_levels(self) -> tuple[str, ...]:
        """What each level means. The first that branches names people, if the photos lie there.

        Otherwise it may be gender/person as well as person/place, and none is taken. Last levels
        that are called as years or sessions are, as in Ada/2019, belong to the folder above.
        """
        meanings, depth = [IGNORE] * self.depth, self.depth
        while depth and name_occasions([*filter(None, set(self.level(depth - 1)))]):
            depth -= 1
        for number in range(depth):
            deeper = sum(min(name.count("/"), depth) > number + 1 for name in self.names)
            if deeper <= len(self.names) / 2:
                meanings[number] = IDENTITY
                break
            if len(set(self.level(number)) - {None}) > 1:
                break
        return tuple(meanings)

    def labels(self, meanings: Sequence[str]) -> tuple[Texts | None, dict[str, Texts]]:
        """Identities and attributes. Several identity levels are joined: "site/person"."""
        meanings = [meaning.strip().lower() for meaning in meanings]
        if any(meaning != IGNORE for meaning in meanings[self.depth :]):
            raise InputError(
                f"{self.path.name} has {counted(self.depth, 'level')} of sub-folders with photos, "
                f"but the folder levels name {len(meanings)}. Name no more than it has.",
                "folder_levels",
            )
        levels = [(meaning, self.level(number)) for number, meaning in enumerate(meanings)]
        people = [level for meaning, level in levels if meaning == IDENTITY]
        identities = [
            "/".join(parts) if all(parts) else None for parts in zip(*people, strict=True)
        ]
        attributes = {name: level for name, level in levels if name not in (IDENTITY, IGNORE)}
        return identities or None, attributes


@dataclass(frozen=True)
class FolderOutline:
    """What a person needs to see to say what the levels mean."""

    photos: int
    levels: tuple[list[str], ...]  # the different folder names at each
    guess: tuple[str, ...]


def outline_folder(path: Path, progress: Progress) -> FolderOutline:
    """Count a folder's photos and list its levels, without opening any photo."""
    folder = list_photos(path, progress)
    levels = (sorted(filter(None, set(folder.level(number)))) for number in range(folder.depth))
    return FolderOutline(len(folder.names), tuple(levels), folder.guess_levels())


def gather_photos(path: Path, others: Sequence[Path], progress: Progress) -> PhotoFolder:
    """The photos in a folder, or a photo and any `others`."""
    if not path.exists():
        raise InputError(f"There is no photo or folder {path}.")
    if path.is_dir():
        # "." and ".." have no name to show.
        return list_photos(path.resolve(), progress.named("Listing photos"))
    # Where loose photos happen to lie, such as Desktop and Downloads, names nobody.
    return PhotoFolder(*common_folder([path.absolute(), *others]), loose=True)


def list_photos(folder: Path, progress: Progress) -> PhotoFolder:
    """The photos in a folder and below it. None at all, or too many, are an `InputError`."""
    names: list[str] = []
    other_files = 0
    for name in walk_files(folder):
        progress.check()
        if is_photo(name):
            names.append(name)
        else:
            other_files += 1
        if len(names) > MAX_ROWS:
            raise InputError(f"{folder} holds more than {MAX_ROWS:,} photos. Use a part of it.")
    if not names:
        raise InputError(
            f"{folder} holds no photos. Choose one with JPEG, PNG, WebP, BMP, TIFF or PGM files."
        )
    return PhotoFolder(folder, names, other_files)
