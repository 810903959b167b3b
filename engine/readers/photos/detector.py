"""YuNet: boxes and five landmarks for the faces in one picture."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from engine.core.arrays import Bytes, Doubles, Floats
from engine.data.photo_settings import MODEL_SOURCES
from engine.readers.photos.model_file import ModelFile, free_image_size

_STRIDES = (8, 16, 32)
OUTPUTS = [f"{head}_{stride}" for head in ("cls", "obj", "bbox", "kps") for stride in _STRIDES]
_SAME_FACE_OVERLAP = 0.3  # intersection over union, as in OpenCV
_AGREEING_OVERLAP = 0.6


@dataclass(frozen=True)
class Face:
    """A detected face: its box, its landmarks, and the detector's confidence from 0 to 1."""

    centre: Doubles  # x and y, in pixels
    size: Doubles  # width and height
    landmarks: Doubles  # 5 × 2: the eyes, the nose and the mouth's corners, left to right
    confidence: float

    def scaled(self, factor: float) -> Face:
        centre, size = self.centre * factor, self.size * factor
        return Face(centre, size, self.landmarks * factor, self.confidence)


class Detector:
    """Finds faces and their five landmarks with a YuNet model. Threads may share one.

    Args:
        path: An ONNX file of YuNet, from 2023 or later. Any other is an `InputError`.
    """

    def __init__(self, path: Path) -> None:
        file = ModelFile(path, "detector")
        if not file.output_names.issuperset(OUTPUTS):
            raise file.problem(
                "is not a YuNet face detector of 2023 or later. Get one from "
                f"{MODEL_SOURCES['detector']}."
            )
        free_image_size(file.model)
        self._session = file.open()
        with file.blamed():
            self._input = self._session.get_inputs()[0].name
            self.detect(np.zeros((64, 96, 3), np.uint8), 1.0)

    def detect(self, pixels: Bytes, confidence: float) -> list[Face]:
        """The faces that reach `confidence` in RGB pixels (height, width, 3), surest first."""
        batch = _as_input(pixels)
        outputs = self._session.run(OUTPUTS, {self._input: batch})
        classes, objects, boxes, points = (
            np.concatenate(outputs[head : head + len(_STRIDES)], axis=1)[0]
            for head in range(0, len(OUTPUTS), len(_STRIDES))
        )
        scores = np.sqrt(np.clip(classes * objects, 0, 1))[:, 0]
        found = np.flatnonzero(scores >= confidence)
        cells = _cells(*batch.shape[2:])[found]
        corners, strides = cells[:, :2], cells[:, 2:]
        return _merge(
            scores[found],
            (corners + boxes[found, :2]) * strides,
            np.exp(boxes[found, 2:]) * strides,
            (corners[:, None] + points[found].reshape(-1, 5, 2)) * strides[:, None],
        )


def _as_input(pixels: Bytes) -> Floats:
    """BGR from 0 to 255, padded to whole cells."""
    height, width = pixels.shape[:2]
    cell = _STRIDES[-1]
    batch = np.zeros((1, 3, height + -height % cell, width + -width % cell), np.float32)
    batch[0, ::-1, :height, :width] = pixels.transpose(2, 0, 1)
    return batch


@lru_cache(16)
def _cells(height: int, width: int) -> Doubles:
    """Column, row and stride of the cell behind each prediction."""
    levels = []
    for stride in _STRIDES:
        rows, columns = np.indices((height // stride, width // stride), np.float64).reshape(2, -1)
        levels.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.concatenate(levels)


def _merge(scores: Floats, centres: Doubles, sizes: Doubles, landmarks: Doubles) -> list[Face]:
    """Several cells predict each face. Their mean is steadier than the surest of them alone."""
    starts, ends, areas = centres - sizes / 2, centres + sizes / 2, sizes.prod(axis=1)
    faces = []
    waiting = np.ones(len(scores), bool)
    for best in np.argsort(-scores):
        if not waiting[best]:
            continue
        sides = np.minimum(ends, ends[best]) - np.maximum(starts, starts[best])
        shared = np.maximum(sides, 0).prod(axis=1)
        overlap = waiting * shared / (areas + areas[best] - shared)
        waiting &= overlap <= _SAME_FACE_OVERLAP
        weights = scores * (overlap > _AGREEING_OVERLAP)
        weights /= weights.sum()
        points = (weights @ landmarks.reshape(-1, 10)).reshape(5, 2)
        faces.append(Face(weights @ centres, weights @ sizes, points, float(scores[best])))
    return faces
