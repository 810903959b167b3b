"""The table of formats: one entry is all that a new format needs."""

import subprocess
import sys

import numpy as np
import pytest

from engine.readers.formats import registry
from engine.readers.formats.fields import Field, FileFields
from engine.readers.formats.registry import FORMATS, Format, format_of, suffixes
from engine.readers.sources import expand_sources

TOY = "TOY!\nann 1 0 0\nann 1 1 0\nbob 0 0 1\n"


def read_toy(path, table_format, closing, progress):
    cells = np.loadtxt(path, str, skiprows=1)
    fields = [Field.of("identity", cells[:, 0]), Field.of("x", cells[:, 1:].astype(float))]
    return FileFields(path.name, fields)


@pytest.fixture
def toy(monkeypatch):
    entry = Format("toy", (".toy",), read_toy, (b"TOY!",))
    monkeypatch.setattr(registry, "FORMATS", (*FORMATS, entry))


@pytest.mark.usefixtures("toy")
@pytest.mark.parametrize("name", ["a.toy", "A.TOY", "known-by-its-signature.bin"])
def test_a_new_format_is_inspected(faces, cli, name):
    found = cli.json("inspect", faces.write(name, TOY))
    assert (found["rows"], found["dimension"], found["identities"]) == (3, 3, 2)


@pytest.mark.usefixtures("toy")
def test_a_new_format_is_found_in_a_folder_and_offered_in_dialogs(faces, cli):
    first = faces.write("sets/a.toy", TOY)
    assert cli.json("inspect", first.parent)["title"] == "a.toy"
    second = faces.write("sets/b.toy", TOY)
    assert [source.path for source in expand_sources(first.parent)] == [first, second]
    assert ".toy" in suffixes()


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.npy", b"PK\3\4", "NumPy archive"),
        ("a.xlsx", b"PK\3\4", "workbook"),
        ("a.csv", b"PK,f0,f1", "delimited text"),
        ("a.mat", b"MATLAB 7.3 MAT-file", "MATLAB 7.3"),
        ("a.mat", b"\0\0\0\0", "MATLAB"),
        ("a.pt", b"\x80\4", "PyTorch"),
        ("a.dat", b"\x80\4", "pickle"),
        ("a.dat", b"1 2 3", "delimited text"),
    ],
)
def test_signature_or_suffix(faces, name, content, expected):
    assert format_of(faces.write(name, content)).name == expected


def test_no_two_formats_share_a_suffix():
    assert len(set(suffixes())) == len(suffixes())


def test_the_table_loads_no_reader(pytestconfig):
    script = "import sys, engine.readers.formats.registry; print(*sys.modules)"
    command = [sys.executable, "-c", script]
    loaded = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).split()
    assert [name for name in loaded if name.startswith("engine.readers.formats.")] == [
        "engine.readers.formats.registry"
    ]
