"""Fixtures for the whole suite."""

import json
import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from engine.app.cli.program import run_command
from engine.core.workers import pin_numeric_threads
from engine.data.source import Source
from engine.readers.loading import load_dataset

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

pin_numeric_threads()
threadpool_limits(1)  # for the libraries that are loaded already
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if os.name == "nt":  # where Qt finds no fonts off screen
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))
os.environ["ANTIPODE_MODELS"] = str(Path(__file__).with_name("no-models"))  # fetched or not
settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "real_data" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real faces, which is not part of the project."""
    if not REAL_DATA.is_dir():
        pytest.skip("the real test data (../shared/data) is absent")
    return REAL_DATA


@pytest.fixture(scope="session")
def real_dataset(real_data):
    """`real_dataset("lfw.npz")`, loaded once."""
    return cache(lambda name: load_dataset(Source(real_data / name)))


class CommandLine:
    """Runs `antipode` in this process and checks what it promises of every command."""

    def __init__(self, capsys):
        self._capsys = capsys

    def text(self, *arguments):
        return self._run(arguments, status=0).out

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"))

    def error(self, *arguments):
        printed = self._run(arguments, status=2)
        assert printed.out == ""
        assert "Traceback" not in printed.err
        return printed.err

    def _run(self, arguments, status):
        returned = run_command([str(argument) for argument in arguments])
        printed = self._capsys.readouterr()
        assert returned == status, printed.err
        return printed


@pytest.fixture
def cli(capsys):
    return CommandLine(capsys)
