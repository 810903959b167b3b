"""Where a dataset comes from and how to read it: all that a study needs to load it again."""

from dataclasses import dataclass
from pathlib import Path

from engine.photos.settings import PhotoSettings


@dataclass(frozen=True)
class Source:
    """Either a `path` with its reading options, or the name of a built-in `sample`."""

    path: Path | None = None
    labels: Path | None = None
    photos: PhotoSettings | None = None
    sample: str | None = None
