from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_curve

from engine.core.progress import SILENT
from engine.readers.photos.embedding import load_photos
from engine.readers.photos.models import load_models

PORTRAIT, OTHER = "Abel_Pacheco/Abel_Pacheco_0001.jpg", "Akhmed_Zakayev/Akhmed_Zakayev_0001.jpg"


@pytest.fixture(scope="module")
def fold(lfw, real_settings):
    return load_photos(lfw, real_settings)


@pytest.fixture(scope="module")
def portrait(lfw):
    return Image.open(lfw / PORTRAIT).copy()


@pytest.fixture
def read(tmp_path, real_settings):
    def read(image, exif=b"", **settings):
        image.save(tmp_path / "photo.jpg", quality=95, exif=exif)
        chosen = replace(real_settings, convention="arcface", **settings)
        return load_photos(tmp_path / "photo.jpg", chosen)

    return read


def unit(dataset):
    return dataset.embeddings / dataset.lengths[:, None]


def likeness(dataset, fold, name=PORTRAIT):
    return unit(dataset)[0] @ unit(fold)[fold.names.index(name)]


@pytest.mark.slow
def test_the_first_fold_of_lfw_has_an_eer_of_at_most_one_percent(fold, lfw):
    assert (len(fold), fold.skipped) == (807, ())
    rows = dict(zip(fold.names, unit(fold), strict=True))
    same, scores = [], []
    for line in lfw.with_name("lfw-fold1-pairs.txt").read_text().splitlines()[1:]:
        first, number, *rest = line.split()
        pair = (first, number), (rest[0] if len(rest) == 2 else first, rest[-1])
        same.append(len(rest) == 1)
        scores.append(np.dot(*(rows[f"{who}/{who}_{int(one):04}.jpg"] for who, one in pair)))
    false_matches, true_matches, _ = roc_curve(same, scores, drop_intermediate=False)
    assert np.maximum(false_matches, 1 - true_matches).min() <= 0.01 + 1e-9


def test_every_embedding_is_close_to_the_one_made_with_opencv(fold, real_dataset):
    reference = real_dataset("lfw.npz")
    row_of = {name.rpartition("/")[2]: row for row, name in enumerate(reference.names)}
    rows = [row_of[name.rpartition("/")[2]] for name in fold.names]
    cosines = np.vecdot(unit(fold), unit(reference)[rows])
    assert cosines.min() > 0.7
    assert np.median(cosines) > 0.97


@pytest.mark.parametrize("name", ["yunet_s_640_640.onnx", "yunet_n_dynamic.onnx"])
def test_detections_agree_with_opencvs(real_data, real_settings, portrait, name):
    path, pixels = str(real_data / "models" / name), np.asarray(portrait)[:200]
    detector = load_models(replace(real_settings, detector=path), SILENT).detector
    (face,) = detector.detect(pixels, 0.6)
    model = np.fromfile(path, np.uint8)  # on Windows, OpenCV opens no path with accents
    unmerged = cv2.FaceDetectorYN.create("onnx", model, model[:0], (250, 200), 0.6, nms_threshold=1)
    cells = unmerged.detect(pixels[..., ::-1])[1]
    expected = np.average(cells, axis=0, weights=cells[:, 14])
    assert face.confidence == pytest.approx(cells[:, 14].max(), abs=1e-4)
    np.testing.assert_allclose(face.centre - face.size / 2, expected[:2], atol=0.01)
    np.testing.assert_allclose(face.landmarks.ravel(), expected[4:14], atol=0.01)


@pytest.mark.parametrize(
    ("change", "least"),
    [
        (lambda image: image.crop((80, 75, 170, 180)), 0.7),
        (lambda image: image.crop((80, 75, 170, 180)).resize((1800, 2100)), 0.7),
        (lambda image: image.crop((75, 75, 175, 180)).resize((40, 42)), 0.7),
        (lambda image: image.convert("L"), 0.85),
        (lambda image: image.rotate(35, Image.Resampling.BILINEAR), 0.85),
        (lambda image: image.rotate(180), 0.95),
    ],
    ids=["tight", "tight-and-huge", "tiny", "grey", "tilted", "upside-down"],
)
def test_awkward_photos_give_the_same_person(read, portrait, fold, change, least):
    """Strangers stay under 0.45. A tight crop lacks a part of the face, and so scores lower."""
    assert likeness(read(change(portrait)), fold) > least


@pytest.mark.slow
def test_a_small_face_in_a_turned_24_megapixel_photo(read, portrait, fold):
    scene = Image.new("RGB", (4000, 6000), "grey")
    scene.paste(portrait, (3000, 1000))
    exif = Image.Exif()
    exif[0x0112] = 6
    dataset = read(scene.transpose(Image.Transpose.ROTATE_90), exif)
    assert likeness(dataset, fold) > 0.95
    expected = fold.face_boxes[fold.names.index(PORTRAIT)] * 250 + (3000, 1000, 0, 0)
    np.testing.assert_allclose(dataset.face_boxes[0] * (4000, 6000, 4000, 6000), expected, atol=15)


def test_the_rule_decides_between_several_faces(read, portrait, lfw, fold):
    group = Image.new("RGB", (1100, 500), "grey")
    group.paste(portrait, (425, 125))
    group.paste(Image.open(lfw / OTHER).resize((400, 400)), (0, 50))
    central, largest, skipped = (
        read(group, several_faces=rule) for rule in ("centre", "largest", "skip")
    )
    assert likeness(central, fold) > 0.9
    assert likeness(largest, fold, OTHER) > 0.9
    assert [row.reason for row in skipped.skipped] == ["several faces"]
    assert central.several_faces == largest.several_faces == ("photo.jpg",)
    assert read(portrait).several_faces == ()


@pytest.mark.parametrize("size", [(1, 1), (3000, 1), (2, 900), (640, 480)])
def test_a_photo_without_a_face_is_skipped(read, size):
    noise = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    assert [row.reason for row in read(Image.fromarray(noise)).skipped] == ["no face found"]


def test_the_confidence_can_be_raised(read, portrait):
    assert len(read(portrait, face_confidence=0.99)) == 0
