"""Reading HDF5 and MATLAB in a second process, from users' own programs."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import h5py
import psutil
import pytest
from PIL import Image
from scipy.io import savemat

from engine.core.errors import InputError
from engine.core.progress import SILENT, Cancelled, Progress
from engine.readers.formats.isolation import read_isolated

IMPORTS = """
import os, sys, warnings
from pathlib import Path
from engine.data.source import Source
from engine.readers.loading import load_dataset
"""
SCRIPT = f"""{IMPORTS}
with open("runs.txt", "a") as runs:
    runs.write("ran\\n")
print([len(load_dataset(Source(Path(name)))) for name in ("a.h5", "a.mat")])
"""


@pytest.fixture
def python(faces, pytestconfig):
    """Runs Python in a folder that holds a.h5 and a.mat, and gives what it printed."""
    with h5py.File(faces.folder / "a.h5", "w") as file:
        file["embeddings"] = faces.embeddings
    savemat(faces.folder / "a.mat", {"embeddings": faces.embeddings})

    def run(*arguments, **options):
        environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}
        options = {"cwd": faces.folder, "env": environment, "text": True} | options
        return subprocess.check_output([sys.executable, *arguments], **options).strip()

    return run


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["script.py"], ["-m", "script"], ["-c", SCRIPT], ["-"]])
def test_a_script_without_a_main_guard_runs_once(faces, python, arguments):
    faces.write("script.py", SCRIPT)
    assert python(*arguments, input=SCRIPT) == "[12, 12]"
    assert (faces.folder / "runs.txt").read_text() == "ran\n"


@pytest.mark.slow
def test_the_caller_may_leave_the_folder_from_which_it_imported(faces, python, pytestconfig):
    faces.write("engine.py", "raise SystemExit('a module of the user')")
    script = f"{IMPORTS}\nos.chdir(sys.argv[1])\n{SCRIPT}"
    printed = python("-c", script, faces.folder, cwd=pytestconfig.rootpath, env=os.environ)
    assert printed == "[12, 12]"


@pytest.mark.slow
def test_reading_leaves_the_callers_environment_and_warnings_alone(faces, python):
    Image.new("RGB", (8, 8)).save(faces.folder / "a.png")
    faces.text("a.csv")
    script = f"""
import os, warnings, numpy, polars, PIL.Image
before = dict(os.environ), list(warnings.filters)
{IMPORTS}
from engine.readers.photos.decoding import read_photo
read_photo(Path("a.png"), 8)
for name in ("a.h5", "a.mat", "a.csv"):
    load_dataset(Source(Path(name)))
print(before == (dict(os.environ), warnings.filters))
"""
    assert python("-c", script) == "True"


def test_the_standalone_program_is_its_own_reader(monkeypatch, pytestconfig):
    popen = subprocess.Popen

    def program(command, **options):
        return popen([sys.executable, pytestconfig.rootpath / "main.py", *command[1:]], **options)

    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(subprocess, "Popen", program)
    assert read_isolated(str, Path("a.h5"), SILENT) == "a.h5"


def crash(_):
    os._exit(1)


def hang(path):
    path.write_text(str(os.getpid()))
    time.sleep(60)


def chatter(_):
    os.write(1, b"a library's remark\n")
    return "result"


@pytest.fixture
def importable(monkeypatch, pytestconfig):
    """Lets the second process find the readers above."""
    monkeypatch.syspath_prepend(pytestconfig.rootpath)


@pytest.mark.usefixtures("importable")
def test_a_crash_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="crashed the library"):
        read_isolated(crash, tmp_path, SILENT)


@pytest.mark.usefixtures("importable")
def test_cancel_ends_a_reader_that_hangs(tmp_path):
    progress, path = Progress(), tmp_path / "pid"

    def cancel_once_it_hangs():
        while not (path.exists() and path.read_text()):
            time.sleep(0.01)
        progress.cancel()

    threading.Thread(target=cancel_once_it_hangs, daemon=True).start()
    with pytest.raises(Cancelled):
        read_isolated(hang, path, progress)
    assert not psutil.pid_exists(int(path.read_text()))


def test_a_reader_that_hangs_ends_with_its_caller(python):
    script = f"""
import threading, time, pathlib, {__name__} as tests
path = pathlib.Path("pid")
arguments = (tests.hang, path, tests.SILENT)
threading.Thread(target=tests.read_isolated, args=arguments, daemon=True).start()
while not (path.exists() and path.read_text()):
    time.sleep(0.01)
"""
    python("-c", script, timeout=30, stderr=subprocess.STDOUT)  # waits for both to close it


@pytest.mark.usefixtures("importable")
def test_what_else_the_process_prints_does_no_harm(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert read_isolated(chatter, tmp_path, SILENT) == "result"


def test_a_process_that_does_not_start_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    with pytest.raises(InputError, match="did not start"):
        read_isolated(str, tmp_path, SILENT)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="did not start"):
        read_isolated(str, tmp_path, SILENT)
