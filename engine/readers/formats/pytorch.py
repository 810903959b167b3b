"""PyTorch's tensors as NumPy arrays, read without PyTorch.

A tensor is pickled as a view of a storage. The storage's bytes lie in a member of a zip archive,
after the pickle (before PyTorch 1.6), or inside it (`pickle.dump`).
"""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.readers.formats.fields import from_bfloat16
from engine.readers.formats.pickles import PickleReader

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_BFLOAT16 = "torch.BFloat16Storage"
_STORAGE_TYPES = {
    "torch.DoubleStorage": "f8",
    "torch.FloatStorage": "f4",
    "torch.HalfStorage": "f2",
    _BFLOAT16: "u2",
    "torch.LongStorage": "i8",
    "torch.IntStorage": "i4",
    "torch.ShortStorage": "i2",
    "torch.CharStorage": "i1",
    "torch.ByteStorage": "u1",
    "torch.BoolStorage": "b1",
}


@dataclass(frozen=True)
class _Storage:
    """No array itself, so that only the part that a tensor views counts as content."""

    values: Array


def _tensor(storage: _Storage, offset: int, shape: list[int], steps: list[int], *more: Any) -> Any:
    values = storage.values
    if not all(type(number) is int and number >= 0 for number in (offset, *shape, *steps)):
        raise ValueError("a tensor's shape is impossible")
    if 0 in shape:
        return values[:0].reshape(shape)
    last = offset + sum((size - 1) * step for size, step in zip(shape, steps, strict=True))
    if last >= len(values):
        raise ValueError("a tensor reaches beyond its data")
    if more[2:] and more[2]:
        raise ValueError("a tensor's sign is stored apart from its values")
    strides = [step * values.itemsize for step in steps]
    tensor: Array = np.ndarray(shape, values.dtype, values, offset * values.itemsize, strides)
    return tensor if shape else tensor.item()


def _first(value: Any = None, *_: Any) -> Any:
    return value


def _tensor_with_attributes(rebuild: str, _type: Any, arguments: list[Any], _state: Any) -> Any:
    return _BUILDERS[rebuild](*arguments)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._tensor._rebuild_from_type_v2": _tensor_with_attributes,
    "torch._utils._rebuild_parameter": _first,
    "torch._utils._rebuild_parameter_with_state": _first,
    "torch.Size": _first,
    "torch.device": _first,
    "torch.torch_version.TorchVersion": _first,
    # These are only named, never called.
    **dict.fromkeys(("torch.Tensor", *_STORAGE_TYPES), _first),
    **{f"torch.{name}": _first for name in ("float16", "bfloat16", "float32", "float64")},
}


class TensorReader(PickleReader):
    """Reads pickles that may hold tensors, also in the first format of `torch.save`."""

    def __init__(self, stream: "io.BufferedReader[Any]", name: str, progress: Progress) -> None:
        super().__init__(stream, name, progress)
        self._storages: dict[str, _Storage] = {}
        self._types: dict[str, str] = {}

    def load(self) -> Any:
        value = super().load()
        return self._load_legacy() if type(value) is int and value == _LEGACY_MAGIC else value

    def builder(self, name: str) -> Callable[..., Any]:
        if name == "torch.storage._load_from_bytes":
            return self._load_inner
        if (known := _BUILDERS.get(_on_cpu(name))) is not None:
            return known
        if name.startswith("torch.nn."):
            raise model_refusal(self.name)
        if name.startswith("torch._utils._rebuild") or name.endswith("Storage"):
            raise InputError(
                f"{self.name} holds tensors of a kind that is not read, such as sparse, quantised "
                "or complex ones. Save them as dense float32 tensors."
            )
        return super().builder(name)

    def refer(self, reference: Any) -> None:
        """Note a storage's type, since its bytes come without it."""
        if reference[0] == "module":
            raise model_refusal(self.name)
        kind, key, *_ = self.build(reference)[1:]
        self._types[key] = _on_cpu(kind)

    def stored_apart(self, reference: Any) -> _Storage:
        _, _, key, _device, _, *view = reference
        if key not in self._storages:
            raise ValueError("a tensor's data is missing")
        if view and view[0]:  # before PyTorch 0.4, a storage could be a part of another
            _, start, length = view[0]
            return _Storage(self._storages[key].values[start : start + length])
        return self._storages[key]

    def load_archive(self, archive: zipfile.ZipFile, folder: str) -> Any:
        """The pickle, whose storages are members of `archive`."""
        recorded, order = self.record(), "<"
        if f"{folder}byteorder" in archive.namelist():
            with archive.open(f"{folder}byteorder") as stream:
                order = ">" if stream.read(3) == b"big" else "<"
        members = {key: archive.getinfo(f"{folder}data/{key}") for key in self._types}
        require_memory(self.name, sum(member.file_size for member in members.values()))
        for done, (key, member) in enumerate(members.items()):
            self.progress.report(done / len(members))
            with io.BufferedReader(archive.open(member)) as stream:  # type: ignore[type-var]
                source = PickleReader(stream, self.name, self.progress).source
                self._store(key, source.read(member.file_size), order)
            self.source.bytes_apart += member.compress_size
        return self.build(recorded)

    def _load_legacy(self) -> Any:
        _version, _system, recorded = self.record(), self.record(), self.record()
        for key in super().load():
            length = int.from_bytes(self.source.read(8), "little")
            size = length * np.dtype(_STORAGE_TYPES[self._types[key]]).itemsize
            data = self.source.read(size)
            if len(data) < size:
                raise ValueError("a tensor's data is incomplete")
            self._store(key, data, "<")
        return self.build(recorded)

    def _load_inner(self, data: bytes) -> _Storage:
        inner = TensorReader(io.BufferedReader(io.BytesIO(data)), self.name, self.progress)
        storage = inner.load()
        self.source.count(inner.source.values)
        if not isinstance(storage, _Storage):
            raise ValueError("a tensor has no data")
        return storage

    def _store(self, key: str, data: bytes | bytearray, order: str) -> None:
        kind = self._types[key]
        values = np.frombuffer(data, order + _STORAGE_TYPES[kind])
        if kind == _BFLOAT16:
            require_memory(self.name, 2 * len(data))
            values = from_bfloat16(values)
        self._storages[key] = _Storage(values)


def _on_cpu(name: str) -> str:
    """Where a tensor was makes no difference to its bytes."""
    return name.replace("torch.cuda.", "torch.")


def model_refusal(name: str, kind: str = "a PyTorch model or checkpoint") -> InputError:
    return InputError(
        f"{name} is {kind}: it holds a network's weights, not embeddings. "
        "Run the model on your photos and save its outputs with torch.save, or export it as ONNX "
        "and open the photos with it."
    )
