"""Tables of many blocks, whose features stay in the file until they are needed."""

import csv
import io

import numpy as np
import psutil
import pytest

from engine.core.errors import InputError
from engine.data import texts
from engine.data.source import TableFormat
from engine.readers.tables import text_tables
from engine.readers.tables.text_tables import read_rows, read_table


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_tables, "_BLOCK_CHARACTERS", 700)
    monkeypatch.setattr(texts, "_BLOCK", 64)


def written(rows, delimiter=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(rows)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("seed", "encoding"), list(enumerate(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]))
)
def test_cells_that_are_read_again_are_those_that_were_written(faces, seed, encoding):
    random = np.random.default_rng(seed)
    words = ["0.50", "-1e-3", "007", "", "é", "a,b", 'a "b"', "two\nlines"]
    shares = [0.5, 0.3, 0.1, 0.06, *[0.01] * 4]
    rows = [random.choice(words, random.choice([0, 10, 30, 30]), p=shares) for _ in range(60)]
    rows = [["0.5"] * 30, *(row.tolist() for row in rows), [""] * 30, [*[""] * 15, "lone"]]
    path = faces.write("a.csv", written(rows).encode(encoding))
    table = read_rows(path, TableFormat(delimiter="comma"), leave_features=True)
    expected = [
        [cell or None for cell in row] + [None] * (30 - len(row)) for row in rows if any(row)
    ]
    assert set(range(8, 22)) <= table.unread
    assert len(table.batches()) > 3
    assert [list(row) for row in table.cells.rows()] == expected
    chosen, order = np.arange(1, len(table), 7), random.permutation(30)[:12].tolist()
    for at, cells in zip(order, table.part(chosen).columns(order), strict=True):
        column = [row[at] for row in expected]
        assert cells.to_list() == column[1::7]
        assert table.column(at).to_list() == column
        assert table.first_filled([at], 9)[0].to_list() == [*filter(None, column)][:9]


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ","), ("\t", ","), (" ", ".")])
def test_labels_among_the_features_keep_their_spelling(faces, delimiter, mark):
    rows = [[str(value).replace(".", mark) for value in row] for row in faces.embeddings]
    names = [f"f{at}" for at in range(20)]
    rows = [
        [*row[:10], person, *row[10:]] for row, person in zip(rows, faces.identities, strict=True)
    ]
    text = written([[*names[:10], "identity", *names[10:]], *rows], delimiter)
    faces.check(faces.load(faces.write("a.csv", text)), faces.identities)


@pytest.mark.parametrize("lists", [False, True])
def test_embeddings_are_not_held_as_text_and_the_file_is_not_held_open(faces, lists):
    rows = [
        [person, *([row.tolist()] if lists else row)]
        for person, row in zip(faces.identities, faces.embeddings, strict=True)
    ]
    header = ["identity", *(["embedding"] if lists else range(20))]
    path = faces.write("a.csv", written([header, *rows]))
    table = read_table(path)
    assert table.held.estimated_size() < table.cells.estimated_size() / 10
    assert path.name not in str(psutil.Process().open_files())
    faces.check(faces.load(path), faces.identities)


def test_a_late_mistake_is_named_with_its_line(faces):
    rows = faces.embeddings.astype(str)
    rows[10, 11] = "oops"
    assert "line 11, column 12: “oops”" in faces.refusal(faces.write("a.csv", written(rows)))


def test_a_file_that_changes_between_two_readings_is_refused(faces):
    table = read_table(faces.text("a.csv"))
    faces.text("a.csv", {"name": faces.identities})
    with pytest.raises(InputError, match="changed while it was being read"):
        table.numbers(10)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("before", [*range(28, 34), *range(60, 65), 1000])
def test_the_encoding_may_show_late_and_at_the_end_of_a_block(faces, encoding, before):
    text = "a" * before + ("é€é" if encoding == "cp1252" else "é😀€") + "\nb\n"
    assert texts.read_text(faces.write("a.txt", text.encode(encoding))) == text


def test_a_list_of_names_may_be_nearly_without_ascii(faces):
    assert texts.read_text(faces.write("a.txt", "张三\n" * 1000)) == "张三\n" * 1000


@pytest.mark.parametrize("stored", ["\ufeffé\n".encode("utf-16-be"), "é\n".encode("utf-16-le")])
def test_utf_16_by_name_needs_no_byte_order_mark(faces, stored):
    assert texts.read_text(faces.write("a.txt", stored), "utf-16") == "é\n"


def test_a_late_byte_that_does_not_fit_is_named_with_its_place_in_the_file(faces):
    path = faces.write("a.txt", "é,1234567\n".encode() * 3000 + b"\xe9\n")
    with pytest.raises(InputError, match="position 33000"):
        texts.read_text(path, "utf-8")
    with pytest.raises(InputError, match="name its encoding"):
        texts.read_text(path)
