"""Telling an aligned face from any other square picture, without a detector.

An aligned face is dark at the eyes, brows, nostrils and mouth, and bright along the nose, and the
template says where those lie.
"""

from functools import cache

import numpy as np
from PIL import Image

from engine.core.arrays import Bytes, Doubles
from engine.readers.photos.alignment import SIDE, TEMPLATE

_GRID = SIDE // 2
_FACE = np.s_[19:52, 13:43]  # on that grid, from the brows to below the mouth
# LFW's aligned crops have a median match of 0.46, and 99 % reach 0.09. The same photos unaligned
# or on their side, and scenery, have medians of at most 0.05, and 95 % stay under 0.25.
SURE_MATCH, CLEAR_MATCH, FAIR_MATCH, FAINT_MATCH = 0.4, 0.32, 0.15, 0.01


def pattern_match(pixels: Bytes) -> float:
    """How well RGB pixels correlate with an aligned face, from −1 to 1. A blank picture has 0."""
    height, width = pixels.shape[:2]
    margin = (height - width) // 2
    grey = np.asarray(Image.fromarray(pixels).convert("F"))
    square = Image.fromarray(np.pad(grey, ((0, 0), (margin, margin)), "edge"))
    return float(_contrasts(square) @ _pattern())


@cache
def _pattern() -> Doubles:
    rows, columns = np.indices((SIDE, SIDE))

    def spot(centre: Doubles, rise: float, across: float, down: float) -> Doubles:
        distances = np.hypot((columns - centre[0]) / across, (rows - centre[1] + rise) / down)
        return np.asarray(np.exp(-(distances**2) / 2))

    nose, mouth = TEMPLATE[2], TEMPLATE[3:].mean(axis=0)
    shade = 0.6 * spot(nose, -6, 8, 2.5) - 0.4 * spot(nose, 10, 4, 11) + 0.7 * spot(mouth, 0, 13, 3)
    for eye in TEMPLATE[:2]:
        shade += spot(eye, 0, 7, 3.5) + 0.5 * spot(eye, 9, 10, 2.5)
    return _contrasts(Image.fromarray((200 - 100 * shade).astype(np.float32)))


def _contrasts(grey: Image.Image) -> Doubles:
    """The details of an eye's size as a unit vector, whatever the lighting and the skin."""
    values = np.asarray(grey.resize((_GRID, _GRID), Image.Resampling.BOX), np.float64)
    details = _blurred(values, 1) - _blurred(values, 4)
    face = (details / (np.sqrt(_blurred(details**2, 6)) + 1))[_FACE].ravel()
    face -= face.mean()
    return np.asarray(face / (np.linalg.norm(face) + 1e-3))


def _blurred(values: Doubles, sigma: float) -> Doubles:
    places = np.arange(_GRID) / sigma
    weights = np.exp(-(np.subtract.outer(places, places) ** 2) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(weights @ values @ weights.T)
