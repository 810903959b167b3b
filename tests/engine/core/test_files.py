import errno
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from engine.core.errors import InputError, explain, log_fault
from engine.core.files import replacing, require_writable

windows = pytest.mark.skipif(sys.platform != "win32", reason="other systems allow this")


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")

    def fill_the_disk():
        with replacing(path) as stream:
            stream.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(InputError, match="No space left"):
        fill_the_disk()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(path.name, "old")]


def test_the_log_has_the_place_of_a_fault_but_not_its_text(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.core.errors.user_log_path", lambda *_, **__: tmp_path)
    name = "Synthetic " + "0001"
    with pytest.raises(KeyError) as caught:
        {}[name]
    assert "antipode.log" in log_fault(caught.value)
    log = (tmp_path / "antipode.log").read_text()
    assert "KeyError" in log
    assert "test_files.py" in log
    assert name not in log


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "names.csv"
    path.touch(mode=0o600)
    before = path.stat().st_mode
    with replacing(path) as stream:
        stream.write(b"new")
    assert path.stat().st_mode == before


def test_a_scanner_that_holds_the_file_for_a_moment_is_waited_for(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def held(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", held)
    with replacing(tmp_path / "new.csv") as stream:
        stream.write(b"new")
    assert (tmp_path / "new.csv").read_bytes() == b"new"


@windows
def test_a_file_that_is_open_elsewhere_is_kept_and_the_cause_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.core.files._PAUSES", ())
    path = tmp_path / "table.csv"
    path.write_bytes(b"old")
    with path.open("rb"), pytest.raises(InputError, match="another program has it open"):
        require_writable(path)
    with ExitStack() as held, pytest.raises(InputError, match="has it open"), replacing(path):
        held.enter_context(path.open("rb"))
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]


@windows
@pytest.mark.parametrize("name", ["NUL", "aux.csv", "Con.tar.gz", "12:30.csv", "a?.csv", "end."])
def test_a_name_that_windows_reserves_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"no file of that name|not a plain file"):
        require_writable(tmp_path / name)


def test_a_path_that_may_be_too_long_for_windows_is_explained(tmp_path, monkeypatch):
    def missing(name):
        return explain(FileNotFoundError(errno.ENOENT, "No such file", str(tmp_path / name)))

    monkeypatch.setattr(sys, "platform", "win32")
    assert "259 characters" in missing("folder/" * 40)
    assert missing("folder").endswith(": No such file.")
