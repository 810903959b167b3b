"""From one photo to the aligned crop of one face."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from engine.arrays import Bytes, Doubles
from engine.photos.alignment import SIDE, View, aligned_view
from engine.photos.decoding import UnusablePhoto, read_photo
from engine.photos.detector import Detector, Face
from engine.photos.settings import LARGEST, SKIP, PhotoSettings

NO_FACE = "no face found"
SEVERAL_FACES = "several faces"
NOT_A_CROP = f"not an aligned {SIDE}×{SIDE} crop, and there is no detector"

# Lengths in pixels.
_LEAST_SURVEY_SIDE, _SURVEY_SIDE = 96, 320
_FINE_SURVEY_SIDE = 1280
_SMALL_FACE = 32  # if the survey's largest is under this, it may have missed smaller ones
_CLOSE_SIDE = 128
_FACE_MIDDLE = 56 + 62j  # in a crop
_CLOSE_ZOOM = 1.2  # crop pixels to one of the close look
_HUNCH = 0.4  # the confidence that earns a close look


@dataclass(frozen=True)
class Crop:
    pixels: Bytes
    box: tuple[float, ...] = (0, 0, 1, 1)  # left, top, width and height, as shares of the photo
    faces: int = 1  # in the whole photo


def read_aligned(path: Path) -> Crop:
    """A photo that is a crop already. Any other would give an embedding of no worth."""
    photo = read_photo(path, _FINE_SURVEY_SIDE).image
    if photo.width != photo.height or photo.width % SIDE:
        raise UnusablePhoto(NOT_A_CROP)
    return Crop(np.asarray(photo.reduce(photo.width // SIDE)))


@dataclass(frozen=True)
class Cropper:
    """Finds faces in a small copy of the photo, then takes landmarks from a close look.

    The close look shows every face upright and equally large, so the crop hardly depends on the
    photo's resolution or tilt.
    """

    detector: Detector
    settings: PhotoSettings

    def crop(self, path: Path) -> Crop:
        photo, reduced = read_photo(path, _FINE_SURVEY_SIDE)
        faces = self._find(photo)
        face = self._choose(faces, photo)
        detail = abs(aligned_view(face.landmarks).step)
        if reduced and detail < 1:
            coarse, photo = photo, read_photo(path, math.ceil(max(photo.size) / detail)).image
            face = face.scaled(photo.width / coarse.width)
        landmarks = self._look_closely(photo, face).landmarks
        pixels = aligned_view(landmarks).cut(photo, Image.Resampling.BILINEAR)
        return Crop(pixels, _box(face, photo), len(faces))

    def _find(self, photo: Image.Image) -> list[Face]:
        length = max(photo.size)
        # At half its size, any face that is large enough to recognise is still found.
        factor = max(math.ceil(length / _SURVEY_SIDE), min(length // _LEAST_SURVEY_SIDE, 2))
        faces = self._survey(photo, factor)
        if factor > 1 and all(face.size.max() < _SMALL_FACE * factor for face in faces):
            faces = self._survey(photo, math.ceil(length / _FINE_SURVEY_SIDE)) or faces
        return faces or self._survey_padded(photo)

    def _survey(self, photo: Image.Image, factor: int) -> list[Face]:
        hunches = self._detect(np.asarray(photo.reduce(factor)))
        return self._confirmed(photo, [face.scaled(factor) for face in hunches])

    def _survey_padded(self, photo: Image.Image) -> list[Face]:
        """The detector knows faces by their surroundings too, which a tight crop lacks."""
        step = 2 * max(photo.size) / _CLOSE_SIDE
        view = _view_around(complex(*photo.size) / 2, step)
        return self._confirmed(photo, self._detect_in(photo, view))

    def _confirmed(self, photo: Image.Image, hunches: list[Face]) -> list[Face]:
        least = self.settings.face_confidence
        return [
            face
            for face in hunches
            if face.confidence >= least or self._look_closely(photo, face).confidence >= least
        ]

    def _choose(self, faces: list[Face], photo: Image.Image) -> Face:
        rule = self.settings.several_faces
        if not faces:
            raise UnusablePhoto(NO_FACE)
        if rule == SKIP and len(faces) > 1:
            raise UnusablePhoto(SEVERAL_FACES)
        if rule == LARGEST:
            return max(faces, key=lambda face: face.size.prod())
        return _nearest(faces, np.divide(photo.size, 2))

    def _look_closely(self, photo: Image.Image, face: Face) -> Face:
        """The same face seen again, or as it was if the close look does not find it."""
        crop = aligned_view(face.landmarks)
        view = _view_around(crop.step * _FACE_MIDDLE + crop.origin, crop.step * _CLOSE_ZOOM)
        reach = face.size.max() / 3
        same = [
            one
            for one in self._detect_in(photo, view)
            if math.dist(one.centre, face.centre) < reach
        ]
        return _nearest(same, face.centre) if same else face

    def _detect_in(self, photo: Image.Image, view: View) -> list[Face]:
        # The nearest pixels do as well here as interpolated ones, in a tenth of the time.
        return [
            replace(
                face,
                centre=view.in_photo(face.centre),
                size=face.size * abs(view.step),
                landmarks=view.in_photo(face.landmarks),
            )
            for face in self._detect(view.cut(photo, Image.Resampling.NEAREST))
        ]

    def _detect(self, pixels: Bytes) -> list[Face]:
        return self.detector.detect(pixels, min(_HUNCH, self.settings.face_confidence))


def _view_around(middle: complex, step: complex) -> View:
    return View(step, middle - step * _CLOSE_SIDE * (0.5 + 0.5j), _CLOSE_SIDE)


def _nearest(faces: list[Face], point: Doubles) -> Face:
    return min(faces, key=lambda face: math.dist(face.centre, point))


def _box(face: Face, photo: Image.Image) -> tuple[float, ...]:
    corners = face.centre + np.outer((-0.5, 0.5), face.size)
    start, end = np.clip(corners / photo.size, 0, 1)
    return (*start, *(end - start))
