"""The photos in a folder, and what its levels of sub-folders say. Light to import."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.wording import counted, legible, listed
from engine.data.dataset import MAX_ROWS
from engine.data.photo_settings import IDENTITY, IGNORE, PhotoSettings

if TYPE_CHECKING:
    from engine.data.dataset import Dataset


FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "BMP": (".bmp",),
    "TIFF": (".tif", ".tiff"),
    "PPM": (".pgm", ".ppm", ".pnm"),
    "GIF": (".gif",),
    "JPEG2000": (".jp2",),
}
"""Pillow's decoders that may be used, and the endings of their files."""
UNREAD_SUFFIXES = (".heic", ".heif", ".avif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw")
"""Photos all the same, so they are skipped with a reason and not passed over as stray files."""
PHOTO_SUFFIXES = (*(suffix for group in FORMATS.values() for suffix in group), *UNREAD_SUFFIXES)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
Texts = list[str | None]


def is_photo(name: str) -> bool:
    return name.lower().endswith(PHOTO_SUFFIXES)


def walk_files(folder: Path) -> Iterator[str]:
    """The files in a folder and below it, without hidden ones, as "sub-folder/name".

    Links to folders are followed, as datasets are often put together from them.
    """
    for place, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        folders[:] = sorted(name for name in folders if _leads_on(Path(place, name), folder))
        prefix = "".join(f"{part}/" for part in PurePath(place).relative_to(folder).parts)
        yield from (prefix + name for name in sorted(files) if not name.startswith("."))


def _leads_on(branch: Path, top: Path) -> bool:
    if branch.name.startswith(".") or branch.name in _SYSTEM_FOLDERS:
        return False
    if not branch.is_symlink():
        return True
    # A link to where the walk has come from would lead round in a circle.
    behind = (top / parent for parent in branch.relative_to(top).parents)
    return not any(place.resolve().is_relative_to(branch.resolve()) for place in behind)


def _raise(error: OSError) -> None:
    """A folder that cannot be listed must not pass for an empty one."""
    raise error


@dataclass(frozen=True)
class PhotoFolder:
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

        Otherwise it may be gender/person as well as person/session, and none is taken.
        """
        meanings = [IGNORE] * self.depth
        for number in range(self.depth):
            deeper = sum(name.count("/") > number + 1 for name in self.names)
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
    folder = list_photos(path, progress)
    levels = (sorted(filter(None, set(folder.level(number)))) for number in range(folder.depth))
    return FolderOutline(len(folder.names), tuple(levels), folder.guess_levels())


def list_photos(folder: Path, progress: Progress) -> PhotoFolder:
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


def common_folder(files: Sequence[Path]) -> tuple[Path, list[str]]:
    """The deepest folder that holds all the files, and their names from there."""
    levels = zip(*(file.parent.parts for file in files), strict=False)
    # Unlike os.path.commonpath, this serves files on different drives, which share nothing.
    shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
    return Path(*shared), [Path(*file.parts[len(shared) :]).as_posix() for file in files]


def joint_title(paths: Sequence[Path]) -> str:
    """What to call the dataset of these files: "a.jpg and 2 more"."""
    return listed([legible(path.name) for path in paths], 1)


def holds_photos(path: Path) -> bool:
    """Whether this is a photo, or a folder with one somewhere in it."""
    return any(map(is_photo, walk_files(path))) if path.is_dir() else is_photo(path.name)


def load_photos(
    path: Path, settings: PhotoSettings, progress: Progress = SILENT, others: Sequence[Path] = ()
) -> Dataset:
    """Embed a folder, or a photo and any `others`. One that gives no face is a skipped row."""
    from engine.readers.photos.embedding import embed_photos

    return embed_photos(path, others, settings, progress)
