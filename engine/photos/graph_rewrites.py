"""Changes to a model in memory that keep its results and make onnxruntime quicker at it."""

import numpy as np

from engine.arrays import Floats
from engine.photos.onnx_schema import FLOAT32, Proto

_INTEGER_ATTRIBUTE = 2
_FIRST_VERSION_WITH_CONSTANTS = 4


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
