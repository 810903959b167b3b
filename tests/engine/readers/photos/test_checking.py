"""What a sample of the photos settles, and what it asks."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

from engine.app.api import antipode
from engine.app.studies.provenance import record_input
from engine.app.studies.replay import load_sources
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.data.photo_settings import PhotoSettings
from engine.data.source import Source
from engine.readers.loading import load_dataset
from engine.readers.photos import checking
from engine.readers.photos.checking import check_photos
from engine.readers.photos.embedding import load_photos
from engine.readers.photos.models import load_models
from engine.readers.photos.recogniser import drawn_face
from resources.default_models import SFACE, YUNET
from tests.engine.readers.photos.tiny_models import saved, wanting, write_crops


@pytest.fixture(scope="module")
def photos(lfw, tmp_path_factory):
    """Sixteen people in one flat folder."""
    folder = tmp_path_factory.mktemp("photos")
    for path in sorted(lfw.glob("*/*_0001.jpg"))[:16]:
        shutil.copyfile(path, folder / path.name)
    return folder


@pytest.fixture(scope="module")
def right(photos, real_settings):
    return load_photos(photos, replace(real_settings, convention="arcface"))


@pytest.fixture(scope="module")
def magface(real_settings, tmp_path_factory):
    model = wanting(real_settings.recognizer, bgr=True, low=0)
    return replace(real_settings, recognizer=saved(model, tmp_path_factory.mktemp("m") / "m.onnx"))


@pytest.fixture
def defaults(real_settings, tmp_path, monkeypatch):
    """Default models in place, with the MobileFaceNet standing in for SFace."""
    monkeypatch.setenv("ANTIPODE_MODELS", str(tmp_path))
    shutil.copyfile(real_settings.detector, YUNET.path)
    shutil.copyfile(real_settings.recognizer, SFACE.path)


def changed(photos, folder, change):
    folder.mkdir()
    for path in photos.iterdir():
        change(path).save(folder / path.name, quality=95)
    return folder


def least_cosine(first, second):
    return (np.vecdot(first.embeddings, second.embeddings) / first.lengths / second.lengths).min()


def forbid_trials(monkeypatch):
    monkeypatch.setattr(checking, "try_conventions", lambda *_: pytest.fail("a trial was run"))


@pytest.mark.parametrize(
    ("wish", "convention"),
    [
        ({"bgr": True}, "adaface"),
        ({"bgr": True, "low": 0}, "magface"),
        ({"low": -127.5, "high": 127.5}, "rgb-centred"),
        ({"side": 160}, "arcface"),
    ],
)
def test_the_input_is_found_from_unlabelled_faces(
    photos, right, real_settings, tmp_path, wish, convention
):
    model = saved(wanting(real_settings.recognizer, **wish), tmp_path / "model.onnx")
    dataset = load_dataset(Source(photos, photos=replace(real_settings, recognizer=model)))
    assert dataset.source.photos.convention == convention
    assert least_cosine(dataset, right) > 0.98


def test_one_photo_gives_the_right_convention_or_a_question(photos, magface):
    def outcome(path):
        try:
            return check_photos(Source(path, photos=magface), SILENT).models.settings.convention
        except InputError as question:
            return question.field, "(magface)" in str(question)

    assert set(map(outcome, sorted(photos.iterdir())[:6])) == {"magface", ("convention", True)}


def test_grey_faces_raise_no_question_about_channels(photos, real_settings, tmp_path):
    grey = changed(photos, tmp_path / "grey", lambda path: Image.open(path).convert("L"))
    reading = check_photos(Source(grey, photos=real_settings), SILENT)
    assert reading.models.settings.convention == "arcface"


def test_probes_take_the_gallerys_convention_even_a_wrong_one(
    photos, lfw, magface, tmp_path, cli, monkeypatch
):
    models = {"recognizer": magface.recognizer, "detector": magface.detector}
    found, probe = antipode.load(photos, **models), min(photos.iterdir())
    forbid_trials(monkeypatch)
    gallery = antipode.Gallery()
    gallery.enroll(photos, convention="arcface", **models)
    gallery.save(path := tmp_path / "g.gallery", passphrase := "long enough a phrase")
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", passphrase)
    options = ["--gallery", path, *(f"--{name}={file}" for name, file in models.items())]

    assert "(arcface)" in cli.json("identify", probe, *options)["assumptions"][0]
    stranger = max(lfw.glob("*/*.jpg"))
    assert cli.json("enroll", stranger, "--name", "Ada", *options)["enrolled"] == 1
    assert "cannot be compared" in cli.error("identify", probe, *options, "--convention=magface")
    assert gallery.identify(probe, **models).summary()
    assert gallery.identify(found).summary() == gallery.identify(photos, **models).summary()


def test_a_study_that_left_the_convention_to_auto_repeats_as_it_was(photos, magface, monkeypatch):
    source = Source(min(photos.iterdir()), photos=magface)
    before = load_dataset(replace(source, photos=replace(magface, convention="arcface")))
    record = record_input(replace(before, source=source), SILENT)
    forbid_trials(monkeypatch)
    assert load_sources(record.sources_as_read, SILENT)[source].extractor == before.extractor


def test_unaligned_squares_are_a_question_without_a_detector(photos, real_settings, tmp_path):
    folder = changed(photos, tmp_path / "224", lambda path: Image.open(path).resize((224, 224)))
    with pytest.raises(InputError, match="need a face detector") as question:
        check_photos(Source(folder, photos=PhotoSettings(real_settings.recognizer)), SILENT)
    assert question.value.field == "detector"


def test_default_models_detect_in_photos_and_leave_crops_alone(
    defaults, photos, right, real_settings, tmp_path
):
    unnamed = PhotoSettings(convention="arcface")
    detected = load_photos(photos, unnamed)
    assert (detected.embeddings == right.embeddings).all()
    assert detected.source.photos.detector == str(YUNET.path)
    crop = load_models(real_settings, SILENT).crop
    crops = changed(photos, tmp_path / "crops", lambda path: Image.fromarray(crop(path).pixels))
    aligned = load_photos(crops, unnamed)
    assert (aligned.source.photos.alignment, aligned.detector) == ("aligned", "")
    assert least_cosine(aligned, right) > 0.99


@pytest.mark.parametrize("alignment", ["detect", "aligned"])
def test_squares_without_a_face_give_no_embedding(real_settings, tmp_path, alignment):
    noise = np.random.default_rng(0).integers(0, 256, (112, 112, 3), np.uint8)
    scenes = (load_sample_image(name)[:336, :336] for name in ("china.jpg", "flower.jpg"))
    for number, pixels in enumerate(
        [0 * noise, 0 * noise + 255, noise // 128 + 99, noise, *scenes]
    ):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    dataset = load_photos(
        tmp_path, replace(real_settings, alignment=alignment, convention="arcface")
    )
    assert (len(dataset), len(dataset.skipped)) == (0, 6)


def test_a_blank_square_does_not_enroll(tiny, tmp_path):
    folder = write_crops(tmp_path / "faces", "a.png", "b.png")
    Image.new("RGB", (112, 112), "grey").save(folder / "blank.png")
    (gallery := antipode.Gallery()).enroll(folder, recognizer=tiny.recognizer)
    with pytest.raises(InputError):
        gallery.enroll(folder / "blank.png", name="Nobody", recognizer=tiny.recognizer)
    assert len(gallery) == 2


def test_a_large_aligned_jpeg_is_a_crop(tiny, tmp_path):
    Image.fromarray(drawn_face(0)).resize((23 * 112,) * 2).save(tmp_path / "large.jpg")
    small = load_photos(write_crops(tmp_path, "small.png") / "small.png", tiny)
    assert least_cosine(load_photos(tmp_path / "large.jpg", tiny), small) > 0.99


@pytest.mark.parametrize("turns", [1, 3])
def test_photos_on_their_side_are_stood_up(photos, right, real_settings, tmp_path, turns):
    folder = changed(photos, tmp_path / "side", lambda path: Image.open(path).rotate(90 * turns))
    dataset = load_photos(folder, replace(real_settings, convention="arcface"))
    assert least_cosine(dataset, right) > 0.95
    left, top, width, height = right.face_boxes.T
    corner = (top, 1 - left - width) if turns == 1 else (1 - top - height, left)
    np.testing.assert_allclose(dataset.face_boxes.T, [*corner, height, width], atol=0.03)
