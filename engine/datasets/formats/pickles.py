"""Reading pickles without running them.

A pickle calls whatever it names. Here each allowed name leads to a stand-in that only records its
arguments. Not even NumPy's own constructors are called, because a forged state can make them take
bytes for pointers. Arrays are built afterwards, from checked parts.
"""

import math
import pickle
import re
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from engine.arrays import Array
from engine.datasets.formats.damage import reading
from engine.errors import InputError
from engine.progress import Progress

SAVE_AS_NPZ = (
    "Where it was made, save it with numpy.savez('faces.npz', embeddings=…, identity=…), "
    "giving NumPy arrays."
)
_BLOCK_BYTES = 1 << 22
_TYPE_CODE = re.compile(r"[biufSUOVM]\d+")


def load_pickle(stream: IO[bytes], name: str, progress: Progress) -> object:
    """Arrays, numbers, text, and lists and dicts of them. Tuples and sets become lists."""
    with reading(name, "a pickle"):
        return _build(_Unpickler(_Watched(stream, progress), name).load(), {})


class _Watched:
    """Python code between reads lets Cancel act and other threads run."""

    def __init__(self, stream: IO[bytes], progress: Progress) -> None:
        self._stream, self._progress = stream, progress
        self.readline = stream.readline

    def read(self, size: int) -> bytes:
        self._progress.check()
        return self._stream.read(size)

    def readinto(self, target: memoryview) -> int:
        """Spares a second copy of an array's bytes."""
        done = 0
        while data := self.read(min(_BLOCK_BYTES, len(target) - done)):
            target[done : done + len(data)] = data
            done += len(data)
        return done


class _Call:
    """A call that the pickle asked for, and the state that it then gave the result."""

    __slots__ = ("arguments", "builder", "state")

    def __init__(self, builder: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.builder, self.arguments, self.state = builder, arguments, ()

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: _Watched, name: str) -> None:
        super().__init__(stream, encoding="latin1")  # how Python 2 stored an array's bytes
        self._name = name

    def find_class(self, module: str, name: str) -> Any:
        # Each is a new function, so that a pickle that sets attributes on it changes nothing.
        if module == "collections" and name in ("OrderedDict", "defaultdict"):
            return lambda *given: dict(*given) if name == "OrderedDict" else {}
        spelling = module.replace("numpy.core", "numpy._core").replace("__builtin__", "builtins")
        builder = _BUILDERS.get(f"{spelling}.{name}")
        if builder is None:
            raise self._refusal(f"{module}.{name}"[:80])
        return lambda *arguments: _Call(builder, arguments)

    def persistent_load(self, pid: Any) -> Any:
        raise self._refusal("PyTorch tensors")

    def _refusal(self, what: str) -> InputError:
        return InputError(
            f"{self._name} holds {what}, and loading that could run code. Only NumPy arrays, "
            f"lists and dicts are read from pickles. {SAVE_AS_NPZ}"
        )


def _build(value: Any, built: dict[int, Any]) -> Any:
    """Replace the stand-ins. What the pickle shares is built once."""
    if not isinstance(value, _Call | dict | list | tuple | set | frozenset):
        return None if callable(value) else value
    if id(value) not in built:
        if isinstance(value, _Call):
            result = value.builder(*_build(value.arguments, built), *_build(value.state, built))
        elif isinstance(value, dict):
            result = {_key(_build(key, built)): _build(one, built) for key, one in value.items()}
        elif set(map(type, value)) <= {float, int, str}:
            result = value if isinstance(value, list) else list(value)
        else:
            result = [_build(one, built) for one in value]
        built[id(value)] = result
    return built[id(value)]


def _key(key: Any) -> Any:
    """A key such as ("alice", 2) becomes the path "alice/2"."""
    if not isinstance(key, list):
        return key
    if not all(isinstance(part, str | int | float) for part in key):
        raise ValueError("a key is neither text nor a number")
    return "/".join(map(str, key))


def _dtype(code: str, _align: Any, _copy: Any, _version: int, order: str, *state: Any) -> Any:
    if not _TYPE_CODE.fullmatch(code) or order not in ("<", ">", "|", "="):
        raise ValueError("an array has an unknown type")
    repeated, names, members = state[:3]
    if repeated:
        return np.dtype((repeated[0], tuple(repeated[1])))
    if names:
        formats, offsets = zip(*(members[name][:2] for name in names), strict=True)
        layout = {"names": names, "formats": formats, "offsets": offsets, "itemsize": state[3]}
        return np.dtype(layout)  # type: ignore[call-overload]
    if code[0] == "M":
        code += f"[{_bytes(state[-1][1][0]).decode()}]"
    return np.dtype("O" if code[0] == "O" else order + code)


def _array(*parts: Any) -> Array:
    shape, dtype, fortran, data = parts[-4:]
    if not dtype.hasobject:
        return _from_buffer(data, dtype, shape, "F" if fortran else "C")
    if not isinstance(data, list) or len(data) != math.prod(shape):
        raise ValueError("an array's shape does not fit its content")
    items = map(tuple, data) if dtype.names else data
    values: Array = np.fromiter(items, dtype, len(data))
    return values.reshape(shape)


def _from_buffer(data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Array:
    # frombuffer refuses every type that holds objects.
    values: Array = np.frombuffer(_bytes(data), dtype)
    return values.reshape(shape).transpose(axes) if axes else values.reshape(shape, order=order)


def _scalar(dtype: Any, data: Any) -> Any:
    return np.frombuffer(_bytes(data), dtype).item() if dtype.itemsize else ""


def _bytes(data: Any = b"", _encoding: Any = None) -> Any:
    if not isinstance(data, str | bytes | bytearray | memoryview):
        raise ValueError("bytes were expected")
    return data.encode("latin1") if isinstance(data, str) else data


def _items(items: Any = ()) -> list[Any]:
    return list(items)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": _dtype,
    "numpy.ndarray": _items,  # named as an argument only
    "numpy._core.multiarray._reconstruct": _array,
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": _bytes,
    "builtins.bytes": _bytes,
    "builtins.bytearray": _bytes,
    **{f"builtins.{name}": _items for name in ("list", "dict", "set", "frozenset")},
}
