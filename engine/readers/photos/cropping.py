"""From one photo to the aligned crop of one face.

The close look shows every face upright and equally large, so a crop hardly depends on the
photo's resolution or tilt, and the detector's time does not grow with its pixels.
"""

import cmath
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from engine.core.arrays import Bytes, Doubles
from engine.data.photo_settings import LARGEST, SKIP, PhotoSettings
from engine.readers.photos.alignment import SIDE, View, aligned_view
from engine.readers.photos.decoding import UnusablePhoto, read_photo
from engine.readers.photos.detector import Detector, Face

# Lengths in pixels.
_MIN_SURVEY_SIDE, _SURVEY_SIDE, FINE_SURVEY_SIDE = 96, 320, 1280
_SMALL_FACE = 32  # if a survey finds none larger, it may have missed others
_CLOSE_SIDE = 128
_CLOSE_ZOOM = 1.2  # a crop's pixels to one of the close look
_FACE_MIDDLE = 56 + 62j  # in a crop
# Confidences. YuNet gives a clear, upright face about 0.93, and one upside down under 0.9.
_CANDIDATE, _CERTAIN, _UPRIGHT = 0.4, 0.8, 0.9
_TURNS = [cmath.rect(1, math.radians(angle)) for angle in (-90, -45, 45, 90, 180)]
_SLIGHT_TILT, _SETTLED_TILT = math.radians(12), math.radians(4)
_MAX_LOOKS = 5
NO_FACE = "no face found"
SEVERAL_FACES = "several faces"
NOT_A_CROP = f"not an aligned {SIDE}×{SIDE} crop, and there is no detector"


@dataclass(frozen=True)
class FaceSearch:
    """Finds the faces of one photo that reach `confidence`, first roughly and then exactly."""

    photo: Image.Image
    detector: Detector
    confidence: float

    def find(self) -> list[Face]:
        """Every face, with rough landmarks."""
        length = max(self.photo.size)
        # At half its size, any face that is large enough to recognise is still found.
        factor = max(math.ceil(length / _SURVEY_SIDE), min(length // _MIN_SURVEY_SIDE, 2))
        faces = self._survey(factor)
        if factor > 1 and all(face.size.max() < _SMALL_FACE * factor for face in faces):
            faces = self._survey(math.ceil(length / FINE_SURVEY_SIDE)) or faces
        return faces or self._survey_padded()

    def refine(self, face: Face) -> Face:
        """The same face with exact landmarks, also in a photo that lies on its side."""
        found = self._straightened(face)
        if found.confidence >= _UPRIGHT:
            return found
        step = face.size.max() / SIDE
        turned = (self._look(face, complex(*face.centre), step * turn) for turn in _TURNS)
        best = max(filter(None, turned), key=lambda one: one.confidence, default=found)
        return self._straightened(best) if best.confidence >= _UPRIGHT else found

    def _survey(self, factor: int) -> list[Face]:
        candidates = self._detect(np.asarray(self.photo.reduce(factor)))
        return [face for one in candidates if self._is_face(face := one.scaled(factor))]

    def _survey_padded(self) -> list[Face]:
        """The detector knows a face by its surroundings too, which a tight crop lacks."""
        middle, step = complex(*self.photo.size) / 2, 2 * max(self.photo.size) / _CLOSE_SIDE
        return list(filter(self._is_face, self._detect_around(middle, step)))

    def _is_face(self, candidate: Face) -> bool:
        if candidate.confidence >= max(_CERTAIN, self.confidence):
            return True
        face = self._look_again(candidate)
        return face is not None and face.confidence >= self.confidence

    def _straightened(self, face: Face) -> Face:
        """YuNet sees only a part of a tilt, so it looks again while turning makes it surer."""
        for _ in range(_MAX_LOOKS):
            before, face = face, self._look_again(face) or face
            step = aligned_view(face.landmarks).step
            if abs(cmath.phase(step)) < _SLIGHT_TILT or face.confidence < before.confidence:
                break
            if abs(cmath.phase(step / aligned_view(before.landmarks).step)) < _SETTLED_TILT:
                break
        return face

    def _look_again(self, face: Face) -> Face | None:
        crop = aligned_view(face.landmarks)
        return self._look(face, crop.step * _FACE_MIDDLE + crop.origin, crop.step)

    def _look(self, face: Face, middle: complex, step: complex) -> Face | None:
        """This face and no neighbour, in a close look at a crop with that middle and step."""
        seen = self._detect_around(middle, step * _CLOSE_ZOOM)
        same = [one for one in seen if math.dist(one.centre, face.centre) < face.size.max() / 3]
        return nearest(same, face.centre) if same else None

    def _detect_around(self, middle: complex, step: complex) -> list[Face]:
        view = View(step, middle - step * _CLOSE_SIDE * (0.5 + 0.5j), _CLOSE_SIDE)
        # The nearest pixels do as well here as interpolated ones, and are far quicker.
        pixels = view.cut(self.photo, Image.Resampling.NEAREST)
        return [
            replace(
                face,
                centre=view.in_photo(face.centre),
                size=face.size * abs(step),
                landmarks=view.in_photo(face.landmarks),
            )
            for face in self._detect(pixels)
        ]

    def _detect(self, pixels: Bytes) -> list[Face]:
        return self.detector.detect(pixels, min(_CANDIDATE, self.confidence))


def nearest(faces: list[Face], point: Doubles) -> Face:
    return min(faces, key=lambda face: math.dist(face.centre, point))


@dataclass(frozen=True)
class Crop:
    """An aligned face, as RGB pixels of shape (112, 112, 3), and where it lay in its photo."""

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
    """Detect the faces of a photo, choose one as the settings say, and align it."""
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
