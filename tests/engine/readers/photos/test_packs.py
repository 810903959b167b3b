"""InsightFace's detector, and its folders of models."""

import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.photo_settings import PhotoSettings
from engine.readers.photos.detector import open_detector
from engine.readers.photos.embedding import load_photos
from engine.readers.photos.models import load_models
from engine.readers.photos.report import present_embedding
from tests.engine.readers.photos.tiny_models import model_of, recogniser, saved

PORTRAIT = "Abel_Pacheco/Abel_Pacheco_0001.jpg"


@pytest.fixture
def scrfd(real_data):
    return real_data / "models" / "scrfd_500m_kps.onnx"


def without_batch_axis(model):
    """As InsightFace's own files are, with numbers for names and a free size."""
    for number, output in enumerate(model.graph.output):
        model.graph.node.append(
            helper.make_node("Squeeze", [output.name], [f"9{number}0"], axes=[0])
        )
        output.name = f"9{number}0"
        del output.type.tensor_type.shape.dim[0]
    for size in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        size.dim_param = "?"


def with_size_built_in(model):
    model.graph.input[0].name = "picture"
    model.graph.node.insert(0, helper.make_node("Reshape", ["picture", "shape"], ["images"]))
    model.graph.initializer.append(
        onnx.numpy_helper.from_array(np.array([1, 3, 640, 640]), "shape")
    )


@pytest.mark.parametrize("change", [id, without_batch_axis, with_size_built_in])
@pytest.mark.parametrize("zoom", [1, 3])
def test_scrfd_finds_the_face_that_yunet_does(scrfd, real_data, lfw, tmp_path, change, zoom):
    change(model := onnx.load(scrfd))
    saved(model, path := tmp_path / "detector.onnx")
    photo = Image.open(lfw / PORTRAIT).crop((0, 0, 250, 210))
    yunet = open_detector(real_data / "models" / "yunet_n_dynamic.onnx")
    (expected,) = yunet.detect(np.asarray(photo), 0.6)
    (face,) = open_detector(path).detect(np.asarray(photo.resize((250 * zoom, 210 * zoom))), 0.6)
    np.testing.assert_allclose(face.landmarks / zoom, expected.landmarks, atol=6)
    np.testing.assert_allclose(face.centre / zoom, expected.centre, atol=6)
    np.testing.assert_allclose(face.size / zoom, expected.size, rtol=0.15)


def describing(side, length):
    """A model in the shape of a pack's others: for landmarks, or for gender and age."""
    nodes = [
        helper.make_node("ReduceMean", ["data"], ["colour"], axes=[2, 3], keepdims=0),
        helper.make_node("MatMul", ["colour", "weights"], ["fc1"]),
    ]
    weights = {"weights": np.ones((3, length))}
    return model_of(nodes, ["n", 3, side, side], {"fc1": [1, length]}, weights)


@pytest.fixture
def pack(tmp_path):
    (folder := tmp_path / "pack" / "unzipped").mkdir(parents=True)
    for name, shape in {"a": (192, 3309), "b": (192, 212), "z": (96, 3)}.items():
        saved(describing(*shape), folder / f"{name}.onnx")
    return folder


def test_a_pack_is_sorted_by_what_its_models_are(pack, scrfd, real_settings, lfw):
    shutil.copyfile(scrfd, pack / "c.onnx")
    shutil.copyfile(real_settings.recognizer, pack / "w600k_mbf.onnx")
    dataset = load_photos(lfw / PORTRAIT, PhotoSettings(str(pack.parent)))
    named = replace(real_settings, detector=str(scrfd), convention="arcface")
    assert (dataset.embeddings == load_photos(lfw / PORTRAIT, named).embeddings).all()
    assert "as its makers do" in dataset.notes[0]
    assert "SCRFD" in present_embedding(dataset, pack).method[0]


def test_a_pack_without_just_one_recogniser_is_a_question(pack):
    with pytest.raises(InputError, match="holds no face recogniser"):
        load_models(PhotoSettings(str(pack)), SILENT)
    with pytest.raises(InputError, match="landmarks, not its embedding"):
        load_models(PhotoSettings(str(pack / "b.onnx")), SILENT)
    saved(recogniser(), pack / "first.onnx")
    saved(recogniser(), pack / "second.onnx")
    with pytest.raises(InputError, match=r"first\.onnx and second\.onnx"):
        load_models(PhotoSettings(str(pack)), SILENT)
