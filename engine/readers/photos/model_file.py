"""Reading an ONNX file with no weights but those beside it, and rewriting it to run faster."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from engine.core.arrays import Floats
from engine.core.errors import InputError
from engine.readers.photos.onnx_runtime import Session, open_session
from engine.readers.photos.onnx_schema import FLOAT32, LARGE, Model, Proto, parse_model, tensors

_INTEGER_ATTRIBUTE = 2
_EXTERNAL = 1  # a `data_location`
_FIRST_VERSION_WITH_CONSTANTS = 4
MAX_BYTES = 2**31 - 1  # the format's own limit
_GIT_POINTER = b"version https://git-lfs"


def declared_shape(value: Proto) -> list[int]:
    return [size.dim_value for size in value.type.tensor_type.shape.dim]


def free_image_size(model: Proto) -> None:
    """Forget the declared shapes. OpenCV's YuNet declares 640×640 but works at any size."""
    del model.graph.value_info[:]
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.ClearField("shape")


def fix_weights(model: Proto) -> None:
    """Weights that are also listed as inputs count as variable, which prevents most fusions."""
    graph = model.graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    del graph.input[:]
    graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, _FIRST_VERSION_WITH_CONSTANTS)


def replace_prelu(model: Proto) -> None:
    """Write PReLU(x) as x + (1 − slope) · ReLU(−x), with convolutions for the two products.

    onnxruntime has no vectorised PReLU, and leaves its blocked memory layout for each one. That
    is half of a MobileFaceNet's time, whereas these four nodes fuse into two quick ones.
    """
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes = list(graph.node)
    del graph.node[:]
    for node in nodes:
        is_prelu = node.op_type == "PRelu" and len(node.input) == 2 and len(node.output) == 1
        slopes = _channel_slopes(weights.get(node.input[1])) if is_prelu else None
        if slopes is None:
            graph.node.append(node)
            continue
        source, target = node.input[0], node.output[0]
        negated, below, lift = (f"{target}/prelu/{step}" for step in range(3))
        _scale_channels(graph, source, np.full_like(slopes, -1), negated)
        graph.node.add(op_type="Relu", input=[negated], output=[below])
        _scale_channels(graph, below, 1 - slopes, lift)
        graph.node.add(op_type="Add", input=[lift, source], output=[target])


def _channel_slopes(tensor: Proto | None) -> Floats | None:
    """The slopes, if they are constant and one for each channel of an image."""
    if tensor is None or tensor.data_type != FLOAT32:
        return None
    slopes = np.frombuffer(tensor.raw_data or np.array(tensor.float_data, "<f4").tobytes(), "<f4")
    count = len(slopes)
    return slopes if count > 1 and tensor.dims in ([count, 1, 1], [1, count, 1, 1]) else None


def _scale_channels(graph: Proto, source: str, factors: Floats, target: str) -> None:
    name, count = f"{target}/factors", len(factors)
    graph.initializer.add(
        name=name, dims=[count, 1, 1, 1], data_type=FLOAT32, raw_data=factors.tobytes()
    )
    node = graph.node.add(op_type="Conv", input=[source, name], output=[target])
    node.attribute.add(name="group", type=_INTEGER_ATTRIBUTE, i=count)


class ModelFile:
    """A parsed model. `field` is the setting that names it, where its problems are shown."""

    def __init__(self, path: Path, field: str) -> None:
        self.path, self.field = path, field
        if not path.is_file():
            raise InputError(f"There is no model file {path}. Choose an .onnx file.", field)
        if path.stat().st_size > MAX_BYTES:
            raise self.problem("is over 2 GB, more than an ONNX model can be. Choose another file.")
        content = path.read_bytes()
        if content.startswith(_GIT_POINTER):
            raise self.problem("is only Git's pointer to a model. Download the file itself.")
        try:
            self.model, self._large = parse_model(content)
        except DecodeError:
            self.model = Model()
        if not self.model.graph.node:
            raise self.problem(
                "is not an ONNX model, or its download broke off. Choose a whole .onnx file."
            )
        self._hash = hashlib.sha256(content)
        self._take_in_weights(len(content))
        fix_weights(self.model)

    @property
    def digest(self) -> str:
        """The SHA-256 of the file, followed by the weights that it keeps in other files."""
        return self._hash.hexdigest()

    @property
    def output_names(self) -> list[str]:
        return [value.name for value in self.model.graph.output]

    @property
    def input_shape(self) -> list[int]:
        """As declared, with 0 or less for a free size."""
        return next(map(declared_shape, self.model.graph.input), [])

    def _take_in_weights(self, size: int) -> None:
        """Read external weights, so that onnxruntime never opens a file."""
        self.weight_files: set[Path] = set()
        initializers = [*self.model.graph.initializer]
        places = {id(tensor): place for place, tensor in enumerate(initializers)}
        for tensor in tensors(self.model):
            if not (tensor.data_location or tensor.external_data):
                continue
            entries = {entry.key: entry.value for entry in tensor.external_data}
            path = self._beside(entries.get("location", ""))
            start, length = self._extent(path, entries)
            if (size := size + length) > MAX_BYTES:
                raise self.problem("has over 2 GB of weights. Choose a smaller model.")
            with path.open("rb") as stream:
                stream.seek(start)
                weights = stream.read(length)
            if length >= LARGE and id(tensor) in places:
                self._large[places[id(tensor)]] = memoryview(weights)
            else:
                tensor.raw_data = weights
            self._hash.update(weights)
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
            self.weight_files.add(path)

    def _beside(self, location: str | bytes) -> Path:
        name = location.removeprefix("./") if isinstance(location, str) else ""
        path = self.path.parent / name
        # A hub's cache links both files into one other folder, which is then the model's own.
        homes = (self.path.parent.resolve(), self.path.resolve().parent)
        plain = name not in ("", ".", "..") and not set(name) & set("/\\:\0")
        if not plain or Path(os.path.realpath(path)).parent not in homes:
            raise self.problem(
                "keeps weights outside its own folder, and a model may not read files there. "
                "Export it as one file, or with its weights in a file beside it."
            )
        if not path.is_file():
            raise self.problem(f"keeps its weights in {name}. Put that file beside it.")
        return path

    def _extent(self, path: Path, entries: dict[str, str]) -> tuple[int, int]:
        """Where in their file a tensor's weights start, and how many bytes they are."""
        size = path.stat().st_size
        with suppress(ValueError):
            start = int(entries.get("offset", 0))
            length = int(entries.get("length", size - start))
            if 0 <= start <= start + length <= size:
                return start, length
        raise self.problem(f"needs more weights than {path.name} holds. Copy both files again.")

    def open(self) -> Session:
        """Load the model as it is now. Large weights go beside it, as files in memory."""
        files = {}
        for place, weights in self._large.items():
            tensor, name = self.model.graph.initializer[place], f"weights-{place}"
            tensor.data_location, files[name] = _EXTERNAL, weights
            del tensor.external_data[:]
            tensor.external_data.add(key="location", value=name)
        with self.blamed():
            return open_session(self.model.SerializeToString(), files)

    def problem(self, complaint: str) -> InputError:
        return InputError(f"{self.path.name} {complaint}", self.field)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put a failure of onnxruntime, whose errors share no base class, down to this file."""
        try:
            yield
        except Exception as error:
            detail = " ".join(str(error).rpartition(" : ")[2].split())[:200]
            raise self.problem(f"cannot be run. Choose another model. ({detail})") from error
