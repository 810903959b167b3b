"""A further analysis takes three files: its computation, its report and the settings."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import engine.capacity
from engine.data.saving import save_dataset

PACKAGE = Path(engine.capacity.__file__).parent

COMPUTATION = """
from dataclasses import dataclass

from engine.capacity.results import PartMeasurement


@dataclass(frozen=True)
class Largest(PartMeasurement):
    cosine: float


def plan(inputs):
    if inputs.settings.toy:
        for one in inputs.sets:
            yield one.step("Playing", len(one.rows), _measure)


def _measure(one, known, progress):
    return known.adding(Largest(float(known.angles.lowest.max())))
"""

REPORT = """
from engine.capacity.reports.common import PartReport, figures
from engine.capacity.toy import Largest
from engine.documents.document import Note, Section, Table


def _sections(result, sets):
    if cosines := [found.cosine for one in sets if (found := one.population.find(Largest))]:
        yield Section("Toy", tables=(Table("Largest minima", (figures("Cosine", cosines),)),))


def _summary(result, one):
    found = one.population.find(Largest)
    return {"largest_minimum": found and found.cosine}


def _notes(result, sets):
    return [Note(f"{one.name} was played with.", True) for one in sets if result.settings.toy]


REPORT = PartReport(_sections, _summary, _notes)
"""

SEED = "    seed: int = seed_setting()\n"
SETTING = '    toy: bool = setting(False, "Toy", "Find the largest of the minima.")\n'

PROGRAM = """
import sys
import engine
engine.__path__.insert(0, sys.argv[1])
from engine.app.cli.program import run_command
sys.stdout.reconfigure(encoding="utf-8")
sys.exit(run_command(sys.argv[2:]))
"""


def python(*arguments):
    command = [sys.executable, "-c", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=PACKAGE.parents[1], capture_output=True, encoding="utf-8", check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_toy_part_reaches_the_commands_text_and_json(faces, tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "capacity", ignore=lambda *_: ["__pycache__"])
    (copy / "toy.py").write_text(COMPUTATION, "utf-8")
    (copy / "reports" / "toy.py").write_text(REPORT, "utf-8")
    settings = (copy / "settings.py").read_text("utf-8")
    settings = settings.replace("PARTS = (", 'PARTS = ("toy", ').replace(SEED, SEED + SETTING)
    (copy / "settings.py").write_text(settings, "utf-8")

    rows = faces.rows(60)
    expected = faces.cosines(rows).min(axis=1).max()
    save_dataset(faces.dataset(rows), tmp_path / "made.npz")
    command = (PROGRAM, tmp_path, "capacity", tmp_path / "made.npz", "--thresholds", 0.5, "--toy")
    text = python(*command)
    for words in ("made.npz was played with.", "Largest minima", f"{expected:.4f}"):
        assert words in text
    (found,) = json.loads(python(*command, "--json"))["datasets"]
    assert found["largest_minimum"] == pytest.approx(expected, abs=1e-6)


def test_the_job_loads_no_report():
    loaded = python("import sys, engine.capacity.job; print(*sys.modules)").split()
    assert "engine.capacity.leakage" in loaded
    assert "engine.capacity.reports" not in loaded
