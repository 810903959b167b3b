"""Walking folders, and telling photos and other samples by their file names. Light to import."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePath

from engine.core.wording import legible, listed

PHOTO_FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "BMP": (".bmp",),
    "TIFF": (".tif", ".tiff"),
    "PPM": (".pgm", ".ppm", ".pnm"),
    "GIF": (".gif",),
    "JPEG2000": (".jp2",),
    "AVIF": (".avif",),
}
"""Pillow's decoders that may be used, and the endings of their files."""
UNREAD_SUFFIXES = (".heic", ".heif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw")
"""Photos all the same, so they are skipped with a reason and not passed over as stray files."""
PHOTO_SUFFIXES = (
    *(suffix for group in PHOTO_FORMATS.values() for suffix in group),
    *UNREAD_SUFFIXES,
)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
FILE_SUFFIXES = (*PHOTO_SUFFIXES, ".npy")


def is_file_name(text: str) -> bool:
    """Whether a text ends as the name of a photo or of a .npy file does."""
    return text.lower().endswith(FILE_SUFFIXES)


def is_photo(name: str) -> bool:
    return name.lower().endswith(PHOTO_SUFFIXES)


def holds_photos(path: Path) -> bool:
    """Whether this is a photo, or a folder with one somewhere in it."""
    return any(map(is_photo, walk_files(path))) if path.is_dir() else is_photo(path.name)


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


def npy_files(folder: Path) -> list[str]:
    """The .npy files in a folder and below it, named as by `walk_files`."""
    return [name for name in walk_files(folder) if name.lower().endswith(".npy")]


def common_folder(files: Sequence[Path]) -> tuple[Path, list[str]]:
    """The deepest folder that holds all the files, and their names from there."""
    levels = zip(*(file.parent.parts for file in files), strict=False)
    # Unlike os.path.commonpath, this serves files on different drives, which share nothing.
    shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
    return Path(*shared), [Path(*file.parts[len(shared) :]).as_posix() for file in files]


def joint_title(paths: Sequence[Path]) -> str:
    """What to call the dataset of these files: "a.jpg and 2 more"."""
    return listed([legible(path.name) for path in paths], 1)
