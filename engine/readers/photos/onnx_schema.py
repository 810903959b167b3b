"""The parts of the ONNX format that are inspected or rewritten. All others pass through as read.

The `onnx` package has the whole schema, but importing it holds the interpreter for 0.6 s.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, Message

Proto: TypeAlias = Any
"""A message of one of the types below."""
FLOAT32 = 1  # a `data_type`
LARGE = 1 << 18  # bytes of a tensor that holds weights, and so no shape and no PReLU's slopes
_GRAPH, _INITIALIZER, _VALUES = (7,), (5,), (4, 9)  # the fields that lead to weights
_VARIABLE, _DELIMITED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}  # by wire type

# Field numbers are those of onnx.proto; a type in a list is repeated. Every way in which a model
# can hold a tensor is here, so that `tensors` misses none.
_MESSAGES: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Model": {"ir_version": (1, "int64"), "graph": (7, "Graph"), "functions": (25, ["Function"])},
    "Function": {"node": (7, ["Node"]), "attribute_proto": (11, ["Attribute"])},
    "Graph": {
        "node": (1, ["Node"]),
        "initializer": (5, ["Tensor"]),
        "input": (11, ["Value"]),
        "output": (12, ["Value"]),
        "value_info": (13, ["Value"]),
        "sparse_initializer": (15, ["SparseTensor"]),
    },
    "Node": {
        "input": (1, ["string"]),
        "output": (2, ["string"]),
        "op_type": (4, "string"),
        "attribute": (5, ["Attribute"]),
    },
    "Attribute": {
        "name": (1, "string"),
        "i": (3, "int64"),
        "t": (5, "Tensor"),
        "g": (6, "Graph"),
        "tensors": (10, ["Tensor"]),
        "graphs": (11, ["Graph"]),
        "type": (20, "int32"),
        "sparse_tensor": (22, "SparseTensor"),
        "sparse_tensors": (23, ["SparseTensor"]),
    },
    "Tensor": {
        "dims": (1, ["int64"]),
        "data_type": (2, "int32"),
        "float_data": (4, ["float"]),
        "name": (8, "string"),
        "raw_data": (9, "bytes"),
        "external_data": (13, ["Entry"]),
        "data_location": (14, "int32"),
    },
    "Entry": {"key": (1, "string"), "value": (2, "string")},
    "SparseTensor": {"values": (1, "Tensor"), "indices": (2, "Tensor")},
    "Value": {"name": (1, "string"), "type": (2, "Type")},
    "Type": {"tensor_type": (1, "TensorType")},
    "TensorType": {"elem_type": (1, "int32"), "shape": (2, "Shape")},
    "Shape": {"dim": (1, ["Dimension"])},
    "Dimension": {"dim_value": (1, "int64")},
}


def _model_class() -> type[Message]:
    kinds = descriptor_pb2.FieldDescriptorProto
    schema = descriptor_pb2.FileDescriptorProto(name="onnx_parts.proto")
    for title, members in _MESSAGES.items():
        message = schema.message_type.add(name=title)
        for name, (number, declared) in members.items():
            field = message.field.add(name=name, number=number)
            field.label = (
                kinds.LABEL_OPTIONAL if isinstance(declared, str) else kinds.LABEL_REPEATED
            )
            kind = declared if isinstance(declared, str) else declared[0]
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


Model: Proto = _model_class()


def tensors(message: Proto) -> Iterator[Proto]:
    """Every tensor in a message, however deep."""
    if message.DESCRIPTOR.name == "Tensor":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from tensors(part)


def parse_model(content: bytes) -> tuple[Proto, dict[int, memoryview]]:
    """A model without its `LARGE` weights, and those, by their places among its initializers.

    They stay where they are in `content`: protobuf holds the interpreter while it copies.
    Raises DecodeError.
    """
    model, weights = Model(), {}
    for graph in _large_fields(memoryview(content), model, _GRAPH):
        for tensor in _large_fields(graph, model.graph, _INITIALIZER):
            for values in _large_fields(tensor, model.graph.initializer.add(), _VALUES):
                weights[len(model.graph.initializer) - 1] = values
    return model, weights


def _large_fields(
    content: memoryview, message: Proto, numbers: tuple[int, ...]
) -> Iterator[memoryview]:
    """Read `content` into `message`, but yield its `LARGE` fields that have these numbers."""
    unread = at = 0
    while len(content) - at > LARGE:
        start, (key, at) = at, _varint(content, at)
        number, kind = divmod(key, 8)
        if kind == _VARIABLE:
            at = _varint(content, at)[1]
        elif kind in _FIXED_SIZES:
            at += _FIXED_SIZES[kind]
        elif kind == _DELIMITED:
            size, at = _varint(content, at)
            at += size
            if number in numbers and size >= LARGE and at <= len(content):
                message.MergeFromString(content[unread:start])
                yield content[at - size : at]
                unread = at
        else:
            break
    message.MergeFromString(content[unread:])


def _varint(content: memoryview, start: int) -> tuple[int, int]:
    """A number of seven bits to the byte, and where it ends."""
    value = 0
    for place, byte in enumerate(content[start : start + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, start + place + 1
    raise DecodeError("a number has no end")
