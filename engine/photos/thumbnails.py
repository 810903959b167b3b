"""Small pictures of source photos, for the window to show. Nothing is stored."""

from pathlib import Path

import numpy as np

from engine.arrays import Bytes
from engine.files import protect_inputs
from engine.photos.decoding import UnusablePhoto, read_photo


def read_thumbnail(path: Path, side: int) -> Bytes | None:
    """Upright RGB pixels, at most `side` long; None if the photo is missing or unreadable."""
    protect_inputs([path])
    try:
        image = read_photo(path, side).image
    except UnusablePhoto:
        return None
    image.thumbnail((side, side))
    return np.asarray(image)
