"""No output replaces a gallery or an input, and private files are their owner's alone."""

import errno
import json
import os
import shutil
import sqlite3
import stat
from pathlib import Path

import numpy as np
import pytest

from engine.app.cli.program import run_command
from engine.app.studies.study import Study, save_study
from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.progress import SILENT
from engine.data.sample import POPULATION, sample_dataset
from engine.gallery import database, encryption
from engine.gallery.gallery import Gallery
from tests.engine.readers.photos.tiny_models import recogniser, saved, write_crops

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
ENROLL = "enroll people.npz --length 256 --gallery"
EXPORT = "evaluate people.npz --methods cosine --export-scores"


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch, cli):
    """The working folder, with people.npz and lab.gallery."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(encryption, "COST", 10)
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", "correct horse")
    monkeypatch.setenv("ANTIPODE_NEW_PASSPHRASE", "test-pass")
    sample = sample_dataset(POPULATION).subset(np.arange(160))
    np.savez("people.npz", embeddings=sample.embeddings, identity=sample.identities.texts())
    cli.text(*ENROLL.split(), "lab.gallery")
    return tmp_path


@pytest.fixture
def refused(cli, lab):
    """`refused(line)` gives the message, and checks that no file changed even with --overwrite."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in lab.rglob("*")}

    def run(line):
        before = files()
        message = cli.error(*line.split(), "--overwrite")
        assert files() == before
        return message

    return run


@pytest.mark.parametrize("name", ["other.gallery", "plain", "g.txt"])
@pytest.mark.parametrize("kept", [None, 5000], ids=["whole", "cut short"])
def test_a_gallery_is_kept_under_any_name(refused, name, kept):
    Path(name).write_bytes(Path("lab.gallery").read_bytes()[:kept])
    assert "no output replaces a gallery" in refused(f"{EXPORT} {name}")
    assert "journal" in refused(f"{EXPORT} {name}-journal")
    assert "journal" in refused(f"{ENROLL} {name}-journal")


def test_a_new_gallery_does_not_take_another_for_its_journal(refused):
    shutil.copy("lab.gallery", "2024-journal")
    assert "no output replaces a gallery" in refused(f"{ENROLL} 2024")


def test_a_report_cannot_be_the_gallery_that_is_about_to_be_created(refused, lab):
    assert "is an input" in refused(f"{ENROLL} x.html --report ../{lab.name}/x.html")


@pytest.mark.parametrize(
    "line",
    [
        "inspect people.npz --out people.npz",
        "templates people.npz --export ./people.npz",
        "capacity people.npz --thresholds 0.3 --export-distinct people.npz",
        f"{EXPORT} people.npz",
        f"{EXPORT} list.csv --labels list.csv",
        f"{EXPORT} list.csv --pairs list.csv",
        "evaluate people.npz --methods cosine,negative --export-scores a.txt --pairs a-cosine.txt",
        "scores list.html --report list.html",
        "run list.html --report list.html",
    ],
)
def test_an_input_is_kept(refused, cli, line):
    for name in ("list.csv", "list.html", "a-cosine.txt"):
        Path(name).write_text("1 0.5\n")
    assert "is an input" in refused(line)
    assert "--overwrite" not in cli.error(*line.split())


@posix
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_links_hide_nothing(refused, link):
    link("people.npz", "twin.npz")
    link("lab.gallery", "twin.txt")
    assert "is an input" in refused("inspect people.npz --out twin.npz")
    assert "is an input" in refused("inspect twin.npz --out people.npz")
    assert "no output replaces a gallery" in refused(f"{EXPORT} twin.txt")


def test_what_a_folder_stands_for_is_kept_and_its_other_files_are_not(refused, cli, lab):
    write_crops(lab / "faces", "Ann/1.png", "Ann/2.png", "Bo/1.png")
    saved(recogniser(), lab / "tiny.onnx")
    photos = "evaluate faces --recognizer tiny.onnx --methods cosine --export-scores"
    assert "is an input" in refused(f"{photos} faces/Bo/1.png")
    assert "is an input" in refused(f"{photos} tiny.onnx")
    Path("faces/scores.txt").write_text("old")
    cli.text(*photos.split(), "faces/scores.txt", "--overwrite")
    assert len(np.loadtxt("faces/scores.txt")) == 3

    Path("set").mkdir()
    np.save("set/features.npy", np.eye(4))
    Path("set/labels.csv").write_text("identity\na\na\nb\nb\n")
    for name in ("features.npy", "labels.csv"):
        assert "is an input" in refused(f"evaluate set --methods cosine --export-scores set/{name}")


def test_two_outputs_cannot_share_a_name(refused):
    assert "another output" in refused(f"{EXPORT} r.html --report ./r.html")
    assert "another output" in refused("templates people.npz --export a.csv --export a.csv")


@pytest.mark.parametrize(
    "report", ["folder.html", "absent/r.html", "people.npz/r.html", "r.docx", "r" * 300 + ".html"]
)
def test_a_bad_report_stops_a_change_before_it_is_made(refused, report):
    Path("folder.html").mkdir()
    assert "Cannot write" in refused(f"gallery rekey lab.gallery --report {report}")


def test_a_folder_that_takes_no_file_is_found_out_first(refused, monkeypatch):
    def read_only(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "touch", read_only)
    assert "Read-only" in refused("gallery rekey lab.gallery --report r.html")
    assert "Read-only" in refused("enroll absent.npz --gallery new.gallery")


def test_only_a_plain_file_is_replaced(refused):
    assert "folder" in refused(f"{EXPORT} .")
    if hasattr(os, "mkfifo"):
        os.mkfifo("pipe")
        assert "not a plain file" in refused(f"{EXPORT} pipe")


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("line", ["gallery rekey lab.gallery", f"{ENROLL} new.gallery"])
def test_a_saved_change_is_reported_when_its_report_fails(monkeypatch, capsys, line, failure):
    def fail(*_):
        raise failure

    monkeypatch.setattr("engine.app.cli.command.write_report", fail)
    assert run_command([*line.split(), "--json", "--report", "r.html"]) == 3
    printed = capsys.readouterr()
    assert json.loads(printed.out)["total"] == 40
    assert ".gallery was saved" in printed.err


def test_a_gallery_that_appears_during_a_write_is_kept(lab):
    with pytest.raises(InputError, match="gallery"), replacing(lab / "late.txt"):
        shutil.copy("lab.gallery", "late.txt")
    assert Path("late.txt").read_bytes() == Path("lab.gallery").read_bytes()


@pytest.mark.parametrize(
    "weak", ["abc", "seven77", "abc       ", "aaaaaaaa", "12345678", "Password"]
)
def test_a_weak_passphrase_is_refused(refused, monkeypatch, weak):
    monkeypatch.setenv("ANTIPODE_NEW_PASSPHRASE", weak)
    assert "The new passphrase" in refused("gallery rekey lab.gallery")
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", weak)
    assert "The new passphrase" in refused("enroll absent.npz --gallery new.gallery")


def test_an_old_weak_passphrase_still_opens(cli, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(encryption, "require_strong", lambda _: None)
        Gallery.open(Path("lab.gallery"), "correct horse").rekey("abc")
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", "abc")
    assert cli.json("gallery", "rekey", "lab.gallery") == {"total": 40, "assumptions": []}


@pytest.fixture
def _open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def modes(pattern):
    return {stat.S_IMODE(path.stat().st_mode) for path in Path().glob(pattern)}


@posix
@pytest.mark.usefixtures("_open_umask")
def test_biometric_files_are_for_their_owner_only(cli, lab):
    Path("own-old.npz").touch(0o666)
    for line in (
        f"{ENROLL} own.gallery",
        "gallery export lab.gallery --out own-negatives.csv",
        "templates people.npz --length 256 --export own-templates.npz --export own-matrix.csv",
        "inspect people.npz --out own-old.npz --overwrite",
        f"{EXPORT} scores.txt",
    ):
        cli.text(*line.split())
    save_study(Study(), lab / "own.antipode-study")
    assert (modes("own*"), modes("scores.txt")) == ({0o600}, {0o666})


@posix
@pytest.mark.usefixtures("_open_umask")
def test_drafts_and_journals_are_private_too(lab):
    with replacing(lab / "new.npz", private=True):
        assert modes(".antipode-*") == {0o600}
    with database.creation(lab / "new.gallery"):
        assert modes(".antipode-*") == {0o600}
    with database.transaction(lab / "new.gallery", SILENT, write=True) as connection:
        database.write_values(connection, "state", {0: b"x"})
        assert modes("*-journal") == {0o600}


@posix
@pytest.mark.parametrize("command", [ENROLL, EXPORT])
def test_the_folder_is_synced_once_the_file_has_its_name(cli, lab, monkeypatch, command):
    synced = []

    def note(handle):
        if os.path.samestat(os.fstat(handle), lab.stat()):
            synced.append(Path("new").exists())

    monkeypatch.setattr(os, "fsync", note)
    cli.text(*command.split(), "new")
    assert synced == [True]


def test_an_upsert_names_its_target_as_sqlite_3_34_requires():
    statements, connection = [], sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE state (slot INTEGER PRIMARY KEY, value)")
    connection.set_trace_callback(statements.append)
    database.write_values(connection, "state", {0: b"x"})
    connection.close()
    assert "ON CONFLICT (slot)" in statements[-1]
