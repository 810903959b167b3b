"""A new method takes one file, `toys.py`, and a line in the registry, which `plugin.py` adds."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset


@pytest.mark.slow
def test_toy_methods_work_in_commands_forms_and_galleries(cli, tmp_path, monkeypatch, pytestconfig):
    """Options and forms are built at import, so the checks need a process of their own."""
    monkeypatch.setenv("ANTIPODE_PASSPHRASE", "several unrelated words")
    monkeypatch.setenv("TOY_FOLDER", str(tmp_path))
    people = tmp_path / "people.npz"
    save_dataset(sample_dataset(POPULATION).subset(np.arange(480)), people)
    older = "enroll", people, "--gallery", tmp_path / "older.gallery", "--length", 512
    cli.json(*older, "--rows", "1-400", "--fmr", 0.01)
    cli.json(*older, "--rows", "405-412")
    checks = Path(__file__).with_name("checks.py")
    command = [sys.executable, "-m", "pytest", "-p", "tests.gui.toy_methods.plugin", checks]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
