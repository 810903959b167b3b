"""Set-up's fetching of the default models, against a server that each test starts."""

import hashlib
import os
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from resources.default_models import SFACE, YUNET
from scripts.fetch_models import fetch, fetch_once

CONTENT = b"a model"
MODEL = replace(SFACE, sha256=hashlib.sha256(CONTENT).hexdigest())


class Hub(BaseHTTPRequestHandler):
    """As the real one does, it sends the client on to where a file is stored."""

    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path.removeprefix("/stored"))
        stored = self.path.startswith("/stored")
        self.send_response(403 if content is None else 200 if stored else 302)
        self.send_header("Location", f"/stored{self.path}")
        self.end_headers()
        self.wfile.write(content if stored else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.asked = {}, []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("ANTIPODE_MODELS", str(tmp_path / "models"))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def offer(hub, model, content):
    hub.files[f"/{model.repository}/resolve/main/{model.file}"] = content


def test_the_command_fetches_the_real_yunet_and_names_what_was_refused(hub, real_data):
    offer(hub, YUNET, content := (real_data / "models" / "yunet_s_640_640.onnx").read_bytes())
    command = [sys.executable, "-S", "-m", "scripts.fetch_models"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Could not fetch SFace (Forbidden)" in done.stderr
    assert os.listdir(YUNET.path.parent) == [YUNET.file]  # noqa: PTH208
    assert YUNET.path.read_bytes() == content


def test_a_model_is_fetched_once(hub):
    offer(hub, MODEL, CONTENT)
    fetch_once([MODEL])
    fetch_once([MODEL])
    assert (MODEL.path.read_bytes(), len(hub.asked)) == (CONTENT, 2)


def test_a_refusal_is_one_line_and_is_not_asked_for_at_the_next_start(hub, capsys):
    fetch_once([YUNET, MODEL])
    (line,) = capsys.readouterr().err.splitlines()
    assert "YuNet and SFace" in line
    offer(hub, MODEL, CONTENT)
    fetch_once([YUNET, MODEL])
    assert (capsys.readouterr().err, len(hub.asked), MODEL.installed) == ("", 2, None)
    assert fetch([MODEL], "again")
    assert MODEL.installed


def test_other_bytes_are_never_kept_and_a_damaged_file_is_replaced(hub, capsys):
    offer(hub, MODEL, CONTENT[:-1])
    assert not fetch([MODEL], "again")
    assert "another checksum" in capsys.readouterr().err
    assert not any(MODEL.path.parent.iterdir())
    MODEL.path.write_bytes(b"damaged")
    offer(hub, MODEL, CONTENT)
    assert fetch([MODEL], "again")
    assert MODEL.path.read_bytes() == CONTENT


def test_offline_mode_asks_nobody(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert not fetch([MODEL], "again")
    assert hub.asked == []


def test_a_hub_that_hangs_up_is_one_line(hub, monkeypatch, capsys):
    monkeypatch.setattr(Hub, "do_GET", lambda _: None)
    fetch_once([MODEL])
    assert len(capsys.readouterr().err.splitlines()) == 1
