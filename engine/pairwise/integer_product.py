"""Exact products of 8-bit matrices, through onnxruntime's MatMulInteger."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes
from engine.onnx_runtime import Session, open_session

_UINT8, _INT8, _INT32 = 2, 3, 6


def integer_product(left: Bytes, right: NDArray[np.int8], zero: int) -> NDArray[np.int32]:
    """(left − zero) @ right. Some CPUs need every left × right product to stay below 2¹⁴."""
    inputs = {"left": left, "right": right, "zero": np.array(zero, np.uint8)}
    product: NDArray[np.int32] = _session().run(None, inputs)[0]
    return product


@cache
def _session() -> Session:
    """A model of one node, written as protocol buffers with the field numbers of onnx.proto."""
    node = _field(1, b"left") + _field(1, b"right") + _field(1, b"zero") + _field(2, b"product")
    graph = (
        _field(1, node + _field(4, b"MatMulInteger"))
        + _field(11, _tensor(b"left", _UINT8))
        + _field(11, _tensor(b"right", _INT8))
        + _field(11, _tensor(b"zero", _UINT8))
        + _field(12, _tensor(b"product", _INT32))
    )
    file_version, operator_set = _field(1, 7), _field(8, _field(2, 13))
    return open_session(file_version + operator_set + _field(7, graph))


def _tensor(name: bytes, element_type: int) -> bytes:
    return _field(1, name) + _field(2, _field(1, _field(1, element_type)))


def _field(number: int, value: int | bytes) -> bytes:
    """Every value and length here is below 128, and so takes one byte."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + value
