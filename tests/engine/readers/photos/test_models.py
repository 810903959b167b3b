import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.core.serialisation import from_json, to_json
from engine.data.photo_settings import PhotoSettings
from engine.readers.photos.model_file import ModelFile
from engine.readers.photos.models import load_models
from engine.readers.photos.onnx_runtime import open_session
from engine.readers.photos.recogniser import drawn_face
from tests.engine.readers.photos.tiny_models import model_of, saved
from tests.engine.readers.photos.tiny_models import recogniser as any_recogniser

recogniser = partial(any_recogniser, picky=True)
FACES = np.array([drawn_face(number) for number in range(5)])
PLANES = FACES.transpose(0, 3, 1, 2).astype(np.float32)


@pytest.fixture
def load(tmp_path):
    def load(model, name="model.onnx", **settings):
        return load_models(PhotoSettings(saved(model, tmp_path / name), **settings), SILENT)

    return load


def embed(models):
    return models.recogniser.embed(FACES, models.convention)


@pytest.mark.parametrize(
    ("convention", "makers_input"),
    [
        ("arcface", (PLANES - 127.5) / 127.5),
        ("adaface", (PLANES[:, ::-1] / 255 - 0.5) / 0.5),
        ("sface", PLANES),
    ],
    ids=["arcface", "adaface", "sface"],
)
def test_conventions_feed_the_model_as_its_makers_do(load, convention, makers_input):
    model = recogniser(scales_itself=convention == "sface")
    expected = ReferenceEvaluator(model).run(None, {"data": makers_input})[0]
    np.testing.assert_allclose(embed(load(model, convention=convention)), expected, atol=1e-3)


@pytest.mark.parametrize("form", [{"batch": 1}, {"batch": 3}, {"channels_last": True}])
def test_batch_size_and_layout_do_not_change_embeddings(load, form):
    expected = embed(load(recogniser()))
    np.testing.assert_allclose(embed(load(recogniser(**form))), expected, atol=1e-3)


def test_an_old_export_that_lists_its_weights_as_inputs(load):
    model = recogniser(scales_itself=True, batch=1)
    expected = embed(load(model))
    model.ir_version = 3
    for one in model.graph.initializer:
        model.graph.input.append(helper.make_tensor_value_info(one.name, one.data_type, one.dims))
    np.testing.assert_allclose(embed(load(model)), expected, atol=1e-3)


def test_the_rewritten_real_model_gives_the_originals_embeddings(real_settings):
    original = open_session(Path(real_settings.recognizer).read_bytes())
    expected = original.run(None, {"input": (PLANES - 127.5) / 127.5})[0]
    found = embed(load_models(real_settings, SILENT))
    assert np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("form", "name", "title"),
    [
        ({}, "model.onnx", "ArcFace"),
        ({}, "sface_by_name_only.onnx", "ArcFace"),
        ({"scales_itself": True}, "model.onnx", "SFace"),
        ({"norm": True}, "model.onnx", "AdaFace"),
        ({}, "AdaFace_ir50.onnx", "AdaFace"),
        ({}, "cvlface_adaface_ir50.onnx", "ArcFace"),
    ],
)
def test_the_convention_is_found_from_the_model(load, form, name, title):
    assert load(recogniser(**form), name).convention.title == title


def test_a_real_network_is_told_apart_under_either_scaling(real_settings, load):
    assert load_models(real_settings, SILENT).convention.title == "ArcFace"
    with pytest.raises(InputError, match=r"look alike.*convention arcface") as refusal:
        load_models(replace(real_settings, convention="sface"), SILENT)
    assert refusal.value.field == "convention"

    scaling = model_of(
        [
            helper.make_node("Sub", ["data", "offset"], ["centred"]),
            helper.make_node("Mul", ["centred", "factor"], ["scaled"]),
        ],
        ["n", 3, 112, 112],
        {"scaled": ["n", 3, 112, 112]},
        {"offset": 127.5, "factor": 1 / 128},
    )
    network = onnx.load(real_settings.recognizer)
    like_sface = onnx.compose.merge_models(scaling, network, [("scaled", "input")])
    assert load(like_sface).convention.title == "SFace"
    with pytest.raises(InputError, match=r"look alike.*convention sface"):
        load(like_sface, convention="arcface")


def test_the_fingerprint_follows_the_weights_and_the_convention_but_not_the_name(load):
    first = load(recogniser()).extractor.fingerprint
    assert load(recogniser(), "renamed.onnx", convention="arcface").extractor.fingerprint == first
    assert load(recogniser(), convention="adaface").extractor.fingerprint != first
    assert load(recogniser(seed=1)).extractor.fingerprint != first


def reducing(operator, **attributes):
    node = helper.make_node(operator, ["data"], ["out"], **attributes)
    return model_of([node], [1, 3, 112, 112], {"out": None})


def constant():
    model = recogniser()
    zeros = numpy_helper.from_array(np.zeros((), np.float32), "factor")
    model.graph.initializer[1].CopyFrom(zeros)
    return model


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (recogniser(side=16), "takes pictures of 3×16×16"),
        (recogniser(batch=100_000), "limit is 256"),
        (reducing("Relu"), "does not give one embedding"),
        (reducing("GlobalAveragePool"), "does not give one embedding"),
        (reducing("NoSuchOperator"), "cannot be run"),
        (constant(), "look alike under every input convention"),
    ],
    ids=["size", "batch", "picture", "classifier", "operator", "constant"],
)
def test_a_model_of_the_wrong_kind_is_refused(load, model, complaint, capfd):
    with pytest.raises(InputError, match=complaint) as refusal:
        load(model)
    assert refusal.value.field == "recognizer"
    assert capfd.readouterr().err == ""


def test_swapped_models_are_named_as_such(real_settings):
    with pytest.raises(InputError, match="is a face detector, not a recogniser"):
        load_models(PhotoSettings(real_settings.detector), SILENT)
    with pytest.raises(InputError, match="is not a YuNet") as refusal:
        load_models(replace(real_settings, detector=real_settings.recognizer), SILENT)
    assert refusal.value.field == "detector"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "not an ONNX model"),
        (b"<!DOCTYPE html><html></html>", "not an ONNX model"),
        (recogniser().SerializeToString()[:5000], "download broke off"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git's pointer"),
    ],
    ids=["empty", "page", "cut", "pointer"],
)
def test_a_failed_download_is_explained(tmp_path, content, complaint):
    (path := tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(InputError, match=complaint):
        load_models(PhotoSettings(str(path)), SILENT)


def split(folder, location="model.onnx.data", seed=0):
    """A model with its weights in a file beside it, which it then says is at `location`."""
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx.data").unlink(missing_ok=True)
    model = recogniser(seed=seed)
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="model.onnx.data")
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            entry.value = location if entry.key == "location" else entry.value
    return PhotoSettings(saved(model, folder / "model.onnx"))


def test_weights_beside_the_model_are_read_and_part_of_its_fingerprint(tmp_path, load):
    first = load_models(settings := split(tmp_path / "own"), SILENT)
    np.testing.assert_array_equal(embed(first), embed(load(recogniser())))
    load_models(settings, SILENT)
    split(tmp_path / "other", seed=1)
    (tmp_path / "other/model.onnx.data").replace(weights := tmp_path / "own/model.onnx.data")
    assert load_models(settings, SILENT).extractor != first.extractor
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(InputError, match="needs more weights than"):
        load_models(settings, SILENT)
    weights.unlink()
    with pytest.raises(InputError, match="Put that file beside it"):
        load_models(settings, SILENT)


@pytest.mark.parametrize("route", ["../other/model.onnx.data", "absolute", "link", "sub/w", ".."])
def test_weights_in_another_folder_are_refused(tmp_path, route):
    split(tmp_path / "other")
    elsewhere = tmp_path / "other/model.onnx.data"
    settings = split(tmp_path / "own", str(elsewhere) if route == "absolute" else route)
    if route == "link":
        if os.name == "nt":
            pytest.skip("needs POSIX links")
        (tmp_path / "own/link").symlink_to(elsewhere)
    (tmp_path / "own/sub").mkdir()
    (tmp_path / "own/sub/w").write_bytes(elsewhere.read_bytes())
    with pytest.raises(InputError, match="may not read files"):
        load_models(settings, SILENT)


@pytest.mark.parametrize("kept", ["as bytes", "as floats", "beside"])
def test_large_weights_bypass_protobuf_and_give_the_same_answer(tmp_path, kept):
    first, second = np.random.default_rng(0).standard_normal((2, 300, 300), np.float32)
    floats = helper.make_tensor("second", onnx.TensorProto.FLOAT, second.shape, second.ravel())
    weights = [
        numpy_helper.from_array(first, "first"),
        numpy_helper.from_array(np.float32([2]), "small"),
        floats if kept == "as floats" else numpy_helper.from_array(second, "second"),
    ]
    steps = ("MatMul", "x", "first", "a"), ("Mul", "a", "small", "b"), ("Sub", "b", "second", "y")
    nodes = [helper.make_node(kind, inputs, [output]) for kind, *inputs, output in steps]
    x, y = ([helper.make_tensor_value_info(name, floats.data_type, (300, 300))] for name in "xy")
    model = helper.make_model(helper.make_graph(nodes, "large", x, y, weights), ir_version=8)
    model.opset_import[0].version, path = 13, tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=kept == "beside", location="weights")
    file = ModelFile(path, "recognizer")
    assert file.model.ByteSize() < 1000
    session = file.open()
    del file
    [found] = session.run(None, {"x": np.eye(300, dtype=np.float32)})
    np.testing.assert_allclose(found, 2 * first - second, atol=1e-6)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(InputError, match="download broke off"):
        ModelFile(path, "recognizer")


def routes_to_tensors(descriptor, behind=()):
    """By the official schema. Nothing runs `training_info`."""
    if descriptor.name == "TensorProto":
        yield ()
    elif behind.count(descriptor) < 2:
        for field in descriptor.fields:
            if field.message_type and field.name != "training_info":
                for route in routes_to_tensors(field.message_type, (*behind, descriptor)):
                    yield (field.name, *route)


def test_external_data_is_found_wherever_a_model_can_hold_a_tensor(tmp_path):
    routes = list(routes_to_tensors(onnx.ModelProto.DESCRIPTOR))
    assert ("graph", "node", "attribute", "g", "initializer") in routes
    for route in routes:
        part = model = reducing("Relu")
        for name in route:
            part = getattr(part, name)
            part = part.add() if hasattr(part, "add") else part
        part.data_location = onnx.TensorProto.EXTERNAL
        with pytest.raises(InputError, match="may not read files"):
            ModelFile(Path(saved(model, tmp_path / "model.onnx")), "recognizer")


def test_a_model_is_loaded_once_until_its_file_changes(tiny):
    first = load_models(tiny, SILENT)
    assert load_models(tiny, SILENT).recogniser is first.recogniser
    os.utime(saved(recogniser(seed=1), Path(tiny.recognizer)), (1, 1))
    assert load_models(tiny, SILENT).extractor != first.extractor


def test_settings_survive_json():
    settings = PhotoSettings("a.onnx", "b.onnx", "sface", 0.7, "skip", ("gender", "identity"))
    assert from_json(to_json(settings), PhotoSettings) == settings
