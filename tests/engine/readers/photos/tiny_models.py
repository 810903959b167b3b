"""Small ONNX recognisers with random weights, in the shapes in which real ones come."""

from itertools import count

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from engine.readers.photos.face_pattern import SURE_MATCH, pattern_match
from engine.readers.photos.recogniser import drawn_face

FEATURES = 16


def recogniser(
    *,
    picky=False,
    batch="n",
    side=112,
    scales_itself=False,
    channels_last=False,
    norm=False,
    seed=0,
):
    """Random weights favour no convention, so unless it is `picky` all are the same to it."""
    random = np.random.default_rng(seed)
    weights = {
        "offset": 127.5 if scales_itself else 0,
        "factor": 1 / 127.5 if scales_itself else 1,
        "kernels": random.normal(size=(FEATURES, 3, side // 4, side // 4)) / side,
        "slopes": random.uniform(-0.5, 2, (FEATURES, 1, 1)),
        "mixing": random.normal(size=(16 * FEATURES, FEATURES)),
    }
    if not picky:
        weights |= {"ones": np.ones(3), "zeros": np.zeros(3)}
        weights["kernels"][:, 2] = weights["kernels"][:, 0]
    order = [0, 3, 1, 2] if channels_last else [0, 1, 2, 3]
    nodes = [
        helper.make_node("Transpose", ["data"], ["planes"], perm=order),
        helper.make_node("Sub", ["planes", "offset"], ["centred"]),
        helper.make_node("Mul", ["centred", "factor"], ["scaled"]),
        # Saturates on pixels that are far too large, which then all look alike.
        helper.make_node("Tanh", ["scaled"], ["bounded"])
        if picky
        else helper.make_node("InstanceNormalization", ["scaled", "ones", "zeros"], ["bounded"]),
        helper.make_node("Conv", ["bounded", "kernels"], ["maps"], strides=[side // 4] * 2),
        helper.make_node("PRelu", ["maps", "slopes"], ["active"]),
        helper.make_node("Flatten", ["active"], ["flat"]),
        helper.make_node("MatMul", ["flat", "mixing"], ["embedding"]),
        helper.make_node("ReduceL2", ["embedding"], ["norm"], axes=[1]),
    ]
    shape = [batch, side, side, 3] if channels_last else [batch, 3, side, side]
    outputs = {"embedding": [batch, FEATURES]} | ({"norm": [batch, 1]} if norm else {})
    return model_of(nodes, shape, outputs, weights)


def model_of(nodes, shape, outputs, weights=()):
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("data", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, outputs[name]) for name in outputs],
        [numpy_helper.from_array(np.array(weights[name], np.float32), name) for name in weights],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])


def saved(model, path):
    path.write_bytes(onnx.ModelProto.SerializeToString(model))
    return str(path)


def write_crops(folder, *names):
    """A different drawn face under each name. None is so doubtful that a recogniser is asked."""
    faces = (face for face in map(drawn_face, count()) if pattern_match(face) >= SURE_MATCH)
    for name, face in zip(names, faces, strict=False):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(face).save(folder / name)
    return folder


def wanting(path, *, bgr=False, low=-1, high=1, side=112):
    """The real recogniser at `path`, made to want another input than RGB from −1 to 1."""
    factor = 2 / (high - low)
    steps = model_of(
        [
            helper.make_node("Constant", [], ["order"], value_ints=[2, 1, 0] if bgr else [0, 1, 2]),
            helper.make_node("Constant", [], ["size"], value_ints=[1, 3, 112, 112]),
            helper.make_node("Gather", ["data", "order"], ["rgb"], axis=1),
            helper.make_node("Resize", ["rgb", "", "", "size"], ["sized"], mode="linear"),
            helper.make_node("Mul", ["sized", "factor"], ["stretched"]),
            helper.make_node("Add", ["stretched", "shift"], ["usual"]),
        ],
        [1, 3, side, side],
        {"usual": [1, 3, 112, 112]},
        {"factor": factor, "shift": -1 - low * factor},
    )
    return onnx.compose.merge_models(steps, onnx.load(path), [("usual", "input")])
