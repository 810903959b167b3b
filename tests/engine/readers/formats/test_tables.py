"""Embeddings in text tables, and the roles of their columns."""

import numpy as np
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    style=st.sampled_from(
        [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")]
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "Faces of 2020\n", "# made by a script\n\n", "Lab, run 3\nv2\n"]),
    names=st.sampled_from([("identity", "age"), ("Subject ID", "AGE"), (" Person", "Age ")]),
    features=st.sampled_from(["f{}", "{}", "Emb_{:03}"]),
    index=st.booleans(),
    labels_first=st.booleans(),
)
def test_tables_as_people_save_them(
    faces, style, encoding, ending, title, names, features, index, labels_first
):
    labels = dict(zip(names, (faces.identities, faces.ages), strict=True))
    before = ({"": range(12)} if index else {}) | (labels if labels_first else {})
    path = faces.text(
        "é.csv", before, {} if labels_first else labels, sep=style[0], features=features
    )
    text = title + path.read_text("utf-8").replace(".", style[1])
    path.write_bytes(text.replace("\n", ending).encode(encoding))
    faces.check(faces.load(path), faces.identities, age=faces.ages)


@pytest.mark.parametrize("sep", [",", " ", "\t", "   ", ", "])
def test_no_header(faces, sep):
    faces.check(faces.load(faces.text("a.txt", header=False, sep=sep)))
    people = [f"p{number}" for number in faces.numbers]
    path = faces.text("a.txt", {"a": people}, {"b": faces.genders}, header=False, sep=sep)
    faces.check(faces.load(path), people, gender=faces.genders)


def test_savetxt(faces):
    path = faces.folder / "a.txt"
    header = "id " + " ".join(f"f{at}" for at in range(20))
    np.savetxt(path, np.column_stack([faces.numbers, faces.embeddings]), header=header)
    faces.check(faces.load(path), faces.numbers)


def test_single_row(faces):
    faces.embeddings = faces.embeddings[:1]
    faces.check(faces.load(faces.text("a.csv", header=False)))
    faces.check(faces.load(faces.text("a.csv", {"id": [7], "age": [30]})), [7], age=[30])


@pytest.mark.parametrize(
    "spell",
    [
        lambda vector: str(vector.tolist()),
        lambda vector: str(list(vector)),
        lambda vector: np.array2string(vector, floatmode="unique", precision=12),
        lambda vector: f"tensor([{vector.tolist()}], device='cuda:0')",
        lambda vector: " ".join(map(str, vector)),
    ],
)
def test_one_column_of_lists(faces, spell):
    cells = [f'"{spell(vector)}"' for vector in faces.embeddings]
    columns = {"id": [*faces.numbers, 3], "age": [*faces.ages, 1], "embedding": [*cells, ""]}
    dataset = faces.load(faces.text("a.csv", columns, features=""))
    faces.check(dataset, faces.numbers, age=faces.ages)
    assert [row.reason for row in dataset.skipped] == ["no embedding"]


def test_lists_that_cannot_be_read(faces):
    short = 'id,emb\na,"[1, 2, 3]"\nb,"[1, 2, 3]"\nc,"[1, 2]"\n'
    assert "line 4 has 2 values" in faces.refusal(faces.write("a.csv", short))
    assert "shortened" in faces.refusal(faces.write("a.csv", "id,emb\na,[1.5 ... 2.5]\n"))
    assert "line 1" in faces.refusal(faces.write("a.csv", "a,[0.1,0.2,0.3,0.4]\nb,[.1,.2,.3,.4]\n"))


def test_workbook(faces):
    with xlsxwriter.Workbook(faces.folder / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("B2", "Faces of 2020")
        sheet.write_row("B4", ["ID", "Age", *(f"f{at}" for at in range(20))])
        for row, vector in enumerate(faces.embeddings.tolist()):
            sheet.write_row(4 + row, 1, [faces.identities[row], faces.ages[row], *vector])
    faces.check(faces.load(faces.folder / "a.xlsx"), faces.identities, age=faces.ages)


@pytest.mark.parametrize("features", ["f{}", "{}"])
def test_named_numbers_are_not_features(faces, features):
    weights = [0.5 + row / 64 for row in range(12)]
    before = {"Unnamed: 0": range(3, 15), "subject": faces.numbers, "years": faces.ages}
    dataset = faces.load(faces.text("a.csv", before, {"weight": weights}, features=features))
    faces.check(dataset, faces.numbers, years=faces.ages, weight=weights)


@pytest.mark.slow
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("kind", ["identity", "age", "exact age", "one person"])
def test_unnamed_numbers_are_never_taken_for_features(faces, header, first, kind):
    ages = [age + 0.5 for age in faces.ages]
    values = {"identity": faces.numbers, "age": faces.ages, "exact age": ages}.get(kind, [0] * 12)
    table = np.insert(faces.embeddings.astype(str), 0 if first else 20, list(map(str, values)), 1)
    lines = [range(21)] * header + table.tolist()
    path = faces.write("a.csv", "\n".join(",".join(map(str, line)) for line in lines))
    column = str((0 if first else 20) + (not header))
    assert f"{column}”" in faces.refusal(path)
    faces.check(faces.load(path, identity_column=[column]), values)
    faces.check(faces.load(path, ignore_columns=[column]))
    everything = "0:20" if header else "1:21"
    assert faces.load(path, feature_columns=[everything]).dimension == 21


def test_an_identity_beside_integer_features(faces):
    faces.embeddings = np.rint(faces.embeddings * 30).astype(int)
    faces.check(faces.load(faces.text("a.csv", header=False)))
    assert "column 1”" in faces.refusal(faces.text("a.csv", {"": faces.numbers}, header=False))


def test_one_column_past_a_usual_dimension(faces):
    faces.embeddings = np.random.default_rng(1).random((12, 128), np.float32)
    path = faces.text("a.csv", {"score": faces.embeddings[:, 0]}, header=False)
    assert "1 more than the usual 128" in faces.refusal(path)
    faces.check(faces.load(path, ignore_columns=["1"]))


def test_a_row_counter_is_left_out(faces):
    faces.check(faces.load(faces.text("a.csv", {"": range(1, 13)}, header=False)))


def test_a_feature_that_is_always_zero_stays(faces):
    faces.embeddings[:, [0, 7]] = 0
    faces.check(faces.load(faces.text("a.csv", {"id": faces.numbers})), faces.numbers)


def test_choosing_among_identity_columns(faces):
    path = faces.text("a.csv", {"id": range(12), "label": faces.identities})
    faces.check(faces.load(path), faces.identities)
    path = faces.text("a.csv", {"name": faces.names, "label": faces.genders, "id": faces.numbers})
    faces.check(faces.load(path), faces.numbers, label=faces.genders)
    path = faces.text("a.csv", {"id": faces.numbers, "label": [0, 1] * 6})
    assert "“label”, “id”" in faces.refusal(path)
    faces.check(faces.load(path, identity_column=["ID"]), faces.numbers, label=[0, 1] * 6)
    assert "no column “who”" in faces.refusal(path, identity_column=["who"])


def test_blank_labels_are_unknown(faces):
    columns = {"id": ["1.0", "", "1.0", *["2.0"] * 9], "sex": [" Male", "male", "", "NA"] * 3}
    dataset = faces.load(faces.text("a.csv", columns))
    assert dataset.identities.texts()[:4] == ["1", None, "1", "2"]
    assert dataset.attributes["sex"].codes.tolist() == [0, 0, -1, -1] * 3


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda cells: cells[:3] + cells[4:], "line 6 has 20 cells"),
        (lambda cells: [*cells[:3], "0.5", *cells[3:]], "line 6 has 22 cells"),
        (lambda cells: [*cells[:3], "oops", *cells[4:]], "line 6, column"),
    ],
)
def test_a_bad_row_is_named(faces, header, spoil, cause):
    path = faces.text("a.csv", after={"id": faces.identities}, header=header)
    lines = path.read_text("utf-8").splitlines()
    lines[5] = ",".join(spoil(lines[5].split(",")))
    assert cause in faces.refusal(faces.write("a.csv", "\n".join(lines)))


def test_numbered_features_are_put_in_order(faces):
    columns = {f"f{at}": values for at, values in enumerate(faces.embeddings.T)}
    faces.check(faces.load(faces.text("a.csv", dict(sorted(columns.items())), features="")))


def test_an_identity_that_looks_like_a_placeholder(faces):
    dataset = faces.load(faces.text("a.csv", {"id": ["-1", "None", "a\xa0b", "a b"] * 3}))
    assert dataset.identities.texts()[:4] == ["-1", None, "a b", "a b"]
    assert "“-1” count as one person" in dataset.warnings[0]
