"""From one photo to the aligned crop of one face.

The close look shows every face upright and equally large, so a crop hardly depends on the
photo's resolution or tilt, and the detector's time does not grow with its pixels.
"""

import cmath
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from engine.core.arrays import Bytes, Doubles
from engine.data.photo_settings import LARGEST, SKIP, PhotoSettings
from engine.readers.photos.alignment import SIDE, Size, View, aligned_view, fitted
from engine.readers.photos.decoding import UnusablePhoto, read_photo
from engine.readers.photos.detector import Detector, Face
from engine.readers.photos.face_pattern import pattern_match

# Lengths in pixels.
_MIN_SURVEY_SIDE, _SURVEY_SIDE, FINE_SURVEY_SIDE = 96, 320, 1280
_SMALL_FACE = 32  # if a survey finds none larger, it may have missed others
_CLOSE_SIDE = 128
_CLOSE_ZOOM = 1.2  # a crop's pixels to one of the close look
_FACE_MIDDLE = 56 + 62j  # in a crop
_CANDIDATE = 0.4  # a confidence that earns a close look
_TURN_GAIN = 0.03  # of confidence, for which a photo is taken to lie on its side
_TURNS = [cmath.rect(1, math.radians(angle)) for angle in (-90, -45, 45, 90, 180)]
_SLIGHT_TILT, _SETTLED_TILT = math.radians(12), math.radians(4)
_MAX_LOOKS = 5
NO_FACE = "no face found"
SEVERAL_FACES = "several faces"
NOT_A_CROP = "not an aligned crop of a face"


@dataclass(frozen=True)
class FaceSearch:
    """Finds the faces of one photo that reach `confidence`, first roughly and then exactly."""

    photo: Image.Image
    detector: Detector
    confidence: float

    def find(self) -> list[Face]:
        """Every face, with rough landmarks."""
        length, factor = max(self.photo.size), self._survey_factor()
        faces = self._survey(factor)
        if factor > 1 and all(face.size.max() < _SMALL_FACE * factor for face in faces):
            faces = self._survey(math.ceil(length / FINE_SURVEY_SIDE)) or faces
        return faces or self._survey_padded()

    def find_upright(self) -> tuple[int, list[Face]]:
        """The quarter turns anticlockwise that stand the photo up, and the faces that it then has.

        A detector misses many faces that lie on their side, or sees them upright and askew.
        """
        faces = self.find()
        if (surest := _surest(faces)) >= self.detector.upright:
            return 0, faces
        factor = self._survey_factor()
        small = replace(self, photo=self.photo.reduce(factor))
        glances = {turns: _surest(small.turned(turns)._survey(1)) for turns in (1, 3, 2)}
        turns = max(glances, key=glances.__getitem__)
        if glances[turns] < max(surest + _TURN_GAIN, self.detector.certain):
            return 0, faces
        return turns, self.turned(turns).find()

    def turned(self, turns: int) -> Self:
        return replace(self, photo=self.photo.rotate(90 * turns, expand=True)) if turns else self

    def refine(self, face: Face) -> Face:
        """The same face with exact landmarks, however it is tilted."""
        found = self._straightened(face)
        if found.confidence >= self.detector.upright:
            return found
        step = face.size.max() / SIDE
        turned = (self._look(face, complex(*face.centre), step * turn) for turn in _TURNS)
        best = max(filter(None, turned), key=lambda one: one.confidence, default=found)
        return self._straightened(best) if best.confidence >= self.detector.upright else found

    def _survey_factor(self) -> int:
        length = max(self.photo.size)
        # At half its size, any face that is large enough to recognise is still found.
        return max(math.ceil(length / _SURVEY_SIDE), min(length // _MIN_SURVEY_SIDE, 2))

    def _survey(self, factor: int) -> list[Face]:
        candidates = self._detect(np.asarray(self.photo.reduce(factor)))
        return [face for one in candidates if self._is_face(face := one.scaled(factor))]

    def _survey_padded(self) -> list[Face]:
        """The detector knows a face by its surroundings too, which a tight crop lacks."""
        middle, step = complex(*self.photo.size) / 2, 2 * max(self.photo.size) / _CLOSE_SIDE
        return list(filter(self._is_face, self._detect_around(middle, step)))

    def _is_face(self, candidate: Face) -> bool:
        if candidate.confidence >= max(self.detector.certain, self.confidence):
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


def _surest(faces: list[Face]) -> float:
    return max((face.confidence for face in faces), default=0)


def nearest(faces: list[Face], point: Doubles) -> Face:
    return min(faces, key=lambda face: math.dist(face.centre, point))


@dataclass(frozen=True)
class Crop:
    """An aligned face, as RGB pixels of the recogniser's size, and where it lay in its photo."""

    pixels: Bytes
    box: tuple[float, ...] = (0, 0, 1, 1)  # left, top, width and height, as shares of the photo
    faces: int = 1  # in the whole photo
    turns: int = 0  # quarter turns that stood the photo up
    match: float = 1  # with the pattern of an aligned face, where no detector vouches for one
    length: int = 0  # of a photo that is a crop already


def read_aligned(path: Path, size: Size) -> Crop:
    """A photo taken as the crop that it may be: a square, or of just the recogniser's size."""
    photo, length = read_photo(path, FINE_SURVEY_SIDE)
    if photo.size != size and photo.width != photo.height:
        raise UnusablePhoto(NOT_A_CROP)
    pixels = np.asarray(photo) if photo.size == size else fitted(photo, size)
    return Crop(pixels, match=pattern_match(pixels), length=length)


def crop_face(path: Path, detector: Detector, settings: PhotoSettings, size: Size) -> Crop:
    """Detect the faces of a photo, choose one as the settings say, and align it."""
    decoded = read_photo(path, FINE_SURVEY_SIDE)
    search = FaceSearch(decoded.image, detector, settings.face_confidence)
    turns, faces = search.find_upright()
    search = search.turned(turns)
    face = _choose(faces, search.photo, settings.several_faces)
    detail = abs(aligned_view(face.landmarks, size[1]).step)
    if decoded.reduced and detail < 1:
        finer = read_photo(path, math.ceil(max(decoded.image.size) / detail)).image
        search = replace(search, photo=finer).turned(turns)
        face = face.scaled(finer.width / decoded.image.width)
    view = aligned_view(search.refine(face).landmarks, size[1])
    square = Image.fromarray(view.cut(search.photo, Image.Resampling.BILINEAR))
    return Crop(fitted(square, size), _box(face, search.photo, turns), len(faces), turns)


def _choose(faces: list[Face], photo: Image.Image, rule: str) -> Face:
    if not faces:
        raise UnusablePhoto(NO_FACE)
    if rule == SKIP and len(faces) > 1:
        raise UnusablePhoto(SEVERAL_FACES)
    if rule == LARGEST:
        return max(faces, key=lambda face: face.size.prod())
    return nearest(faces, np.divide(photo.size, 2))


def _box(face: Face, photo: Image.Image, turns: int) -> tuple[float, ...]:
    """The face's box in the photo as it was before its `turns`."""
    corners = np.clip((face.centre + np.outer((-0.5, 0.5), face.size)) / photo.size, 0, 1)
    for _ in range(turns):
        corners = np.column_stack([1 - corners[:, 1], corners[:, 0]])
    return (*corners.min(axis=0), *np.ptp(corners, axis=0))
