"""What every command promises."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from engine.app.cli.program import COMMANDS, run_command
from engine.core.streams import use_utf8_streams
from resources import MANUAL

CALCULATION = ("calculator", "--inter-angle", "0.9", "--preset", "arcface/lfw")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_explains_itself_and_is_in_the_manual(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        run_command([command, "--help"])
    assert f"antipode {command}" in capsys.readouterr().out
    assert f"`{command}" in (MANUAL / "command-line.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluat"], "invalid choice"),
        (["evaluate"], "required"),
        (["evaluate", "absent.npz"], "absent.npz"),
        (["evaluate", "absent.npz", "--length", "many"], "whole number"),
        (["evaluate", "absent.npz", "--report", "r.docx"], ".html or .pdf"),
    ],
)
def test_bad_input_gets_one_message(arguments, message, cli):
    error = cli.error(*arguments)
    assert message in error
    assert error.count("\n") == 1


def test_a_report_replaces_a_file_only_when_told_to(cli, tmp_path):
    report = tmp_path / "report.html"
    report.write_text("old")
    assert "--overwrite" in cli.error(*CALCULATION, "--report", report)
    assert report.read_text() == "old"
    assert cli.json(*CALCULATION, "--report", report, "--overwrite")
    assert "Boddeti" in report.read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_command_needs_no_qt_no_pyplot_and_no_socket(tmp_path):
    code = """
import platform, sys, main
platform.uname()  # on Windows, this asks the socket library for the machine's own name
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event, file=sys.stderr))
status = main.main()
print(*{"PySide6", "matplotlib.pyplot"} & set(sys.modules), file=sys.stderr, end="")
sys.exit(status)
"""
    done = subprocess.run(
        [sys.executable, "-c", code, *CALCULATION, "--report", tmp_path / "report.pdf"],
        cwd=MANUAL.parent,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        check=True,
    )
    assert not any(word in done.stderr for word in (b"socket.", b"PySide6", b"pyplot"))
    assert "δ" in done.stdout.decode()


def test_a_message_holds_no_terminal_escape(cli):
    assert "\x1b" not in cli.error("evaluate", "\x1b[2Jabsent.npz")


@pytest.mark.slow
def test_a_closed_pipe_ends_a_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        command = [sys.executable, MANUAL.parent / "main.py", *CALCULATION]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.slow
def test_help_and_messages_are_utf8_whatever_the_code_page():
    def printed(*arguments):
        command = [sys.executable, MANUAL.parent / "main.py", *arguments]
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.run(command, env=environment, capture_output=True, check=False)

    assert "θ" in printed("capacity", "--help").stdout.decode()
    assert "李 Zoë.npz" in printed("inspect", "李 Zoë.npz").stderr.decode()


def test_json_reads_the_same_in_any_code_page(cli, tmp_path):
    path = tmp_path / "Zoë 李 𠮷.npy"
    np.save(path, np.eye(4))
    printed = cli.text("inspect", path, "--json")
    assert printed.isascii()
    assert path.name in json.loads(printed).values()


def test_a_program_without_streams_can_print(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    use_utf8_streams()
    with sys.stdout, sys.stderr:
        assert sys.stdout.write("10⁶") == sys.stderr.write("10⁶") == 3


def test_nobody_is_asked_for_a_passphrase_at_the_null_device(cli, monkeypatch):
    monkeypatch.delenv("ANTIPODE_PASSPHRASE", raising=False)
    monkeypatch.setattr("engine.app.cli.gallery_commands.getpass", pytest.fail)
    with Path(os.devnull).open(encoding="utf-8") as nothing:
        monkeypatch.setattr(sys, "stdin", nothing)
        gallery = MANUAL.parent / "tests" / "fixtures" / "format-1.gallery"
        assert "A passphrase is needed" in cli.error("gallery", "list", gallery)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere the launcher becomes the program")
def test_ctrl_c_reaches_a_command_through_the_launcher_which_waits_for_it():
    launcher = """
import ctypes, sys
from scripts import environment
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # a test runner may have turned it off
environment.PYTHON, environment.provide_packages = sys.executable, lambda _: None
environment.main()
"""
    program = """
import os, signal, sys, time, main
from engine.app.cli import command
def work(_):
    try:
        os.kill(0, signal.CTRL_C_EVENT)
        time.sleep(60)
    finally:
        time.sleep(0.5)
command.run_and_print = work
sys.exit(main.main())
"""
    done = subprocess.run(
        [sys.executable, "-c", launcher, "-", "-c", program, *CALCULATION],
        cwd=MANUAL.parent,
        creationflags=subprocess.CREATE_NO_WINDOW,  # a console of its own
        capture_output=True,
        check=False,
    )
    assert (done.returncode, done.stderr.strip()) == (130, b"antipode: interrupted.")
