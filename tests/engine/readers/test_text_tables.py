import csv
import io

import numpy as np
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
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
