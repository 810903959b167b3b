"""enroll, verify, identify and gallery on the command line."""

import sys

import numpy as np
import pytest

from engine.app.cli import gallery_commands
from engine.data.saving import save_dataset
from engine.gallery.gallery import Gallery
from engine.gallery.matching import identify
from engine.gallery.settings import IdentifySettings


@pytest.fixture
def file_of(tmp_path):
    def write(data, name="data.npz"):
        save_dataset(data, tmp_path / name)
        return tmp_path / name

    return write


@pytest.mark.slow
def test_a_gallery_from_first_enrollment_to_export(cli, faces, file_of, tmp_path, monkeypatch):
    path, people = tmp_path / "g", file_of(faces(30))
    done = cli.json("enroll", people, "--gallery", path, "--length", 512)
    assert [done[key] for key in ("enrolled", "total", "skipped", "threshold")] == [30, 30, 0, None]
    [first, *_] = cli.json("verify", people, "--gallery", path)["results"]
    assert (first["claim"], first["score"], first["accepted"]) == ("Person 0000", 1, None)
    assert "Take an FMR of 1 %" in cli.text("verify", people, "--gallery", path)

    assert 0.75 < cli.json("gallery", "calibrate", path, "--fmr", "1%")["threshold"] < 0.85
    more = file_of(faces(50, 2), "more.npz")
    stricter = cli.json("gallery", "calibrate", path, more, "--fmr", 0.001)
    assert stricter["thresholds"]["soft"]["fmr"] <= 0.001
    assert cli.json("gallery", "calibrate", path, "--threshold", 0.9)["threshold"] == 0.9
    assert "either" in cli.error("gallery", "calibrate", path, more, "--threshold", 0.9)

    assert "--replace" in cli.error("enroll", more, "--gallery", path)
    assert "has 512, not 4096" in cli.error("enroll", more, "--gallery", path, "--length", 4096)
    assert cli.json("enroll", more, "--gallery", path, "--replace")["total"] == 50
    assert cli.json("gallery", "remove", path, "Person 0000") == {
        "removed": 1,
        "total": 49,
        "assumptions": [],
    }

    monkeypatch.setenv("ANTIPODE_NEW_PASSPHRASE", "other words")
    cli.json("gallery", "rekey", path)
    assert "not the passphrase" in cli.error("gallery", "list", path)
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", "other words")
    assert cli.json("gallery", "list", path)["identities"] == list(
        faces(49, first=1).identities.values
    )
    assert "not encrypted" in cli.text("gallery", "export", path, "--out", tmp_path / "t.npz")
    assert "--overwrite" in cli.error("gallery", "export", path, "--out", tmp_path / "t.npz")


def test_a_new_calibration_keeps_the_gallerys_target(cli, faces, file_of, tmp_path):
    path, people = tmp_path / "g", file_of(faces(100, 2))
    cli.json("enroll", people, "--gallery", path, "--length", 512, "--fmr", 0.0002)
    cli.json("gallery", "calibrate", path, "--threshold", 0.9)
    thresholds = cli.json("gallery", "calibrate", path, people)["thresholds"]
    assert {one["target_fmr"] for one in thresholds.values()} == {0.0002}


def test_there_is_one_result_per_input_row_in_order(cli, saved, faces, tmp_path):
    rows = faces(4, seed=1).embeddings * [[1], [0], [1], [1]]
    claims = ["Person 0000", "Person 0001", "Stranger", "Person 0002"]
    np.savez(tmp_path / "p.npz", embeddings=rows, identity=claims)
    results = cli.json("verify", tmp_path / "p.npz", "--gallery", saved.path)["results"]
    assert [one["claim"] for one in results] == claims
    assert [one["accepted"] for one in results] == [True, False, False, False]
    assert [(one["score"] is None, bool(one["reason"])) for one in results] == [
        (failed, failed) for failed in (False, True, True, False)
    ]
    found = cli.json("identify", tmp_path / "p.npz", "--gallery", saved.path, "--top", 1)
    best = [[one["identity"] for one in result["candidates"]] for result in found["results"]]
    assert best == [["Person 0000"], [], ["Person 0002"], ["Person 0003"]]


def test_a_file_of_one_row_is_enrolled_under_its_name(cli, saved, faces, tmp_path):
    np.save(tmp_path / "ada.npy", faces(1, first=99).embeddings[0])
    assert "--claim" in cli.error("verify", tmp_path / "ada.npy", "--gallery", saved.path)
    cli.json("enroll", tmp_path / "ada.npy", "--gallery", saved.path)
    [result] = cli.json("verify", tmp_path / "ada.npy", "--gallery", saved.path)["results"]
    assert (result["claim"], result["score"]) == ("ada.npy", 1)


def test_failures_leave_no_file(cli, faces, file_of, tmp_path, monkeypatch):
    people, path = file_of(faces(3)), tmp_path / "g"
    assert "300 people" in cli.error("enroll", people, "--gallery", path, "--enlarge", "none")
    assert "no gallery" in cli.error("verify", people, "--gallery", path)
    assert "not an Antipode gallery" in cli.error("enroll", people, "--gallery", people)
    monkeypatch.delenv("ANTIPODE_PASSPHRASE")
    assert "ANTIPODE_PASSPHRASE" in cli.error("enroll", people, "--gallery", path)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    typed = iter(["one passphrase", "and another"])
    monkeypatch.setattr(gallery_commands, "getpass", lambda _: next(typed))
    assert "differ" in cli.error("enroll", people, "--gallery", path)
    assert list(tmp_path.iterdir()) == [people]


def test_whoever_loses_the_race_to_create_joins_the_winner(cli, faces, add, file_of, monkeypatch):
    people, rival, save = file_of(faces(3)), Gallery(), Gallery.save_as
    add(rival, faces(2, first=10))

    def save_after_rival(gallery, path, *others):
        save(rival, path, "open sesame")
        save(gallery, path, *others)

    monkeypatch.setattr(Gallery, "save_as", save_after_rival)
    assert cli.json("enroll", people, "--gallery", people.with_name("g"))["total"] == 5
    results = cli.json("verify", people, "--gallery", people.with_name("g"))["results"]
    assert [one["score"] for one in results] == [1, 1, 1]


def test_a_report_leaves_out_the_positive_template(cli, faces, file_of, tmp_path):
    report = tmp_path / "report.html"
    cli.text("enroll", file_of(faces(2)), "--gallery", tmp_path / "g", "--report", report)
    page = report.read_text(encoding="utf-8")
    assert "Just enrolled" in page
    assert "Positive (discarded)" not in page
    assert "The templates of" not in page


def test_the_stored_threshold_holds_on_other_real_people(cli, real_data, real_dataset, tmp_path):
    path, fit = tmp_path / "g", real_data / "lfw-fit.npz"
    done = cli.json("enroll", real_data / "lfw-test.npz", "--fit", fit, "--gallery", path)
    assert done["threshold"] == pytest.approx(0.7927, abs=0.001)
    probes = real_dataset("lfw-test.npz").subset(np.arange(0, 5000, 4))
    found = identify(Gallery.open(path, "open sesame"), probes, settings=IdentifySettings(top=100))
    false_matches = sum(
        score >= done["threshold"] and name != ranking.probe.identity
        for ranking in found.rankings
        for name, score in ranking.candidates
    )
    assert 0.0005 < false_matches / (len(probes) * (done["total"] - 1)) < 0.002
