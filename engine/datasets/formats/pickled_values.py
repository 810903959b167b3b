"""Building the values that a pickle describes, from parts that have been checked.

Not even NumPy's own unpickling functions are called, because a forged state can make them take
bytes for pointers.
"""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from engine.arrays import Array

_TYPE_CODE = re.compile(r"[biufSUOVM]\d+")
_MOST_BYTES_PER_OBJECT = 1 << 16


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
    if dtype.itemsize > _MOST_BYTES_PER_OBJECT:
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
