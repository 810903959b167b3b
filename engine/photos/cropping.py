"""From one photo to the aligned crop of one face."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from engine.arrays import Bytes
from engine.photos.alignment import SIDE, aligned_view
from engine.photos.decoding import UnusablePhoto, read_photo
from engine.photos.detector import Detector, Face
from engine.photos.face_search import FINE_SURVEY_SIDE, FaceSearch, nearest
from engine.photos.settings import LARGEST, SKIP, PhotoSettings

NO_FACE = "no face found"
SEVERAL_FACES = "several faces"
NOT_A_CROP = f"not an aligned {SIDE}×{SIDE} crop, and there is no detector"


@dataclass(frozen=True)
class Crop:
    pixels: Bytes
    box: tuple[float, ...] = (0, 0, 1, 1)  # left, top, width and height, as shares of the photo
    faces: int = 1  # in the whole photo


def read_aligned(path: Path) -> Crop:
    """A photo that is a crop already. Any other would give an embedding of no worth."""
    photo = read_photo(path, FINE_SURVEY_SIDE).image
    if photo.width != photo.height or photo.width % SIDE:
        raise UnusablePhoto(NOT_A_CROP)
    return Crop(np.asarray(photo.reduce(photo.width // SIDE)))


def crop_face(path: Path, detector: Detector, settings: PhotoSettings) -> Crop:
    photo, reduced = read_photo(path, FINE_SURVEY_SIDE)
    faces = FaceSearch(photo, detector, settings.face_confidence).find()
    face = _choose(faces, photo, settings.several_faces)
    detail = abs(aligned_view(face.landmarks).step)
    if reduced and detail < 1:
        coarse, photo = photo, read_photo(path, math.ceil(max(photo.size) / detail)).image
        face = face.scaled(photo.width / coarse.width)
    landmarks = FaceSearch(photo, detector, settings.face_confidence).refine(face).landmarks
    pixels = aligned_view(landmarks).cut(photo, Image.Resampling.BILINEAR)
    return Crop(pixels, _box(face, photo), len(faces))


def _choose(faces: list[Face], photo: Image.Image, rule: str) -> Face:
    if not faces:
        raise UnusablePhoto(NO_FACE)
    if rule == SKIP and len(faces) > 1:
        raise UnusablePhoto(SEVERAL_FACES)
    if rule == LARGEST:
        return max(faces, key=lambda face: face.size.prod())
    return nearest(faces, np.divide(photo.size, 2))


def _box(face: Face, photo: Image.Image) -> tuple[float, ...]:
    corners = face.centre + np.outer((-0.5, 0.5), face.size)
    start, end = np.clip(corners / photo.size, 0, 1)
    return (*start, *(end - start))
