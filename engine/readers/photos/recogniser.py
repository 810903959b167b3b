"""Any ONNX model that turns a 112×112 crop into an embedding."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from engine.core.arrays import Array, Bytes, Floats
from engine.core.workers import blocks
from engine.data.photo_settings import MODEL_SOURCES, Convention
from engine.readers.photos import detector
from engine.readers.photos.alignment import SIDE
from engine.readers.photos.model_file import ModelFile, replace_prelu

_NUMBER_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_MAX_BATCH = 256
_MIN_FEATURES = 8  # fewer outputs are an age, a gender or the like
_REMEDY = f"Choose a {SIDE}×{SIDE} face recogniser, such as {MODEL_SOURCES['recognizer']}."


class Recogniser:
    """Safe on any thread."""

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
        """One row for each RGB crop."""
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
