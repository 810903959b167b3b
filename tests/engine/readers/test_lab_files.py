"""Files as pandas, deepface and spreadsheets write them."""

import json
import subprocess
import sys

import numpy as np
import pytest

from engine.data.saving import save_dataset
from engine.data.source import Source
from engine.readers.previewing import open_confirmed, preview_source


@pytest.mark.parametrize("names", [("identity", "gender"), ("Proband", "Geschlecht")])
def test_pandas_index_above_columns_of_text(faces, names):
    columns = {"": range(12), names[0]: [f"p{one}" for one in faces.numbers]}
    table = faces.text("l.csv", columns | {names[1]: faces.genders}, features="")
    dataset = faces.load(faces.npy("x.npy", faces.embeddings), table)
    faces.check(dataset, columns[names[0]], **{names[1].lower(): faces.genders})


def test_a_header_that_counts_from_zero_twice_is_no_row(faces):
    rows = [
        [0, *range(20)],
        *([n, *x] for n, x in zip(faces.numbers, faces.embeddings, strict=True)),
    ]
    path = faces.write("a.csv", "\n".join(",".join(map(str, row)) for row in rows))
    faces.check(faces.load(path, identity_column=["0"]), faces.numbers)


def test_a_box_is_neither_identity_nor_features(faces):
    box = {"x": faces.ages, "y": faces.numbers, "w": faces.ages, "h": faces.ages}
    faces.check(faces.load(faces.text("a.csv", box)))
    corners = {"x1": faces.ages, "x2": faces.ages}
    faces.check(faces.load(faces.text("a.csv", corners, features="x_{}")), **corners)


def test_what_deepface_represent_gives_for_each_photo(faces):
    found = {
        name: [{"embedding": vector, "facial_area": {"x": 3, "y": row}}]
        for row, (name, vector) in enumerate(
            zip(faces.names, faces.embeddings.tolist(), strict=True)
        )
    }
    dataset = faces.load(faces.write("a.json", json.dumps(found | {"Bo/1.jpg": []})))
    faces.check(dataset, faces.identities)
    assert [row.name for row in dataset.skipped] == ["Bo/1.jpg"]


def test_records_under_one_key_are_not_one_person(faces):
    records = [{"embedding": vector} for vector in faces.embeddings.tolist()]
    faces.check(faces.load(faces.write("a.json", json.dumps({"data": records}))))


def test_folders_are_people_where_files_are_named_after_them(faces):
    faces.embeddings = np.random.default_rng(0).random((60, 20), np.float32)
    people = [f"P{row // 2}" for row in range(60)]
    paths = [f"/lfw/{person}/{person}_{row}.jpg" for row, person in enumerate(people)]
    faces.check(faces.load(faces.text("a.csv", {"img_path": paths})), people)
    shards = [f"{row // 2}/seed{row}.png" for row in range(60)]
    groups = [f"{one}/{one}_{row}.png" for row, one in enumerate(["male", "female"] * 30)]
    for others in (shards, groups):
        faces.check(faces.load(faces.text("a.csv", {"img_path": others})))
    ignoring = faces.load(faces.text("a.csv", {"img_path": paths}), ignore_columns=["img_path"])
    save_dataset(ignoring, faces.folder / "a.npz")
    faces.check(faces.load(faces.folder / "a.npz"))


def test_a_folder_with_one_array_is_not_one_person(faces):
    faces.npy("run/resnet.npy", faces.embeddings)
    faces.write("run/README.txt", "Made in May\n")
    faces.check(faces.load(faces.folder / "run"))
    faces.write("run/list.json", json.dumps(faces.identities))
    faces.check(faces.load(faces.folder / "run"), faces.identities)


def test_arrays_named_as_labels_or_sets_are_not_people(faces):
    faces.npy("run/resnet.npy", faces.embeddings)
    faces.npy("run/labels.npy", faces.numbers)
    faces.check(faces.load(faces.folder / "run"), faces.numbers)
    for name in ("train", "test"):
        faces.npy(f"sets/{name}.npy", faces.embeddings)
    assert "holds 2 datasets" in faces.refusal(faces.folder / "sets")


def test_the_preview_shortens_numbers_and_names_no_option(faces):
    np.savetxt(faces.folder / "y.txt", [0, *faces.numbers])
    features = faces.npy("x.npy", faces.embeddings)
    assert preview_source(Source(features, (faces.folder / "y.txt",))).columns[1].examples == (
        "0 · 5 · 5 · 5 · 9"
    )
    problem = open_confirmed(Source(features, (faces.folder / "y.txt",))).problem
    assert problem.endswith("Say whether its first line is a header.")


def test_a_plain_archive_needs_no_other_library(faces, pytestconfig):
    path = faces.npz(embeddings=faces.embeddings, identity=faces.identities)
    script = (
        "import sys, pathlib; from engine.readers.loading import Source, load_dataset;"
        "load_dataset(Source(pathlib.Path(sys.argv[1]))); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, path]
    loaded = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).split()
    assert not {"polars", "charset_normalizer", "scipy", "h5py"} & set(loaded)
