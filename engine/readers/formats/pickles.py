"""Reading pickles without running them, and without letting them claim more memory than they fill.

Not even NumPy's own unpickling functions are called, because a forged state can make them take
bytes for pointers.

A pickle calls whatever it names. Here each allowed name only records its arguments, and the values
are built afterwards. The standard library's Python unpickler is used because the compiled one
sizes its memo by any index that the file gives: five bytes can make it clear 64 GB.
"""

import io
import math
import pickle
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress

_TYPE_CODE = re.compile(r"[biufSUOVM]\d+")
_MAX_BYTES_PER_OBJECT = 1 << 16
SAVE_AS_NPZ = (
    "Where it was made, save it with numpy.savez('faces.npz', embeddings=…, identity=…), "
    "giving NumPy arrays."
)
_BLOCK_BYTES = 1 << 22
# A pickle can refer to one value many times. Written out, it may hold this many values.
_VALUES_PER_BYTE = 16
_SPARE_VALUES = 1 << 24
_MORE_FLOATS = re.compile(rb"(?s)(?:G.{8})*")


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
    if dtype.itemsize > _MAX_BYTES_PER_OBJECT:
        raise ValueError("an array's items are impossibly large")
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


BUILDERS: dict[str, Callable[..., Any]] = {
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
"""The allow-list: what stands in for each name that a pickle may call."""


class UnknownName(InputError):
    """A pickle names something that is not on the allow-list."""


class PickleReader:
    """Reads the pickles of a stream one after another. Subclasses may allow further names."""

    def __init__(self, stream: "io.BufferedReader[Any]", name: str, progress: Progress) -> None:
        self.stream, self.name, self.progress = stream, name, progress
        self.source = _Source(stream, progress)

    def load(self) -> Any:
        """Arrays, numbers, text, and lists and dicts of them. Tuples and sets become lists."""
        return self.build(self.record())

    def record(self) -> Any:
        """The next pickle, with its calls not yet made."""
        return _Unpickler(self).load()

    def build(self, recorded: Any) -> Any:
        return _Builder(self.source).build(recorded)

    def at_end(self) -> bool:
        while self.stream.peek(1)[:1].isspace():
            self.stream.read(1)
        return not self.stream.peek(1)

    def builder(self, name: str) -> Callable[..., Any]:
        """What stands in for a name that the pickle calls."""
        if name not in BUILDERS:
            raise UnknownName(
                f"{self.name} holds {name[:80]}, and loading that could run code. Only NumPy "
                f"arrays, tensors, lists and dicts are read from pickles. {SAVE_AS_NPZ}"
            )
        return BUILDERS[name]

    def refer(self, reference: Any) -> None:
        """Called for each persistent id while the pickle is recorded."""

    def stored_apart(self, reference: Any) -> Any:
        """What a pickle's persistent id stands for."""
        raise ValueError("it refers to data that it does not hold")


class _Source:
    """The pickle's bytes, and the number of values that those read so far can account for."""

    def __init__(self, stream: "io.BufferedReader[Any]", progress: Progress) -> None:
        self._stream = stream
        self.readline, self.peek = stream.readline, stream.peek
        self.progress = progress
        self.values = 0
        self.bytes_apart = 0  # of the same file, but not in this stream

    def read(self, size: int) -> bytes | bytearray:
        """A long run grows as its bytes arrive, so a false length costs nothing.

        It is writable, so that an array can use it without a copy.
        """
        self.progress.check()
        if size <= _BLOCK_BYTES:
            return self._stream.read(size)
        data = bytearray()
        while block := self.read(min(_BLOCK_BYTES, size - len(data))):
            data += block
        return data

    def count(self, values: int) -> None:
        self.progress.check()
        self.values += values
        if self.values > _SPARE_VALUES and (
            self.values
            > _SPARE_VALUES + _VALUES_PER_BYTE * (self._stream.tell() + self.bytes_apart)
        ):
            raise ValueError("it repeats its own content without end")


class _Call:
    """A call that the pickle asked for, and the state that it then gave the result."""

    __slots__ = ("arguments", "builder", "state")

    def __init__(self, builder: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.builder, self.arguments, self.state = builder, arguments, ()

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Name:
    """An allowed name. Where it is passed and not called, as a type is, it stands for its text."""

    __slots__ = ("_record", "name")

    def __init__(self, name: str, record: Callable[[tuple[Any, ...]], _Call]) -> None:
        self.name, self._record = name, record

    def __call__(self, *arguments: Any) -> _Call:
        return self._record(arguments)

    def __setstate__(self, state: Any) -> None:
        raise ValueError("it alters a function")


class _Tuple(list[Any]):
    """Hashing a real tuple follows its nesting, which can overflow the stack or take for ever."""

    __slots__ = ()
    __hash__ = object.__hash__  # type: ignore[assignment]


class _Mapping(dict[Any, Any]):
    """An OrderedDict, without the attributes that PyTorch sets on it."""

    def __setstate__(self, state: Any) -> None:
        pass


class _Unpickler(pickle._Unpickler):
    """Records the allowed calls instead of making them, and refuses all others."""

    stack: list[Any]

    def __init__(self, reader: PickleReader) -> None:
        # Python 2 stored an array's bytes as latin1 text.
        super().__init__(reader.source, encoding="latin1")  # type: ignore[arg-type]
        self._source, self._reader = reader.source, reader

    def find_class(self, module: str, name: str) -> Any:
        # Each is a new object, so that a pickle that sets attributes on it changes nothing.
        if module == "collections" and name in ("OrderedDict", "defaultdict"):
            return lambda given=(): self._mapping(given if name == "OrderedDict" else ())
        spelling = module.replace("numpy.core", "numpy._core").replace("__builtin__", "builtins")
        builder = self._reader.builder(f"{spelling}.{name}")
        return _Name(f"{spelling}.{name}", partial(self._call, builder))

    def persistent_load(self, pid: Any) -> Any:
        self._reader.refer(pid)
        return self._call(self._reader.stored_apart, (pid,))

    def _call(self, builder: Callable[..., Any], arguments: tuple[Any, ...]) -> _Call:
        self._source.count(len(arguments))
        return _Call(builder, arguments)

    def _mapping(self, pairs: Any) -> dict[Any, Any]:
        self._source.count(len(pairs))
        return _Mapping(pairs)

    def _skip_frame(self) -> None:
        """Frames only advise a reader on how much to buffer."""
        self._source.read(8)

    def _load_bytearray(self) -> None:
        self.stack.append(self._source.read(int.from_bytes(self._source.read(8), "little")))

    def _load_floats(self) -> None:
        """All that follow one another at once: deepface stores its embeddings as lists."""
        first = pickle.BINFLOAT + self._source.read(8)
        more = _MORE_FLOATS.match(self._source.peek())
        run = first + self._source.read(more.end() if more else 0)
        self.stack.extend(np.frombuffer(run, "u1,>f8")["f1"].tolist())

    def _load_marked_tuple(self) -> None:
        items = self.pop_mark()  # type: ignore[attr-defined]
        self.stack.append(_Tuple(items))

    def _load_short_tuple(self, length: int) -> None:
        self.stack[-length:] = [_Tuple(self.stack[-length:])]

    dispatch = pickle._Unpickler.dispatch | {
        pickle.NEWOBJ[0]: lambda self: self.load_reduce(),  # a call like any other
        pickle.FRAME[0]: _skip_frame,
        pickle.BYTEARRAY8[0]: _load_bytearray,
        pickle.BINFLOAT[0]: _load_floats,
        pickle.TUPLE[0]: _load_marked_tuple,
        pickle.TUPLE1[0]: lambda self: self._load_short_tuple(1),
        pickle.TUPLE2[0]: lambda self: self._load_short_tuple(2),
        pickle.TUPLE3[0]: lambda self: self._load_short_tuple(3),
    }


class _Builder:
    """Replaces the recorded calls. What the pickle shares is built once, but counted each time."""

    def __init__(self, source: _Source) -> None:
        self._source = source
        self._built: dict[int, tuple[Any, int]] = {}

    def build(self, value: Any) -> Any:
        if isinstance(value, _Name):
            return value.name
        if not isinstance(value, _Call | dict | list | tuple | set | frozenset):
            return None if callable(value) else value
        if id(value) in self._built:
            result, size = self._built[id(value)]
            self._source.count(size)
            return result
        before = self._source.values
        result = self._make(value) if isinstance(value, _Call) else self._fill(value)
        self._built[id(value)] = result, self._source.values - before
        return result

    def _make(self, call: _Call) -> Any:
        parts = [*self.build(call.arguments), *self.build(call.state)]
        self._source.count(
            sum(len(one) for one in parts if isinstance(one, str | bytes | bytearray))
        )
        result = call.builder(*parts)
        if isinstance(result, np.ndarray):  # tensors can share their storage, and repeat it
            self._source.count(result.size)
        return result

    def _fill(self, container: Any) -> Any:
        self._source.count(len(container))
        if isinstance(container, dict):
            return {_key(self.build(key)): self.build(one) for key, one in container.items()}
        if set(map(type, container)) <= {float, int, str}:
            return container if type(container) is list else list(container)
        return [self.build(one) for one in container]


def _key(key: Any) -> Any:
    """A key such as ("alice", 2) becomes the path "alice/2"."""
    if not isinstance(key, list):
        return key
    if not all(isinstance(part, str | int | float) for part in key):
        raise ValueError("a key is neither text nor a number")
    return "/".join(map(str, key))
