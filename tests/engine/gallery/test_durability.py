"""Kills, a full disk, Cancel and other programs leave a gallery whole."""

import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from engine.core.errors import InputError
from engine.core.progress import Cancelled, Progress
from engine.gallery.database import NameTaken
from engine.gallery.enrollment import enroll, remove
from engine.gallery.gallery import Gallery
from engine.gallery.matching import verify
from engine.gallery.settings import EnrollSettings, VerifySettings

HERE = Path(__file__).resolve().parent
posix = pytest.mark.skipif(os.name != "posix", reason="needs resource limits")


def cancelling_at(number):
    reports = count()
    progress = Progress(lambda *_: progress.cancel() if next(reports) == number else None)
    return progress


@pytest.mark.slow
def test_a_kill_leaves_the_gallery_as_before_or_after(tmp_path, faces, add):
    # Large enough to overflow SQLite's cache, so that the file itself is half written.
    gallery = Gallery()
    add(gallery, faces(2200), faces(1), length=8192)
    gallery.save_as(tmp_path / "source", "open sesame")
    environment = os.environ | {"PYTHONPATH": str(HERE.parents[2])}
    subprocess.run(
        [sys.executable, HERE / "crashing_writer.py", gallery.path], check=True, env=environment
    )

    half_written = tmp_path / "rekey-2"
    assert half_written.read_bytes() != gallery.path.read_bytes()
    orphan = shutil.copy(f"{half_written}-journal", tmp_path / "reused-journal")
    for action, after in {"add": 4400, "remove": 1100, "rekey": 2200, "churn": 2200}.items():
        copies = sorted(tmp_path.glob(f"{action}-?"))
        sizes = [len(Gallery.open(path, "open sesame").contents.people) for path in copies]
        assert len(sizes) > 1
        assert sizes == [2200] * (len(sizes) - 1) + [after]
    assert [path.name for path in tmp_path.glob("create-*.new")] == ["create-3.new"]

    # The journal of a gallery that was then deleted must not spoil a new one of that name.
    gallery.save_as(tmp_path / "reused", "other words")
    assert not Path(orphan).exists()
    assert len(Gallery.open(tmp_path / "reused", "other words").contents.people) == 2200


@contextmanager
def files_no_larger_than(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@posix
def test_a_disk_that_refuses_writes_changes_nothing(saved, faces, add, reopen):
    size, newcomers = saved.path.stat().st_size, faces(300, first=100)
    for limit, write in [
        (size + 8192, lambda: add(saved, newcomers)),
        (size // 2, lambda: saved.rekey("other words")),
        (size // 2, lambda: saved.save_as(saved.path.with_name("copy"), "other words")),
    ]:
        with files_no_larger_than(limit), pytest.raises(InputError, match="full"):
            write()
        assert len(saved.contents.people) == len(reopen(saved).contents.people) == 40
        assert list(saved.path.parent.iterdir()) == [saved.path]
    assert len(add(saved, newcomers).contents.people) == 340


@posix
def test_a_write_that_fails_halfway_is_undone_at_once(saved):
    """Users answer a full disk by moving the file elsewhere, without its journal."""
    before, people = saved.path.read_bytes(), saved.contents.people
    crowd = people.subset(np.zeros(20_000, int))
    crowd = replace(crowd, names=tuple(map(str, range(len(crowd)))))
    with files_no_larger_than(len(before) + 8192), pytest.raises(InputError, match="full"):
        saved.update(lambda contents: replace(contents, people=people.including(crowd)))
    assert saved.path.read_bytes() == before
    assert list(saved.path.parent.iterdir()) == [saved.path]


def test_cancel_at_any_point_changes_nothing(saved, faces, reopen):
    before, newcomers = saved.path.read_bytes(), faces(5, first=100)
    for number in count():
        try:
            enroll(saved, newcomers, settings=EnrollSettings(), progress=cancelling_at(number))
            break
        except Cancelled:
            assert saved.path.read_bytes() == before
            assert len(saved.contents.people) == 40
    assert number > 2
    assert len(reopen(saved).contents.people) == 45


def test_a_cancelled_beginning_leaves_nothing(tmp_path, faces, add):
    gallery = Gallery()
    with pytest.raises(Cancelled):
        enroll(gallery, faces(3), settings=EnrollSettings(), progress=cancelling_at(0))
    assert gallery.contents is None
    add(gallery, faces(3))
    with pytest.raises(Cancelled):
        gallery.save_as(tmp_path / "g", "open sesame", cancelling_at(0))
    assert gallery.path is None
    assert not list(tmp_path.iterdir())


def test_writers_at_once_lose_nothing(saved, faces, add, reopen):
    def write(number):
        own = reopen(saved)
        for person in range(5):
            add(own, faces(1, first=100 * (number + 1) + person))
        remove(own, [f"Person {number:04}"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    expected = [*range(4, 40), *(100 * one + two for one in range(1, 5) for two in range(5))]
    assert sorted(saved.current().people.names) == [f"Person {one:04}" for one in expected]


def test_a_gallery_that_appears_while_saving_is_left_alone(saved, tmp_path):
    path = tmp_path / "contested"
    with pytest.raises(NameTaken):
        saved.save_as(path, "my own words", Progress(lambda *_: path.write_text("theirs")))
    assert path.read_text() == "theirs"


def test_an_open_gallery_follows_another_program(saved, faces, add, reopen):
    other, probes = reopen(saved), faces(2, first=39, seed=1)
    remove(other, ["Person 0039"])
    add(other, faces(1, first=40))
    verdicts = verify(saved, probes, settings=VerifySettings()).verdicts
    assert [verdict.accepted for verdict in verdicts] == [False, True]

    add(saved, faces(1, first=41))
    other.rekey("other words")
    with pytest.raises(InputError, match="new passphrase"):
        add(saved, faces(1, first=42))
    assert len(reopen(saved, "other words").contents.people) == 41


def test_waiting_for_a_lock_can_be_cancelled(saved):
    with closing(sqlite3.connect(saved.path, isolation_level=None)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.raises(Cancelled):
            remove(saved, ["Person 0001"], cancelling_at(1))
    assert len(saved.current().people) == 40
