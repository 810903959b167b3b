"""The door through which a photo, or a folder of them, becomes a `Dataset`. Light to import."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from engine.photos.files import is_photo, walk_files
from engine.photos.settings import PhotoSettings
from engine.progress import SILENT, Progress

if TYPE_CHECKING:
    from engine.datasets.dataset import Dataset


def holds_photos(path: Path) -> bool:
    """Whether this is a photo, or a folder with one somewhere in it."""
    return any(map(is_photo, walk_files(path))) if path.is_dir() else is_photo(path.name)


def load_photos(
    path: Path, settings: PhotoSettings, progress: Progress = SILENT, others: Sequence[Path] = ()
) -> Dataset:
    """Embed a folder, or a photo and any `others`. One that gives no face is a skipped row."""
    from engine.photos.embedding import embed_photos

    return embed_photos(path, others, settings, progress)
