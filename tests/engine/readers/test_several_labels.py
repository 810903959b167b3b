"""The labels files of public datasets, and several of them for one dataset."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from engine.app.api import antipode
from engine.app.studies.study import read_study
from engine.readers.previewing import group_paths
from engine.readers.sources import source_files

PHOTOS = [f"{row + 1:06}.jpg" for row in range(12)]
PEOPLE = [name for name in ("Ann_Lee", "Bo_Wu", "Cy_Dam", "Di_Fox") for _ in range(3)]
LFW_PHOTOS = [f"{name}/{name}_{row % 3 + 1:04}.jpg" for row, name in enumerate(PEOPLE)]


def lines(*columns, sep=" "):
    return "".join(sep.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


@pytest.fixture
def celeba(faces):
    """Embeddings, then lists of identities and of the partition, in other orders."""
    return (
        faces.npz(x=faces.embeddings, filename=PHOTOS),
        faces.write("identity_CelebA.txt", lines(PHOTOS[::-1], faces.numbers[::-1])),
        faces.write("list_eval_partition.txt", lines(PHOTOS, [0] * 6 + [1] * 3 + [2] * 3)),
    )


def test_celebas_lists_together_in_any_order(faces, celeba):
    data, *lists = celeba
    for labels in (lists, lists[::-1]):
        dataset = faces.load(data, labels)
        faces.check(dataset, faces.numbers, partition=[0] * 6 + [1] * 3 + [2] * 3)
        assert source_files(dataset.source) == [data, *labels]
    assert antipode.load(data, [*map(str, lists)]).people == antipode.load(data, lists[0]).people


def test_labels_is_repeated_and_each_file_is_protected(cli, faces, celeba):
    data, people, partition = celeba
    ages = faces.npz("ages.npz", age=faces.ages)
    options = ["--labels", people, "--labels", partition, "--labels", ages]
    found = cli.json("inspect", data, *options)
    assert (found["identities"], [*found["attributes"]]) == (4, ["partition", "age"])
    assert "ages.npz" in cli.error("inspect", data, *options, "--out", ages)


def test_a_table_of_many_attributes_that_is_dropped_with_the_data_is_its_labels(faces, celeba):
    columns = {"image_id": PHOTOS} | {f"trait {at}": [1, -1] * 6 for at in range(40)}
    attributes = faces.text("list_attr_celeba.csv", columns, features="")
    (source,) = group_paths([*celeba, attributes])
    assert source.labels == (*celeba[1:], attributes)


def test_columns_of_one_name_stay_apart(faces, celeba):
    data, people, _ = celeba
    other = faces.write("b.txt", lines(PHOTOS, [0, 1] * 6))
    assert '--attribute-columns "labels2/column 2"' in faces.refusal(data, [people, other])
    dataset = faces.load(data, [people, other], attribute_columns=["labels2/column 2"])
    faces.check(dataset, faces.numbers, **{"column 2": [0, 1] * 6})
    both = faces.load(data, [people, other], attribute_columns=["labels/2", "labels2/2"])
    faces.check(both, **{"column 2": faces.numbers, "column 2 (b.txt)": [0, 1] * 6})


def test_joining_one_file_by_order_leaves_the_others_to_their_names(faces, celeba):
    data, people, _ = celeba
    ages = faces.text("b.csv", {"file": faces.names, "age": faces.ages}, features="")
    faces.check(faces.load(data, [people, ages], join_by="order"), faces.numbers, age=faces.ages)


@pytest.mark.parametrize("features", ["embeddings.npy", "resnet.npy"])
def test_every_labels_file_in_a_folder_is_used(faces, features):
    faces.npy(f"run/{features}", faces.embeddings)
    faces.npy("run/ids.npy", faces.numbers)
    faces.npy("run/genders.npy", [0, 1] * 6)
    faces.write("run/filenames.txt", lines(PHOTOS))
    faces.write("run/ages.txt", lines(PHOTOS[::-1], faces.ages[::-1]))
    dataset = faces.load(faces.folder / "run")
    faces.check(dataset, faces.numbers, gender=[0, 1] * 6, age=faces.ages)


def test_a_study_of_format_1_has_one_labels_file_or_none(tmp_path):
    sources = [
        {"sample": "probes", "labels": labels, "labels_format": {}} for labels in ("a.csv", None)
    ]
    study = {"datasets": [{"sources": sources}]}
    path = tmp_path / "old"
    path.write_text(json.dumps({"format": "antipode-study", "version": 1, "study": study}))
    found = read_study(path).datasets[0].sources
    assert [[*map(str, one.labels)] for one in found] == [["a.csv"], []]


@pytest.mark.parametrize("identified", [False, True])
def test_lfws_attributes_find_their_photos_by_person_and_number(faces, identified):
    own = {"identity": PEOPLE} if identified else {}
    data = faces.npz(x=faces.embeddings, filename=LFW_PHOTOS, **own)
    spaced = [name.replace("_", " ") for name in PEOPLE]
    columns = (spaced[:0:-1], ([1, 2, 3] * 4)[:0:-1], faces.ages[:0:-1])
    table = faces.write("a.txt", "# v1\n#\tperson\timagenum\tAge\n" + lines(*columns, sep="\t"))
    dataset = faces.load(data, table)
    assert dataset.identities.texts() == (PEOPLE if identified else [None, *spaced[1:]])
    assert dataset.attributes["age"].texts() == [None, *map(str, faces.ages[1:])]
    assert "no line for 1 of 12" in dataset.warnings[0]


@pytest.mark.parametrize("names", ["ABCDE", "ABCDA"], ids=["distinct", "namesakes"])
@pytest.mark.parametrize("identified", [False, True])
def test_vggface2s_table_of_people(faces, identified, names):
    ids = [f"n{number:06}" for number in faces.numbers]
    paths = [f"test/{one}/{row:04}_01.jpg" for row, one in enumerate(ids)]
    data = faces.npz(x=faces.embeddings, filename=paths, **({"y": ids} if identified else {}))
    columns = ([*ids[::3], "n000099"], names, range(5), [1] * 5, "ffmmf")
    content = "Class_ID, Name, Sample_Num, Flag, Gender\n" + lines(*columns, sep=", ")
    dataset = faces.load(data, faces.write("identity_meta.csv", content))
    assert dataset.identities.texts() == ids
    assert dataset.attributes["gender"].texts() == ["f"] * 6 + ["m"] * 6


@pytest.mark.slow
@pytest.mark.parametrize("name", ["LFW_label_10Samples", "lfw_ids", "gnd"])
def test_the_lone_variable_of_a_labels_file_is_the_identity(faces, name):
    savemat(faces.folder / "labels.mat", {name: np.array(faces.numbers, float)[:, None]})
    data = faces.npy("x.npy", faces.embeddings)
    faces.check(faces.load(data, faces.folder / "labels.mat"), faces.numbers)


@pytest.mark.parametrize(("name", "values"), [("age_label", range(12)), ("smile_label", "01" * 6)])
def test_unless_it_describes_the_rows(faces, name, values):
    labels = faces.npz("labels.npz", **{name: np.array([*values], int)})
    faces.check(faces.load(faces.npy("x.npy", faces.embeddings), labels), **{name: values})


@pytest.mark.parametrize(
    ("ours", "theirs", "asked"),
    [
        ("train/{}.jpg", "val/{}.jpg", True),
        ("train/a/{}.jpg", "val/a/{}.jpg", True),
        ("real/img_{}.jpg", "fake/img_{}.png", True),
        ("/mnt/val/{}.jpg", "D:/data/val/{}.jpg", False),
        ("aligned/p{0}/{0}.jpg", "raw/p{0}/{0}.jpg", False),
        ("train/{}.jpg", "{}.jpg", False),
    ],
)
def test_base_names_in_different_folders(faces, ours, theirs, asked):
    data = faces.npz(x=faces.embeddings, filename=[*map(ours.format, range(12))])
    columns = {"file": [*map(theirs.format, range(12))], "age": faces.ages}
    table = faces.text("a.csv", columns, features="")
    if asked:
        assert "--join-by name" in faces.refusal(data, table)
    faces.check(faces.load(data, table, join_by="name" if asked else "auto"), age=faces.ages)


def test_row_order_against_the_people_in_the_file_names(faces):
    data = faces.npz(x=faces.embeddings, filename=LFW_PHOTOS)
    table = faces.text("a.csv", {"person": PEOPLE[::-1], "age": faces.ages}, features="")
    assert "another order" in faces.refusal(data, table)
    faces.check(faces.load(data, faces.write("b.txt", lines(PEOPLE))), PEOPLE)
    data = faces.npz(
        x=faces.embeddings, filename=[f"{row // 3 + 1}/{row}.jpg" for row in range(12)]
    )
    anew = [row // 3 for row in range(12)]
    faces.check(faces.load(data, faces.write("b.txt", lines(anew))), anew)


@pytest.mark.parametrize("features", ["features.npy", "lab.npy"])
def test_a_list_of_any_name_is_used_if_it_has_a_line_for_each_row(cli, tmp_path, features):
    random = np.random.default_rng(0)
    rows = random.normal(size=(20, 32)).repeat(3, axis=0) + 0.4 * random.normal(size=(60, 32))
    np.save(tmp_path / features, rows)
    np.save(tmp_path / "ids.npy", np.arange(60) // 3)
    (tmp_path / "rig.csv").write_text("site,age\n" + "north,20\nsouth,30\n" * 30)
    (tmp_path / "results.csv").write_text("eer\n0.1\n")
    found = cli.json("inspect", tmp_path)
    assert (found["identities"], [*found["attributes"]]) == (20, ["site", "age"])
