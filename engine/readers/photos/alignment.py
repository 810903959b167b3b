"""Cutting a face out so that its five landmarks fall where recognisers expect them."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from engine.core.arrays import Bytes, Doubles

Size = tuple[int, int]  # width and height
SIDE = 112
TEMPLATE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
"""ArcFace's landmarks in a crop, which AdaFace and SFace share."""
_X_AND_Y = np.array([1, 1j])
_MIDDLE = complex((TEMPLATE @ _X_AND_Y).mean())
_OFFSETS = TEMPLATE @ _X_AND_Y - _MIDDLE
_PIXEL_CENTRE = 0.5 + 0.5j


@dataclass(frozen=True)
class View:
    """A square that is cut from a photo. Its point z = x + iy lies at step · z + origin there.

    In both, the first pixel covers 0 to 1.
    """

    step: complex
    origin: complex
    side: int

    def in_photo(self, points: Doubles) -> Doubles:
        placed = points @ _X_AND_Y * self.step + self.origin
        return np.stack([placed.real, placed.imag], axis=-1)

    def cut(self, photo: Image.Image, sampling: Image.Resampling) -> Bytes:
        """The pixels; black where the square reaches past the photo."""
        step, origin = self.step, self.origin
        if (factor := int(abs(step))) > 1:
            # Sampling a large face at single points would alias, so it is averaged down first.
            corners = self.in_photo(self.side * np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]))
            start = np.clip(corners.min(axis=0) - factor, 0, np.subtract(photo.size, 1)).astype(int)
            end = np.clip(corners.max(axis=0) + factor, start + 1, photo.size).astype(int)
            photo = photo.reduce(factor, (start[0], start[1], end[0], end[1]))
            step, origin = step / factor, (origin - complex(*start)) / factor
        matrix = (step.real, -step.imag, origin.real, step.imag, step.real, origin.imag)
        size = (self.side, self.side)
        return np.asarray(photo.transform(size, Image.Transform.AFFINE, matrix, sampling))


def aligned_view(landmarks: Doubles, side: int = SIDE) -> View:
    """The recogniser's crop: the least-squares similarity from the landmarks to the template.

    With another `side` it shows the same, in more or fewer pixels.
    """
    points = landmarks @ _X_AND_Y
    middle = points.mean()
    points -= middle
    step = complex(np.vdot(points, points) / np.vdot(points, _OFFSETS))
    # YuNet and the template count from the first pixel's centre.
    origin = complex(middle - step * _MIDDLE + _PIXEL_CENTRE * (1 - step))
    return View(step * (SIDE / side), origin, side)


def fitted(square: Image.Image, size: Size) -> Bytes:
    """An aligned square at a recogniser's size. A narrow one, such as 96×112, loses its sides."""
    width, height = size
    if square.height % height:
        square = square.resize((height, height), Image.Resampling.BILINEAR)
    left = (height - width) // 2
    return np.asarray(square.reduce(square.height // height))[:, left : left + width]
