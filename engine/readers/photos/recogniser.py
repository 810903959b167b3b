"""Any ONNX model that turns an aligned crop into an embedding."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from engine.core.arrays import Array, Bytes, Floats
from engine.core.paths import in_order
from engine.core.workers import blocks
from engine.data.photo_settings import Convention
from engine.readers.photos.alignment import SIDE, TEMPLATE, fitted
from engine.readers.photos.detector import detector_kind
from engine.readers.photos.model_file import ModelFile, declared_shape, replace_prelu
from resources.default_models import SFACE

_NUMBER_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_MAX_BATCH = 256
_MIN_SIDE, _MAX_SIDE = 32, 1024
_MIN_FEATURES = 8  # fewer outputs are an age, a gender or the like
_LANDMARK_LENGTHS = (136, 204, 212, 3309)  # 68 or 106 points, and InsightFace's mesh
_REMEDY = f"Choose a face recogniser, such as {SFACE.page}."
_ZOOM = 2  # drawn large and reduced, for soft edges
_DRAWN_FACES = 6


def declares_embedding(file: ModelFile) -> bool:
    """Whether a model takes one picture and may give an embedding, by its declared shapes."""
    lengths = [max(declared_shape(value), default=0) for value in file.model.graph.output]
    return len(file.model.graph.input) == 1 and any(
        length <= 0 or (length >= _MIN_FEATURES and length not in _LANDMARK_LENGTHS)
        for length in lengths
    )


class Recogniser:
    """Turns aligned face crops into embeddings with an ONNX model. Threads may share one.

    Args:
        path: An ONNX file that takes colour pictures. Any other is an `InputError`.
    """

    def __init__(self, path: Path) -> None:
        file = ModelFile(path, "recognizer")
        if detector_kind(file):
            raise file.problem(f"is a face detector, not a recogniser. {_REMEDY}")
        replace_prelu(file.model)
        self.name, self.digest = path.name, file.digest
        self.files = (path, *in_order(file.weight_files))
        self._spreads: dict[Convention, float] = {}
        self._session = file.open()
        self._read_input(file)
        self._read_outputs(file)

    def embed(self, crops: Sequence[Bytes], convention: Convention) -> Floats:
        """Embeddings of shape (crops, dimension), from RGB crops of this model's `size`."""
        channels = (3,) if self._channels_last else (3, 1, 1)
        offset, scale = (np.resize(one, channels) for one in (convention.offset, convention.scale))
        embeddings = np.empty((len(crops), self.dimension), np.float32)
        for rows in blocks(len(crops), self.batch):
            batch = self._blank_batch()
            for place, crop in enumerate(crops[rows]):
                pixels = crop if convention.channels == "RGB" else crop[..., ::-1]
                batch[place] = pixels if self._channels_last else pixels.transpose(2, 0, 1)
            batch -= offset
            batch /= scale
            output = self._session.run([self._output], {self._input: batch})[0]
            embeddings[rows] = output.reshape(self.batch, -1)[: rows.stop - rows.start]
        return embeddings

    def likeness(self, crops: Sequence[Bytes], convention: Convention) -> Floats:
        """The cosine of the first crop with each of the others; 1 where there is none."""
        embeddings = self.embed(crops, convention)
        with np.errstate(all="ignore"):
            embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
            return np.asarray(np.nan_to_num(embeddings[1:] @ embeddings[0], nan=1))

    def spread(self, convention: Convention) -> float:
        """1 − the mean cosine of some drawn faces, which is about 0 under a very wrong scaling."""
        scaling = Convention("RGB", convention.offset, convention.scale)
        if scaling not in self._spreads:
            self._spreads[scaling] = 1 - mean_cosine(self.embed(self.drawn_faces(), scaling))
        return self._spreads[scaling]

    def drawn_faces(self) -> list[Bytes]:
        """Some faces of nobody, at this model's size."""
        return [fitted(Image.fromarray(drawn_face(one)), self.size) for one in range(_DRAWN_FACES)]

    def _blank_batch(self) -> Array:
        return np.zeros((self.batch, *self._picture_shape), self._number_type)

    def _read_input(self, file: ModelFile) -> None:
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _NUMBER_TYPES:
            raise file.problem(f"does not take one picture of floating-point numbers. {_REMEDY}")
        batch, *shape = (size if isinstance(size, int) else None for size in inputs[0].shape)
        self._input, self._number_type = inputs[0].name, _NUMBER_TYPES[inputs[0].type]
        self._channels_last = shape[-1] == 3
        channels, height, width = (shape[-1], *shape[:-1]) if self._channels_last else shape
        height, width = height or width or SIDE, width or height or SIDE
        self.size = (width, height)
        self._picture_shape = (height, width, 3) if self._channels_last else (3, height, width)
        if channels not in (None, 3) or not _MIN_SIDE <= width <= height <= _MAX_SIDE:
            sizes = "×".join(str(size or "any") for size in shape)
            raise file.problem(f"takes pictures of {sizes} numbers. {_REMEDY}")
        # Given the choice, one at a time: it fits the processor's cache, and is no slower.
        self.batch = batch or 1
        if self.batch > _MAX_BATCH:
            raise file.problem(
                f"takes {self.batch:,} pictures at once, and the limit is {_MAX_BATCH}. "
                "Export it with a free batch size."
            )

    def _read_outputs(self, file: ModelFile) -> None:
        with file.blamed():
            outputs = self._session.run(None, {self._input: self._blank_batch()})
        lengths = [self._row_length(output) for output in outputs]
        chosen = next((place for place, one in enumerate(lengths) if one >= _MIN_FEATURES), None)
        if chosen is None:
            raise file.problem(f"does not give one embedding for each picture. {_REMEDY}")
        self._output, self.dimension = self._session.get_outputs()[chosen].name, lengths[chosen]
        if self.dimension in _LANDMARK_LENGTHS and self.size[1] != SIDE:
            raise file.problem(f"gives a face's landmarks, not its embedding. {_REMEDY}")
        self.gives_norm = lengths == [self.dimension, 1]

    def _row_length(self, output: object) -> int:
        """How many numbers an output holds for each picture, or 0 if they are not one row."""
        if not isinstance(output, np.ndarray) or output.dtype.kind != "f":
            return 0
        length = output.size // self.batch
        rows = [size for size in (self.batch, length) if size != 1]
        return length if list(output.squeeze().shape) == rows else 0


def drawn_face(number: int) -> Bytes:
    """An aligned crop. Each number gives other colours and proportions, the same every time."""
    vary = np.random.default_rng(number).uniform
    skin = np.array([235, 180, 150]) * vary(0.5, 1.05)
    hair = np.array([120, 90, 60]) * vary(0.1, 1.5)
    picture = Image.new("RGB", (_ZOOM * SIDE,) * 2, tuple(int(one) for one in vary(40, 220, 3)))
    pen = ImageDraw.Draw(picture)

    def oval(x: float, y: float, across: float, down: float, colour: np.ndarray) -> None:
        corners = [_ZOOM * edge for edge in (x - across, y - down, x + across, y + down)]
        pen.ellipse(corners, tuple(int(one) for one in colour))

    width, eye, lid, brow = vary(34, 46), vary(6, 10), vary(2, 4.5), vary(6, 13)
    brow_size, nostril = (vary(7, 13), vary(1, 3.5)), vary(3.5, 7)
    oval(56, 45, width + 7, 58, hair)
    oval(56, vary(58, 66), width, vary(46, 56), skin)
    for x, y in TEMPLATE[:2]:
        oval(x, y - 1, eye + 3, lid + 4, 0.8 * skin)
        oval(x, y, eye, lid, np.full(3, 215))
        oval(x, y, 3.2, lid, 0.4 * hair)
        oval(x, y - brow, *brow_size, 0.6 * hair)
    x, y = TEMPLATE[2]
    oval(x, y + 1, nostril + 4, 5, 0.8 * skin)
    oval(x, y - 9, nostril - 1, 13, np.minimum(1.08 * skin, 255))
    for side in (-1, 1):
        oval(x + side * nostril, y + 3, 2.5, 1.5, 0.35 * skin)
    x, y = TEMPLATE[3:].mean(axis=0)
    lips = vary(11, 19)
    oval(x, y, lips, vary(2.5, 7), skin * (0.8, 0.55, 0.6))
    oval(x, y, lips, vary(0.5, 2), 0.25 * skin)
    return np.asarray(picture.filter(ImageFilter.BoxBlur(_ZOOM)).reduce(_ZOOM))


def mean_cosine(embeddings: Floats) -> float:
    """The mean cosine over all pairs of two or more rows; 1 if a row is zero or not finite."""
    count = len(embeddings)
    with np.errstate(all="ignore"):
        total = (embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)).sum(axis=0)
    return float(np.nan_to_num((total @ total - count) / (count * (count - 1)), nan=1))
