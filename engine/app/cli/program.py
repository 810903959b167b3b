"""The `antipode` command: choose a subcommand, run it, print its outcome or one message."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import NoReturn

from engine import __version__
from engine.core.errors import InputError, explain, log_fault
from engine.core.files import own_file_use
from engine.core.memory import require_room_to_start
from engine.core.wording import without_controls

_GALLERY_COMMANDS = {
    "enroll": "Store people in a gallery as negative templates.",
    "verify": "Check probes against the people whom they claim to be.",
    "identify": "Search a gallery for each probe's best candidates.",
    "gallery": "List, remove or rename people, or rekey, calibrate or export a gallery.",
}
_ANALYSIS_COMMANDS = {
    "evaluate": "Measure the error rates of scoring methods on a labelled dataset.",
    "identification": "Measure search accuracy: CMC, and FNIR against FPIR.",
    "sweep": "Measure what template length and bin count cost in accuracy.",
    "templates": "Show and export a small set's templates and their score matrix.",
    "scores": "Measure error rates from another system's scores.",
    "audit": "Measure what templates leak.",
    "tradeoff": "Compare protection schemes: error rate against leakage.",
    "capacity": "Estimate how many different people a generator can make.",
    "curate": "Make a training set from generated faces: no two alike, none like a real one.",
    "calculator": "Compute a capacity from typed angles.",
}
_FILE_COMMANDS = {
    "embed": "Turn a folder of photos into a file of embeddings.",
    "inspect": "Show how a dataset is read.",
    "show": "Show or report the results that a study holds.",
    "run": "Repeat a saved study.",
}
COMMANDS = _GALLERY_COMMANDS | _ANALYSIS_COMMANDS | _FILE_COMMANDS
BAD_INPUT = 2
_FAULT = 1
_FAILED_AFTER_CHANGE = 3
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See “{self.prog} --help”.")


def run_command(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    with own_file_use() as used:
        status = _run(arguments)
    if status in (0, _PIPE_CLOSED) or not used.changed_galleries:
        return status
    for path in used.changed_galleries:
        _tell(f"The change to {path} was saved before that, and stands.")
    return _FAILED_AFTER_CHANGE


def _run(arguments: Sequence[str]) -> int:
    try:
        require_room_to_start()
        options = _parser(arguments[0]).parse_args(arguments)
        # Imported late: --help and --version need none of it.
        from engine.app.cli.command import run_and_print

        run_and_print(options)
    except KeyboardInterrupt:
        _tell("interrupted.")
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would flush again as it ends.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except Exception as error:
        message = explain(error)
        _tell(message or log_fault(error))
        return BAD_INPUT if message else _FAULT
    return 0


def _tell(message: str) -> None:
    print(*map(without_controls, f"antipode: {message}".split("\n")), sep="\n", file=sys.stderr)


def _parser(chosen: str) -> ArgumentParser:
    parser = _Parser(
        prog="antipode",
        description="Negative face templates, verification and generator capacity. "
        "Without arguments, or with files alone, the window opens. "
        "--self-test checks the installation.",
    )
    parser.add_argument("--version", action="version", version=f"Antipode {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if name == chosen:
            _configure(name, command)
    return parser


def _configure(name: str, parser: ArgumentParser) -> None:
    # Imported late: --help and --version need none of them, and a command only its own.
    if name in _GALLERY_COMMANDS:
        from engine.app.cli.gallery_commands import configure
    elif name in _ANALYSIS_COMMANDS:
        from engine.app.cli.analysis_commands import configure
    else:
        from engine.app.cli.file_commands import configure
    configure(name, parser)
