"""Reading an ONNX file that the user chose, without letting it name other files."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from google.protobuf.message import DecodeError

from engine.errors import InputError
from engine.onnx_runtime import Session, open_session
from engine.photos.graph_rewrites import fix_weights
from engine.photos.onnx_schema import Model, tensors

MAX_BYTES = 2**31 - 1  # the format's own limit
_GIT_POINTER = b"version https://git-lfs"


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
            self.model = Model.FromString(content)
        except DecodeError:
            self.model = Model()
        if not self.model.graph.node:
            raise self.problem(
                "is not an ONNX model, or its download broke off. Choose a whole .onnx file."
            )
        if any(tensor.data_location or tensor.external_data for tensor in tensors(self.model)):
            raise self.problem(
                "keeps its weights in other files, and a model may not read files. Export it as "
                "a single file, without external data."
            )
        self.digest = hashlib.sha256(content).hexdigest()
        fix_weights(self.model)

    @property
    def output_names(self) -> set[str]:
        return {value.name for value in self.model.graph.output}

    def open(self) -> Session:
        with self.blamed():
            return open_session(self.model.SerializeToString())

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
