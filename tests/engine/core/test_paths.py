import sys
from pathlib import Path, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.paths import in_order, native_path, portable_name, with_home

PIECES = ["con", "AUX", "nul", "Com1", "lpt²", "conin$", "é", "csv", *'. :*?"<>|/\\\n']


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join))
def test_any_text_becomes_a_name_that_windows_takes(text):
    name = portable_name(text)
    assert not PureWindowsPath(name).is_reserved()
    assert not set(name) & set(':*?"<>|/\\\n')
    assert name == name.rstrip(". ") == portable_name(name)


@pytest.mark.parametrize("name", ["Zoë O'Neil", "Conrad", "aux-2.csv", "com10", ".hidden", "a.con"])
def test_a_good_name_stays(name):
    assert portable_name(name) == name


@pytest.mark.parametrize(
    ("on_windows", "elsewhere"),
    [(r"C:\Zoë Lab\a.npz", "/C:/Zoë Lab/a.npz"), (r"\\host\share\a.npz", "//host/share/a.npz")],
)
def test_a_windows_path_comes_back_from_another_system(on_windows, elsewhere):
    own = on_windows if sys.platform == "win32" else elsewhere
    assert native_path(on_windows) == native_path(elsewhere) == own


def test_only_a_folder_called_tilde_is_the_home():
    assert with_home(Path("~")) == Path.home()
    assert with_home(Path("~/a.csv")) == Path.home() / "a.csv"
    assert with_home(Path("~root")) == Path("~root")


def test_paths_are_in_one_order_on_every_system():
    paths = [*map(PureWindowsPath, ["B/2", "a/1", "a b/1"])]
    assert in_order(paths[::-1]) == paths
