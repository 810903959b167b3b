import os
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from engine.core.errors import InputError
from engine.core.progress import Cancelled, Progress
from engine.data.source import Layout, Source
from engine.readers.files import holds_photos
from engine.readers.loading import load_dataset
from engine.readers.photos.embedding import load_photos
from engine.readers.photos.recogniser import drawn_face
from tests.engine.readers.photos.tiny_models import write_crops


@pytest.fixture
def load(tmp_path, tiny):
    def load(*names, levels=()):
        folder = write_crops(tmp_path / "faces", *names)
        return load_photos(folder, replace(tiny, folder_levels=levels))

    return load


def people(dataset):
    return dataset.identities and dict(zip(dataset.names, dataset.identities.texts(), strict=True))


@pytest.mark.parametrize(
    "expected",
    [
        {"Zoë/1.png": "Zoë", "Zoë/2.JPG": "Zoë", "李 明/1.png": "李 明", "007/1.png": "007"},
        {"unzipped/a/1.png": "a", "unzipped/b/1.png": "b"},
        {"a/1.png": "a", "a/old/2.png": "a", "b/1.png": "b", "loose.png": None},
    ],
    ids=["plain", "wrapped", "uneven"],
)
def test_a_sub_folder_per_person_is_taken_as_a_guess(load, expected):
    dataset = load(*expected)
    assert people(dataset) == expected
    assert dataset.identities_from_folders


def test_a_flat_folder_gives_no_identities(load):
    dataset = load("1.png", "2.png")
    assert (dataset.identities, dataset.identities_from_folders) == (None, False)
    assert dataset.warnings == ()


def test_two_levels_are_not_guessed_at(load):
    dataset = load("male/a/1.png", "female/b/1.png")
    assert dataset.identities is None
    assert "which level names the people" in dataset.warnings[0]


def test_named_levels_give_confirmed_identities_and_attributes(load):
    dataset = load("male/x/a/1.png", "female/y/b/1.png", levels=("Gender", "ignore", "Identity"))
    assert dataset.identities.texts() == ["b", "a"]
    assert {name: one.texts() for name, one in dataset.attributes.items()} == {
        "gender": ["female", "male"]
    }
    assert not dataset.identities_from_folders


def test_two_identity_levels_keep_namesakes_apart(load):
    dataset = load("x/01/1.png", "y/01/1.png", levels=("identity", "identity"))
    assert dataset.identities.texts() == ["x/01", "y/01"]


def test_shards_can_mean_nothing(load):
    dataset = load("00000/1.png", "01000/2.png", levels=("ignore",))
    assert (dataset.identities, dataset.attributes, dataset.warnings) == (None, {}, ())


@pytest.mark.parametrize("levels", [("gender", "identity"), ("age", "Age")])
def test_levels_that_cannot_be_meant_are_refused(load, levels):
    with pytest.raises(InputError) as refusal:
        load("a/1.png", levels=levels)
    assert refusal.value.field == "folder_levels"


def test_strays_are_passed_over_and_bad_photos_skipped(tmp_path, tiny):
    folder = write_crops(tmp_path / "faces", "a/1.png", "b/2.png", ".trash/3.png", "__MACOSX/4.png")
    for name in ("a/Thumbs.db", "a/._1.png", "a/cut.jpg"):
        (folder / name).write_bytes(b"stray")
    Image.new("RGB", (250, 250)).save(folder / "b/1.png")
    dataset = load_photos(folder, tiny)
    assert dataset.names == ["a/1.png", "b/2.png"]
    assert [(row.row, row.name, row.identity, row.reason[:14]) for row in dataset.skipped] == [
        (1, "a/cut.jpg", "a", "unreadable: no"),
        (2, "b/1.png", "b", "not an aligned"),
    ]
    assert "Passed over 1 other file." in dataset.notes
    alone = load_photos(folder / "b/2.png", tiny)
    assert (alone.embeddings == dataset.embeddings[1]).all()
    assert (alone.identities, alone.photo(0)) == (None, dataset.photo(1))


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and names of any bytes")
def test_links_pipes_and_names_that_are_not_utf8(tmp_path, tiny):
    folder = write_crops(tmp_path / "faces", os.fsdecode(b"Zo\xeb/1.png"))
    (folder / "linked").symlink_to(write_crops(tmp_path / "elsewhere", "1.png"))
    (tmp_path / "elsewhere/back").symlink_to(folder)
    (folder / "gone.png").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.png")
    dataset = load_photos(folder, tiny)
    assert dataset.names == ["Zo\\xeb/1.png", "linked/1.png"]
    assert [row.name for row in dataset.skipped] == ["gone.png", "pipe.png"]


def test_what_holds_photos(tmp_path):
    (tmp_path / "labels.csv").touch()
    assert not holds_photos(tmp_path)
    assert not holds_photos(tmp_path / "labels.csv")
    write_crops(tmp_path, "deep/down/1.png")
    assert holds_photos(tmp_path)
    assert holds_photos(tmp_path / "deep/down/1.png")


def test_only_crops_do_without_a_detector(tmp_path, tiny):
    Image.fromarray(drawn_face(0).repeat(2, axis=0).repeat(2, axis=1)).save(tmp_path / "224.png")
    expected = load_photos(write_crops(tmp_path, "112.png") / "112.png", tiny)
    assert (load_photos(tmp_path / "224.png", tiny).embeddings == expected.embeddings).all()
    Image.fromarray(drawn_face(0)).resize((250, 300)).save(tmp_path / "250.png")
    with pytest.raises(InputError, match="needs a face detector"):
        load_photos(tmp_path / "250.png", tiny)


def test_faces_that_all_look_alike_are_reported(tmp_path, tiny):
    folder = write_crops(tmp_path / "faces", *(f"{number}.png" for number in range(12)))
    assert load_photos(folder, tiny).warnings == ()
    for path in folder.iterdir():
        Image.fromarray(drawn_face(0)).save(path)
    assert "look alike" in load_photos(folder, tiny).warnings[0]


def copies(folder, count):
    content = (write_crops(folder, "0.bmp") / "0.bmp").read_bytes()
    for number in range(count):
        (folder / f"{number}.bmp").write_bytes(content)
    return folder


def test_progress_rises_and_cancel_stops_the_run(tmp_path, tiny):
    fractions = []

    def watch(fraction, _):
        fractions.append(fraction)
        if fraction > 0.3:
            progress.cancel()

    progress = Progress(watch)
    with pytest.raises(Cancelled):
        load_photos(copies(tmp_path / "faces", 100), tiny, progress)
    assert fractions == sorted(fractions)
    assert 0.3 < fractions[-1] < 0.4


def test_pixels_are_not_kept(tmp_path, tiny):
    def peak(count):
        folder = copies(tmp_path / str(count), count)
        tracemalloc.start()
        load_photos(folder, tiny)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert (peak(600) - peak(200)) / 400 < np.prod(drawn_face(0).shape) / 4


def test_years_belong_to_the_person_above_them(load):
    assert load("Ada/2019/1.png", "Ada/2020/1.png").identities.values == ("Ada",)
    assert load("Bo/2020/1.png").identities.values == ("Ada", "Bo")


def test_folders_that_the_faces_contradict_name_nobody_until_confirmed(tmp_path, tiny):
    names = [f"{shard:05}/{photo}.png" for shard in range(3) for photo in range(40)]
    source = Source(write_crops(tmp_path / "faces", *names), photos=tiny)
    dataset = load_dataset(source)
    assert dataset.identities is None
    assert "--person-folder" in dataset.warnings[-1]
    assert load_dataset(replace(source, layout=Layout(person_folder="1"))).people == 3
