"""`antipode scores`: error rates from another system's scores."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.app.analyses import SCORES, Request
from engine.app.cli.command import Outcome, add_settings, read_settings, run_request, set_runner
from engine.core.progress import Progress
from engine.readers.scores.settings import ScoreSettings

_FILE_OPTIONS = {
    "genuine": "Genuine scores, one per line, in place of FILE.",
    "impostor": "Impostor scores, one per line, in place of FILE.",
    "dev": "Development scores, whose thresholds are carried to the test scores.",
    "dev_genuine": "Genuine development scores, in place of --dev.",
    "dev_impostor": "Impostor development scores, in place of --dev.",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "scores",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="Scores with labels or identities: bob's columns or CSV, a table, or a matrix.",
    )
    for name, explanation in _FILE_OPTIONS.items():
        option = f"--{name.replace('_', '-')}"
        parser.add_argument(option, type=Path, metavar="FILE", help=explanation)
    add_settings(parser, ScoreSettings)
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    files = {name: getattr(arguments, name) for name in ("scores", *_FILE_OPTIONS)}
    return run_request(Request(SCORES, files, read_settings(arguments, ScoreSettings)), progress)
