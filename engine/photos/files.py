"""Which files are photos, and where they lie."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePath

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
