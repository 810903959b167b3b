"""Labels beside the embeddings."""

import json

import numpy as np
import pytest
import xlsxwriter

SHUFFLED = [7, 2, 11, 0, 5, 9, 1, 10, 3, 8, 6, 4]


def shuffled(columns):
    return {name: [values[row] for row in SHUFFLED] for name, values in columns.items()}


@pytest.fixture
def bare(faces):
    return faces.npy("x.npy", faces.embeddings)


@pytest.fixture
def named(faces):
    return faces.npz(x=faces.embeddings, filename=faces.names)


@pytest.fixture
def labels(faces):
    return lambda columns, **style: faces.text("labels.csv", columns, features="", **style)


@pytest.mark.parametrize("header", [False, True])
def test_a_list_by_row_order(faces, bare, labels, header):
    for people in (faces.identities, faces.numbers, [f"Person {n}" for n in faces.numbers]):
        faces.check(faces.load(bare, labels({"label": people}, header=header)), people)


def test_a_blank_line_keeps_its_place(faces, bare):
    dataset = faces.load(bare, faces.write("labels.txt", "a\n\nb\n" * 4))
    assert dataset.identities.texts() == ["a", None, "b"] * 4


def test_arrays_by_row_order(faces, bare):
    faces.check(faces.load(bare, faces.npy("l.npy", np.array(faces.numbers, float))), faces.numbers)
    faces.check(faces.load(bare, faces.npy("l.npy", faces.genders)), gender=faces.genders)
    faces.check(faces.load(bare, faces.npy("age_labels.npy", faces.ages)), age=faces.ages)
    both = faces.npy("l.npy", np.column_stack([faces.identities, faces.genders]))
    faces.check(faces.load(bare, both), faces.identities, gender=faces.genders)


def test_a_workbook(faces, named):
    with xlsxwriter.Workbook(faces.folder / "labels.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "Participants")
        columns = {"File": faces.names, "Subject ID": faces.identities, "Age": faces.ages}
        for place, (name, values) in enumerate(shuffled(columns).items()):
            sheet.write_column(2, place, [name, *values])
    faces.check(faces.load(named, faces.folder / "labels.xlsx"), faces.identities, age=faces.ages)


@pytest.mark.parametrize(
    "spell",
    [
        lambda name: name,
        lambda name: name.split("/")[1],
        lambda name: name.removesuffix(".jpg"),
        lambda name: "D:\\photos\\" + name.replace("/", "\\").upper(),
        lambda name: name.replace("é", "e\u0301").replace(".jpg", ".png"),
    ],
)
def test_by_file_name_however_spelt(faces, named, labels, spell):
    columns = {"image": list(map(spell, faces.names)), "id": faces.numbers}
    faces.check(faces.load(named, labels(shuffled(columns))), faces.numbers)


def test_names_and_numbers_without_a_header(faces, named, labels):
    columns = {"a": [name.split("/")[1] for name in faces.names], "b": faces.numbers}
    faces.check(faces.load(named, labels(shuffled(columns), header=False, sep=" ")), faces.numbers)


def test_a_mapping_from_file_to_person(faces, named):
    mapping = json.dumps(dict(zip(faces.names[::-1], faces.numbers[::-1], strict=True)))
    faces.check(faces.load(named, faces.write("labels.json", mapping)), faces.numbers)


def test_skipped_rows_do_not_shift_the_labels(faces, labels):
    path = faces.npy("x.npy", np.insert(faces.embeddings, 2, 0, axis=0))
    people = [*faces.identities[:2], "lost", *faces.identities[2:]]
    dataset = faces.load(path, labels({"person": people}))
    faces.check(dataset, faces.identities)
    assert dataset.skipped[0].identity == "lost"


def test_one_line_per_person(faces, labels):
    path = faces.npz(x=faces.embeddings, y=faces.numbers)
    table = labels(
        {"subject": [40, 5, 77, 12, 9], "gender": ["female", "male", "x", "female", "male"]}
    )
    faces.check(faces.load(path, table), faces.numbers, gender=faces.genders)


def test_by_an_id_that_both_files_have(faces, labels):
    path = faces.text("a.csv", {"id": range(100, 112)})
    table = labels(shuffled({"id": range(100, 112), "label": faces.identities}))
    faces.check(faces.load(path, table), faces.identities)


def test_numbered_files_are_not_joined_to_numbered_people(faces, labels):
    path = faces.npz(x=faces.embeddings, filename=[f"{row}.jpg" for row in range(12)])
    faces.check(faces.load(path, labels({"person": SHUFFLED})), SHUFFLED)


def test_rows_without_a_line_are_unknown_and_reported(faces, named, labels):
    dataset = faces.load(named, labels({"file": faces.names[2:], "id": faces.numbers[2:]}))
    assert dataset.identities.texts()[:3] == [None, None, "5"]
    assert "no line for 2 of 12 rows" in dataset.warnings[0]


def test_counts_that_differ(faces, bare, labels):
    assert "12 rows but labels.csv has 11" in faces.refusal(bare, labels({"id": faces.numbers[1:]}))
    unknown_header = labels({"wer": [f"p{number}" for number in faces.numbers]})
    assert "--labels-header yes" in faces.refusal(bare, unknown_header)
    assert faces.load(bare, unknown_header, header="yes", identity_column=["wer"]).people == 4


def test_names_that_do_not_match_are_not_joined_by_order_unasked(faces, named, labels):
    table = labels({"file": [f"other{row}.jpg" for row in range(12)], "id": faces.numbers})
    assert "No file name" in faces.refusal(named, table)
    faces.check(faces.load(named, table, join_by="order"), faces.numbers)


def test_names_that_fit_twice(faces, named, labels):
    twice = labels({"file": [*faces.names, faces.names[0]], "id": [*faces.numbers, 1]})
    assert "line 2 and labels.csv, line 14" in faces.refusal(named, twice)
    path = faces.npz(x=faces.embeddings[:2], filename=["a/1.jpg", "b/1.jpg"])
    assert "fits both" in faces.refusal(path, labels({"file": ["1.jpg"], "id": ["a"]}))


def test_a_labels_file_that_was_sorted(faces, bare, labels):
    assert "another order" in faces.refusal(
        bare, labels(shuffled({"": range(12), "id": faces.numbers}))
    )
    path = faces.npz(x=faces.embeddings, y=faces.numbers)
    table = labels(shuffled({"id": faces.numbers, "age": faces.ages}))
    assert "another order" in faces.refusal(path, table)


def test_roles_reach_the_labels_file(faces, bare, labels):
    table = labels({"a": faces.numbers, "b": faces.ages}, header=False, sep=";")
    assert "--identity-column" in faces.refusal(bare, table)
    dataset = faces.load(bare, table, identity_column=["1"], ignore_columns=["labels/2"])
    faces.check(dataset, faces.numbers)


def test_spaces_within_names_and_between_columns(faces, bare, labels):
    people = [name for name in ("Ann Lee", "Ann Wu", "Jo van Dam", "Bo Wu") for _ in range(3)]
    for header in (False, True):
        faces.check(faces.load(bare, labels({"Subject ID": people}, header=header)), people)
    short = [name.replace(" ", "") for name in people]
    dataset = faces.load(bare, labels({"a": short, "b": faces.ages}, header=False, sep=" "))
    faces.check(dataset, short, **{"column 2": faces.ages})


def test_a_file_named_after_its_attribute(faces, bare):
    faces.check(
        faces.load(bare, faces.write("gender.csv", "label\n" + "0\n1\n" * 6)), gender=[0, 1] * 6
    )
