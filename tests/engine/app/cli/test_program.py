"""What every command promises."""

import os
import subprocess
import sys

import pytest

from engine.app.cli.program import COMMANDS, run_command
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
import sys, main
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
