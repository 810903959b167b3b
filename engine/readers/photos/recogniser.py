"""Any ONNX model that turns a 112×112 crop into an embedding, and the input that it expects.

Its input convention is found from the model and from drawn faces of nobody. The photos have no say,
so one probe and a whole folder are always treated alike.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from engine.core.arrays import Array, Bytes, Floats
from engine.core.errors import InputError
from engine.core.workers import blocks
from engine.data.photo_settings import AUTO, CONVENTIONS, MODEL_SOURCES, Convention
from engine.readers.photos import detector
from engine.readers.photos.alignment import SIDE, TEMPLATE
from engine.readers.photos.model_file import ModelFile, replace_prelu

_NUMBER_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_MAX_BATCH = 256
_MIN_FEATURES = 8  # fewer outputs are an age, a gender or the like
_REMEDY = f"Choose a {SIDE}×{SIDE} face recogniser, such as {MODEL_SOURCES['recognizer']}."
_ZOOM = 2  # drawn large and reduced, for soft edges
_DRAWN_FACES = 6
# A spread is 1 − the mean cosine of the drawn faces. For a MobileFaceNet it is about 0.3 with
# its own scaling, and about 0.01 or less with pixels 127 times too large or too small.
_CLEARLY_APART = 0.05
_MUCH_BETTER = 4
_ALL_ALIKE = 0.002


class Recogniser:
    """Turns aligned face crops into embeddings with an ONNX model. Threads may share one.

    Args:
        path: An ONNX file that takes 112×112 pictures. Any other is an `InputError`.
    """

    def __init__(self, path: Path) -> None:
        file = ModelFile(path, "recognizer")
        if file.output_names.issuperset(detector.OUTPUTS):
            raise file.problem(f"is a face detector, not a recogniser. {_REMEDY}")
        replace_prelu(file.model)
        self.name, self.digest = path.name, file.digest
        self._session = file.open()
        self._read_input(file)
        self._read_outputs(file)

    def embed(self, crops: Sequence[Bytes], convention: Convention) -> Floats:
        """Embeddings of shape (crops, dimension), from RGB crops of shape (112, 112, 3)."""
        embeddings = np.empty((len(crops), self.dimension), np.float32)
        for rows in blocks(len(crops), self.batch):
            batch = self._blank_batch()
            for place, crop in enumerate(crops[rows]):
                pixels = crop if convention.channels == "RGB" else crop[..., ::-1]
                batch[place] = pixels if self._channels_last else pixels.transpose(2, 0, 1)
            batch -= convention.offset
            batch /= convention.scale
            output = self._session.run([self._output], {self._input: batch})[0]
            embeddings[rows] = output.reshape(self.batch, -1)[: rows.stop - rows.start]
        return embeddings

    def _blank_batch(self) -> Array:
        return np.zeros((self.batch, *self._picture_shape), self._number_type)

    def _read_input(self, file: ModelFile) -> None:
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _NUMBER_TYPES:
            raise file.problem(f"does not take one picture of floating-point numbers. {_REMEDY}")
        batch, *shape = (size if isinstance(size, int) else None for size in inputs[0].shape)
        self._input, self._number_type = inputs[0].name, _NUMBER_TYPES[inputs[0].type]
        self._channels_last = shape[-1] == 3
        self._picture_shape = (SIDE, SIDE, 3) if self._channels_last else (3, SIDE, SIDE)
        if any(
            size not in (None, ours) for size, ours in zip(shape, self._picture_shape, strict=True)
        ):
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


def settle_convention(recogniser: Recogniser, asked: str) -> str:
    """The key in `CONVENTIONS` to use. Refuses one under which all faces look alike."""
    spread = cache(lambda key: _spread(recogniser, key))
    centred = "adaface" if _looks_like_adaface(recogniser) else "arcface"
    first = centred if asked == AUTO else asked
    if spread(first) >= _CLEARLY_APART:
        return first
    other = centred if first == "sface" else "sface"
    if max(spread(first), spread(other)) < _ALL_ALIKE:
        raise InputError(
            f"{recogniser.name} makes all faces look alike under every input convention. Check "
            "that it is a face recogniser, and that its export works.",
            "recognizer",
        )
    if spread(other) < _MUCH_BETTER * spread(first):
        return first
    if asked == AUTO:
        return other
    raise InputError(
        f"With the {CONVENTIONS[asked].title} input convention, {recogniser.name} makes all faces "
        f"look alike (mean cosine {1 - spread(asked):.3f} between different test faces). "
        f"Choose the convention {other}, or {AUTO}.",
        "convention",
    )


def _looks_like_adaface(recogniser: Recogniser) -> bool:
    """Swapped channels harm too little to be seen in a few faces, so this goes by other signs.

    AdaFace's network returns the norm beside the embedding. Its CVLface editions take RGB.
    """
    name = recogniser.name.lower()
    return "cvlface" not in name and (recogniser.gives_norm or "adaface" in name)


def _spread(recogniser: Recogniser, convention: str) -> float:
    faces = [drawn_face(number) for number in range(_DRAWN_FACES)]
    return 1 - mean_cosine(recogniser.embed(faces, CONVENTIONS[convention]))


def mean_cosine(embeddings: Floats) -> float:
    """The mean cosine over all pairs of two or more rows; 1 if a row is zero or not finite."""
    count = len(embeddings)
    with np.errstate(all="ignore"):
        total = (embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)).sum(axis=0)
    return float(np.nan_to_num((total @ total - count) / (count * (count - 1)), nan=1))
