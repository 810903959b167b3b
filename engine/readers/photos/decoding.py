"""From a photo's file to upright 8-bit RGB pixels, or to a thumbnail that is never stored."""

import math
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from engine.core.arrays import Bytes
from engine.core.files import protect_inputs
from engine.core.paths import length_problem
from engine.readers.files import PHOTO_FORMATS, UNREAD_SUFFIXES

MAX_PIXELS = 120_000_000
_TOO_LARGE = f"more than {MAX_PIXELS // 10**6} megapixels"
_HEAD_TO_FACE = 1.25
_OUTLIERS = 0.002
_DEEP_MODES = ("I", "I;16", "I;16L", "I;16B", "F")


class UnusablePhoto(Exception):
    """A photo that must be skipped. The message is the reason."""


class Decoded(NamedTuple):
    """An upright RGB photo."""

    image: Image.Image
    length: int  # of the longer side in the file

    @property
    def reduced(self) -> bool:
        return max(self.image.size) < self.length


def read_photo(path: Path, side: int) -> Decoded:
    """The upright photo. For speed, a JPEG is decoded smaller, but at least `side` pixels long."""
    try:
        if not path.is_file():
            raise UnusablePhoto(length_problem(path) or "missing, or not a regular file")
        with path.open("rb") as stream:
            image = Image.open(stream, formats=list(PHOTO_FORMATS))
            if image.width * image.height > MAX_PIXELS:
                raise UnusablePhoto(_TOO_LARGE)
            length = max(image.size)
            width, height = (math.ceil(edge * side / length) for edge in image.size)
            image.draft(None, (width, height))
            image.load()
            # Viewers ignore damaged metadata too. A mistyped tag fails only once the pixels have
            # been turned, as Pillow writes the tags back.
            with suppress(SyntaxError, TypeError, ValueError, AttributeError, struct.error):
                ImageOps.exif_transpose(image, in_place=True)
            return Decoded(_as_rgb(image), length)
    except (UnusablePhoto, MemoryError):
        raise
    # Decoders raise many kinds of error on damaged files.
    except Exception as error:
        raise UnusablePhoto(_reason(error, path)) from error


def _reason(error: Exception, path: Path) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_LARGE
    if path.suffix.lower() in UNREAD_SUFFIXES:
        return f"{path.suffix[1:].upper()} is not read: convert it to JPEG or PNG"
    if isinstance(error, UnidentifiedImageError):
        return "unreadable: not a picture"
    return f"unreadable: {getattr(error, 'strerror', None) or 'damaged or cut short'}"


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode in _DEEP_MODES:
        image = _eight_bits(image)
    if image.has_transparency_data:
        # What lies under transparent pixels is arbitrary, and no viewer shows it.
        layer = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow would clip deep grey at 255. Cameras store 10 to 16 bits in the same 16."""
    values = np.nan_to_num(np.asarray(image, np.float32))
    # Hot pixels and glints lie far above the rest, and must not set the depth.
    brightest = float(np.quantile(values, 1 - _OUTLIERS, method="lower"))
    white = next((2**bits - 1 for bits in (1, 8, 10, 12, 14) if brightest < 2**bits), 2**16 - 1)
    values *= 255 / white
    return Image.fromarray(values.round().clip(0, 255).astype(np.uint8))


def read_thumbnail(path: Path, side: int, box: Sequence[float] = ()) -> Bytes | None:
    """Upright RGB pixels, at most `side` long; None if the photo is missing or unreadable.

    With the `box` of a face (left, top, width and height, as shares of the photo), they show only
    a square around that face.
    """
    protect_inputs([path])
    share = min(box[2:], default=0) if all(0 <= one <= 1 for one in box) else 0
    try:
        image = read_photo(path, math.ceil(side / (share or 1))).image
    except UnusablePhoto:
        return None
    if share:
        image = image.crop(_square_around(box, image.size))
    image.thumbnail((side, side))
    return np.asarray(image)


def _square_around(box: Sequence[float], size: tuple[int, int]) -> tuple[int, int, int, int]:
    """The edges in pixels of a square that shows the whole head and stays inside the photo."""
    corner, extent = np.reshape(box, (2, 2)) * size
    side = min(math.ceil(_HEAD_TO_FACE * extent.max()), *size)
    left, top = np.clip(corner + (extent - side) / 2, 0, np.subtract(size, side)).astype(int)
    return left, top, left + side, top + side
