import errno

import pytest

from engine.core.errors import InputError, log_fault
from engine.core.files import replacing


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
