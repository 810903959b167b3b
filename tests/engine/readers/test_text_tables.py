import csv
import io

import numpy as np
import pytest
import xlsxwriter
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from engine.core.errors import InputError
from engine.data.source import TableFormat
from engine.data.texts import label_texts, read_text
from engine.readers.tables import text_tables
from engine.readers.tables.text_tables import read_rows, read_table

CELLS = st.text('ab é€,;"\n7.', max_size=6)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(CELLS, max_size=4), min_size=1, max_size=8),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([5, 1000]),
)
@example([[', "']], "utf-8", 5)
def test_rows_and_lines_are_those_of_the_csv_module(faces, monkeypatch, rows, encoding, block):
    monkeypatch.setattr(text_tables, "_BLOCK_CHARACTERS", block)
    stream, expected = io.StringIO(), []
    for row in [["x"], *rows]:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            expected.append((stream.getvalue().count("\n") + 1, cells))
        csv.writer(stream).writerow(row)
    path = faces.write("a.csv", stream.getvalue().encode(encoding))
    table = read_rows(path, TableFormat(delimiter="comma"))
    assert [(table.lines[at], table.row(at)) for at in range(len(table))] == expected
    assert table.row_widths().tolist() == [len(cells) for _, cells in expected]


@pytest.mark.parametrize(
    ("text", "header", "last_column"),
    [
        ("Title\n\nlabel;score\r\n1;0,5\n\n-1;−0,25\n", ("label", "score"), [0.5, -0.25]),
        ("0,53\n0,21\n", None, [0.53, 0.21]),
        ("1 0,5\n -1  0,3 \n", None, [0.5, 0.3]),
        ("a,b\n1,5\n1,7\n", ("a", "b"), [5, 7]),
        ('a,b\nx,"1,5"\ny,NA\n', ("a", "b"), [1.5, np.nan]),
        ("sep=;\na;b\n1;2\n", ("a", "b"), [2]),
        (",0\n0,0.5\n1,0.25\n", ("", "0"), [0.5, 0.25]),
        ("h,w\n5'11\",2\n6'1\",3\n", ("h", "w"), [2, 3]),
        ("a,b\nx,1\ny,2\nTotal,3\n", ("a", "b"), [1, 2]),
    ],
)
def test_headers_and_numbers(faces, text, header, last_column):
    table = read_table(faces.write("a.txt", text))
    assert table.header == header
    np.testing.assert_array_equal(table.numbers(table.width - 1), last_column)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,5\n1,7\n", "decimal comma or two cells"),
        ("a\t1,234\nb\t999\n", "line 1, column 2: “1,234” has a comma"),
        ("1\n\nx\n2\n3\n", "line 3, column 1: “x” is not a number"),
        ('x,"a\n1,2\n', "quotation mark"),
        (" \n\n", "is empty"),
        ("id,score\n", "no rows"),
        (b"\x00\x01\x02", "not text"),
    ],
)
def test_what_is_unclear_or_wrong_is_named(faces, content, cause):
    def last_column():
        table = read_table(faces.write("a.txt", content), ["id"])
        return table.numbers(table.width - 1)

    with pytest.raises(InputError, match=cause):
        last_column()


def test_a_named_encoding(faces):
    path = faces.write("a.txt", "Иван\n".encode("cp1251"))
    assert read_rows(path, TableFormat(encoding="cp1251")).row(0) == ["Иван"]
    with pytest.raises(InputError, match="cannot be read as utf-8"):
        read_rows(path, TableFormat(encoding="utf-8"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "text", ["é", "€±½“ÁÉÍ”", "0.5," * 5000 + "José", "# coding: cp1252 é"], ids=range(4)
)
def test_text_need_not_look_like_prose(faces, encoding, text):
    assert read_text(faces.write("a.txt", text.encode(encoding))) == text


def test_text_in_none_of_the_usual_encodings_is_not_guessed_at(faces):
    with pytest.raises(InputError, match="name its encoding"):
        read_rows(faces.write("a.txt", "Müller\n".encode("cp850")))


def test_labels_stored_as_bytes_stay_apart_in_any_encoding():
    stored = ["Zoë".encode(), "€ Šaša".encode("cp1252"), b"M\x81ller", b"M\x8dller"]
    texts = label_texts(np.array(stored))
    assert texts[:2] == ["Zoë", "€ Šaša"]
    assert len(set(texts) - {None}) == 4


def test_a_workbook_with_two_tables_needs_a_choice(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        for name in ("one", "two"):
            book.add_worksheet(name).write_column("A3", [name, 7])
    with pytest.raises(InputError, match="one, two"):
        read_rows(tmp_path / "a.xlsx")
    table = read_rows(tmp_path / "a.xlsx", TableFormat(sheet="two"))
    assert (table.row(1), table.place(1)) == (["7"], "a.xlsx, row 4")


@pytest.mark.parametrize("sep", [" ", "\t", ",", ";"])
def test_r_gives_its_row_names_no_heading(faces, sep):
    people = [f'"{name}"' for name in faces.identities]
    before = {"rows": [f'"{row + 1}"' for row in range(12)], '"subject"': people}
    text = faces.text("a.txt", before, sep=sep, features='"V{}"').read_text("utf-8")
    dataset = faces.load(faces.write("a.txt", text.removeprefix(f"rows{sep}")))
    faces.check(dataset, faces.identities)
    assert "one name short" in dataset.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "id,score\n1,0,53\n2,0,21\n",
        "file\tf0\na.jpg\t1\t2\nb.jpg\t3\t4\n",
        "name f0 f1\nAnn Lee 0.5 0.1\nAnn Lee 0.25 0.2\n",
        "f0,f1\n0.1,0.2,0.3\n0.4,0.5,0.6\n",
    ],
)
def test_a_header_that_lacks_another_name_is_not_shifted(faces, text):
    with pytest.raises(InputError, match="inside a cell"):
        read_table(faces.write("a.txt", text)).refuse_long_rows()


@pytest.mark.parametrize("count", ["12\n", ""])
def test_celeba_attributes(faces, count):
    names = [f"{row:06}.jpg" for row in range(12)]
    bald, young = [1, -1, -1] * 4, [-1, 1] * 6
    lines = [f"{name} {a:2} {b:2}\n" for name, a, b in zip(names, bald, young, strict=True)]
    labels = faces.write("list_attr.txt", f"{count}Bald Young \n" + "".join(reversed(lines)))
    data = faces.npz(embeddings=faces.embeddings, filename=names)
    faces.check(faces.load(data, labels), bald=bald, young=young)


@pytest.mark.parametrize("choice", ["auto", "yes"])
def test_a_comment_and_a_header_that_starts_with_a_hash(faces, choice):
    text = "# Attributes, v1 - made up\n#\tperson\timagenum\tPale Skin\nA B\t1\t0.5\nC D\t2\t-1.5\n"
    table = read_table(faces.write("a.txt", text), table_format=TableFormat(header=choice))
    assert (table.header, len(table)) == (("person", "imagenum", "Pale Skin"), 2)


def test_a_comment_is_not_the_header_that_was_promised(faces):
    path = faces.write("a.txt", "# made up\nwer,wo\nann,here\nbob,there\n")
    assert read_table(path, table_format=TableFormat(header="yes")).header == ("wer", "wo")


@pytest.mark.parametrize("features", ["{}", "f{}"])
@pytest.mark.parametrize(("every", "mark"), [(1, ""), (6, ""), (6, "\ufeff")])
def test_a_repeated_header_is_no_data(faces, features, every, mark):
    path = faces.text("a.csv", after={"name": faces.identities}, features=features)
    header, *rows = path.read_text("utf-8").splitlines(keepends=True)
    parts = [mark + header + "".join(rows[at : at + every]) for at in range(0, 12, every)]
    dataset = faces.load(faces.write("a.csv", "".join(parts)))
    faces.check(dataset, faces.identities)
    assert f"line {every + 2} repeats the header" in dataset.notes[0]


def test_a_repeated_header_may_name_its_labels_differently(faces):
    first, second = (
        faces.text("a.csv", after={name: faces.identities}, features="{}").read_text("utf-8")
        for name in ("name", "person")
    )
    assert len(faces.load(faces.write("a.csv", first + second))) == 24


def test_a_repeated_header_above_words(faces):
    path = faces.write("a.csv", "file,name\na,ann\nfile,name\nb,bob\n")
    assert read_table(path, ["file", "name"]).column(1).to_list() == ["ann", "bob"]


@pytest.mark.parametrize(
    ("text", "values"),
    [("0\n0.5\n0.0\n", [0.5, 0]), ("0\n0.5\n0\n", [0, 0.5, 0]), ("0\n1\n2\n", [0, 1, 2])],
)
def test_the_header_of_a_pandas_series(faces, text, values):
    assert read_table(faces.write("a.csv", text)).numbers(0).tolist() == values


def test_a_wrong_delimiter_is_blamed_and_not_the_number_of_rows(faces):
    data = faces.npy("a.npy", faces.embeddings)
    lines = "".join(f"{row} {age}\n" for row, age in enumerate(faces.ages))
    labels = faces.write("b.txt", f"Participants\nrow age\n{lines}")
    assert "--labels-delimiter space" in faces.refusal(data, labels, delimiter="comma")
    faces.check(faces.load(data, labels, delimiter="space"), age=faces.ages)
