"""Odd names, huge numbers and little memory end in a result or in one message."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from engine.app.analyses import EVALUATION, Request
from engine.app.studies.study import Study, record_entry, save_study
from engine.core.progress import SILENT
from engine.data.source import Source
from engine.gallery import encryption
from engine.metrics.curve import ErrorCurve
from engine.metrics.rates import rates_from_curve
from engine.readers.loading import load_dataset
from engine.verification.settings import EvaluationSettings
from resources import MANUAL

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file names and limits")
ODD, SHOWN = "caf\udce9", "caf\\xe9"
HUGE = sys.float_info.max


@pytest.fixture
def odd(tmp_path, monkeypatch):
    """A working folder in which no name is UTF-8, not even those inside the files."""
    (tmp_path / ODD).mkdir()
    monkeypatch.chdir(tmp_path / ODD)
    monkeypatch.setattr(encryption, "COST", 10)
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", "correct horse")
    random = np.random.default_rng(0)
    rows = random.normal(size=(4, 16)).repeat(3, 0) + 0.1 * random.normal(size=(12, 16))
    people, files = [f"{ODD} {n // 3}" for n in range(12)], [f"{ODD}{n}.jpg" for n in range(12)]
    np.savez(f"{ODD}.npz", embeddings=rows, identity=people, filename=files, site=people)
    for row, person, file in zip(rows, people, files, strict=True):
        Path(ODD, person).mkdir(parents=True, exist_ok=True)
        np.save(Path(ODD, person, file), row)
    np.savez(f"{ODD}-labels.npz", filename=files[::-1], camera=people)
    Path(f"{ODD}.txt").write_text("1 0.9\n1 0.7\n-1 0.2\n-1 0.8\n")
    return Path.cwd()


@pytest.mark.slow
@linux
@pytest.mark.parametrize(
    "line",
    [
        "inspect @.npz --out @2.npz --report @.pdf",
        "inspect @ --out @2.npz --report @.pdf",
        "inspect @.npz --labels @-labels.npz",
        "scores @.txt --report @.pdf",
        "templates @ --length 64 --export @.csv --report @.html",
        "evaluate @.npz --methods cosine --export-scores @.csv",
        "capacity @.npz @ --thresholds 0.3 --report @.html",
        "enroll @ --gallery @.gallery --length 256 --replace --report @.html",
    ],
)
def test_a_name_that_is_not_utf8_is_shown_escaped(cli, odd, line):
    words = [*line.replace("@", ODD).split(), "--overwrite"]
    assert SHOWN in cli.text(*words)
    assert "udce9" not in str(cli.json(*words))


@linux
def test_people_from_such_names_are_enrolled_and_verified(cli, odd):
    cli.text("enroll", ODD, "--gallery", f"{ODD}.g", "--length", 256)
    assert cli.json("gallery", "list", f"{ODD}.g")["identities"][0] == f"{SHOWN} 0"
    found = cli.json("verify", f"{ODD}.npz", "--gallery", f"{ODD}.g", "--threshold", 0.9)
    assert (found["results"][0]["claim"], found["results"][0]["accepted"]) == (f"{SHOWN} 0", True)
    assert SHOWN in cli.error("inspect", f"absent {ODD}")


@linux
def test_a_study_finds_such_a_file_again_also_after_a_move(cli, odd, tmp_path):
    data = load_dataset(Source(odd / f"{ODD}.npz"))
    request = Request(EVALUATION, {"data": data}, EvaluationSettings(methods=("cosine",)))
    result = request.run(SILENT)
    entry = record_entry(request, (result, EVALUATION.present(result)), np.inf, SILENT)
    save_study(Study(entries=(entry,)), odd / "study")
    assert cli.json("run", "study")["same"]
    moved = odd.rename(tmp_path / "moved")
    assert cli.json("run", moved / "study")["same"]
    renamed = (moved / f"{ODD}.npz").rename(moved / "new.npz")
    assert cli.json("run", moved / "study", "--locate", odd / f"{ODD}.npz", renamed)["same"]


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("genuine", "impostor", "eer"),
    [
        ([0.9, 0.8, 0.7, 0.3], [0.1, 0.2, 0.4, -HUGE], 0.25),
        ([HUGE, *np.linspace(1, 2, 999)], [-HUGE, *np.linspace(0, 0.9, 999)], 0),
        ([HUGE], [-HUGE], 0),
        ([5e-324], [0.0], 0),
    ],
)
def test_the_largest_floats_are_scores_like_any_other(cli, tmp_path, genuine, impostor, eer):
    lines = [*(f"1 {one}" for one in genuine), *(f"-1 {one}" for one in impostor)]
    (tmp_path / "scores.txt").write_text("\n".join(lines))
    found = cli.json("scores", tmp_path / "scores.txt", "--report", tmp_path / "report.html")
    assert (found["eer"], found["impostor"]) == (eer, len(impostor))
    histogram = rates_from_curve(ErrorCurve.from_scores(genuine, impostor)).histogram
    assert (histogram.genuine.sum(), histogram.impostor.sum()) == (len(genuine), len(impostor))
    assert np.abs(histogram.edges).max() < 3


def antipode(*arguments, megabytes=None):
    command = [sys.executable, MANUAL.parent / "main.py", *arguments]
    if megabytes:
        command = ["sh", "-c", f'ulimit -v {megabytes}000; exec "$@"', "sh", *command]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_a_first_argument_too_long_for_a_name_is_no_command():
    done = antipode("a" * 300)
    assert done.returncode == 2
    assert "invalid choice" in done.stderr


@pytest.mark.slow
@linux
@pytest.mark.parametrize("megabytes", [260, 500, 700, 800, 1000])
def test_a_table_under_an_address_limit_is_read_or_refused(tmp_path, megabytes):
    line = ",".join(map(str, np.linspace(0.1, 0.9, 200).round(4)))
    (tmp_path / "table.csv").write_text(f"{line}\n" * 15_000)
    done = antipode("inspect", tmp_path / "table.csv", megabytes=megabytes)
    assert done.returncode in (0, 2), done.stderr
    assert done.returncode == 0 or ("memory" in done.stderr and done.stderr.count("\n") == 1)


def test_scrypt_without_memory_says_so(cli, monkeypatch):
    def fail(*_, **__):
        raise ValueError("[digital envelope routines] malloc failure")

    monkeypatch.setattr(hashlib, "scrypt", fail)
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", "correct horse")
    gallery = next((MANUAL.parent / "tests" / "fixtures").glob("*.gallery"))
    assert "not enough free memory" in cli.error("gallery", "list", os.fspath(gallery))
