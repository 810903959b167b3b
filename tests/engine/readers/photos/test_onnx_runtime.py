"""onnxruntime loads in one place, with its telemetry off."""

import os
import re
import subprocess
import sys
from pathlib import Path

from engine.readers.photos.onnx_runtime import open_session
from tests.engine.readers.photos.tiny_models import recogniser

ROOT = Path(__file__).resolve().parents[4]

WATCH_THE_IMPORT = """
import os, sys

class Watcher:
    def find_spec(self, name, path=None, target=None):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.meta_path.insert(0, Watcher())
from engine.readers.photos.onnx_runtime import open_session
from tests.engine.readers.photos.tiny_models import recogniser
print("not yet")
open_session(recogniser().SerializeToString())
"""


def test_telemetry_is_off_before_the_library_loads_whatever_the_environment_said():
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    command = [sys.executable, "-c", WATCH_THE_IMPORT]
    printed = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    assert printed.splitlines() == ["not yet", "1"]


def test_no_other_module_imports_it():
    sources = [ROOT / "main.py", *ROOT.glob("engine/**/*.py"), *ROOT.glob("gui/**/*.py")]
    statement = re.compile(r"^\s*(import|from) onnxruntime\b", re.MULTILINE)
    importers = [path for path in sources if statement.search(path.read_text("utf-8"))]
    assert importers == [ROOT / "engine" / "readers" / "photos" / "onnx_runtime.py"]


def test_sessions_run_on_one_cpu_thread():
    session = open_session(recogniser().SerializeToString())
    assert session.get_session_options().intra_op_num_threads == 1
    assert session.get_providers() == ["CPUExecutionProvider"]


def test_windows_own_telemetry_is_off_before_a_model_is_loaded(monkeypatch):
    model, calls = recogniser().SerializeToString(), []
    open_session(model)  # imports the library in the proper way
    library = sys.modules["onnxruntime"]
    monkeypatch.setattr(library, "disable_telemetry_events", lambda: calls.append("off"))
    monkeypatch.setattr(library, "InferenceSession", lambda *_, **__: calls.append("load"))
    open_session(model)
    assert calls == ["off", "load"]
