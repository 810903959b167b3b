"""YuNet and SCRFD: boxes and five landmarks for the faces in one picture."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from engine.core.arrays import Bytes, Doubles, Floats
from engine.core.errors import InputError
from engine.core.paths import in_order
from engine.readers.photos.model_file import ModelFile, declared_shape, free_image_size
from resources.default_models import YUNET

_STRIDES = (8, 16, 32)
_YUNET_OUTPUTS = [f"{head}_{step}" for head in ("cls", "obj", "bbox", "kps") for step in _STRIDES]
_SCRFD_WIDTHS = (1, 4, 10)  # a score, a box and five landmarks, at each stride
_SCRFD_ANCHORS = 2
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


Candidates = tuple[Floats, Doubles, Doubles, Doubles]
"""The scores, centres, sizes and landmarks that single cells predict."""


class Detector(ABC):
    """Finds faces and their five landmarks with an ONNX model. Threads may share one."""

    name: str
    # Its confidence in a face that needs no second look, and in one that is surely upright.
    certain: float
    upright: float

    def __init__(self, file: ModelFile) -> None:
        self.files = (file.path, *in_order(file.weight_files))
        height, width = [0, 0, *file.input_shape][-2:]
        free_image_size(file.model)
        self._fixed: tuple[int, int] | None = None
        try:
            self._open(file)
        except InputError:
            if min(height, width) <= 0:
                raise
            self._fixed = (height, width)  # the export has its size built in
            self._open(file)

    def detect(self, pixels: Bytes, confidence: float) -> list[Face]:
        """The faces that reach `confidence` in RGB pixels (height, width, 3), surest first."""
        height, width = pixels.shape[:2]
        cell = _STRIDES[-1]
        room = self._fixed or (height + -height % cell, width + -width % cell)
        factor = math.ceil(max(height / room[0], width / room[1]))
        if factor > 1:
            pixels = np.asarray(Image.fromarray(pixels).reduce(factor))
        batch = np.zeros((1, 3, *room), np.float32)
        batch[0, :, : pixels.shape[0], : pixels.shape[1]] = pixels.transpose(2, 0, 1)
        faces = _merge(*self._predict(batch, _cells(*room), confidence))
        return [face.scaled(factor) for face in faces]

    def _open(self, file: ModelFile) -> None:
        self._session = file.open()
        with file.blamed():
            self._input = self._session.get_inputs()[0].name
            self.detect(np.zeros((64, 96, 3), np.uint8), 1.0)

    @abstractmethod
    def _predict(self, batch: Floats, cells: Doubles, confidence: float) -> Candidates:
        """What the model sees in one picture of RGB from 0 to 255, padded to whole cells."""


class YuNet(Detector):
    """OpenCV's detector, from 2023 or later."""

    name = "YuNet"
    certain, upright = 0.8, 0.9  # a clear, upright face has about 0.93

    def _predict(self, batch: Floats, cells: Doubles, confidence: float) -> Candidates:
        outputs = self._session.run(_YUNET_OUTPUTS, {self._input: batch[:, ::-1]})
        classes, objects, boxes, points = (
            np.concatenate(outputs[head : head + len(_STRIDES)], axis=1)[0]
            for head in range(0, len(outputs), len(_STRIDES))
        )
        scores = np.sqrt(np.clip(classes * objects, 0, 1)).reshape(len(cells))
        found = np.flatnonzero(scores >= confidence)
        corners, strides = cells[found, :2], cells[found, 2:]
        return (
            scores[found],
            (corners + boxes[found, :2]) * strides,
            np.exp(boxes[found, 2:]) * strides,
            (corners[:, None] + points[found].reshape(-1, 5, 2)) * strides[:, None],
        )


class Scrfd(Detector):
    """InsightFace's detector. Its outputs have any names, and may lack the batch axis."""

    name = "SCRFD"
    certain, upright = 0.7, 0.75  # a clear, upright face has about 0.8

    def _predict(self, batch: Floats, cells: Doubles, confidence: float) -> Candidates:
        outputs = self._session.run(None, {self._input: (batch - 127.5) / 128})
        outputs.sort(key=lambda output: -output.size)  # the finest stride first
        scores, edges, points = (
            np.concatenate(
                [one.reshape(-1, width) for one in outputs if one.shape[-1] == width]
            ).reshape(_SCRFD_ANCHORS * len(cells), width)
            for width in _SCRFD_WIDTHS
        )
        found = np.flatnonzero(scores >= confidence)
        corners, strides = np.hsplit(cells[found // _SCRFD_ANCHORS], [2])
        before, after = edges[found, :2], edges[found, 2:]
        return (
            scores[found, 0],
            (corners + (after - before) / 2) * strides,
            np.maximum(before + after, 1e-3) * strides,
            (corners[:, None] + points[found].reshape(-1, 5, 2)) * strides[:, None],
        )


def detector_kind(file: ModelFile) -> type[YuNet | Scrfd] | None:
    """Which detector a model is, if any, by its outputs."""
    if set(file.output_names).issuperset(_YUNET_OUTPUTS):
        return YuNet
    outputs = file.model.graph.output
    pictures = any(len(declared_shape(value)) > 3 for value in outputs)
    return Scrfd if len(outputs) == len(_SCRFD_WIDTHS) * len(_STRIDES) and not pictures else None


def open_detector(path: Path) -> Detector:
    """The detector in an ONNX file. Any other model is an `InputError`."""
    file = ModelFile(path, "detector")
    if kind := detector_kind(file):
        return kind(file)
    raise file.problem(
        "is not a YuNet face detector of 2023 or later, nor an SCRFD with landmarks. Get one from "
        f"{YUNET.page}."
    )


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
