"""`antipode audit`: what templates leak."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from engine.cli.command import Outcome, add_settings, read_settings, run_request, set_runner
from engine.cli.data_options import add_data_options, read_data, read_optional_data
from engine.privacy.analyses import AUDIT
from engine.progress import Progress
from engine.studies.analysis import Analysis, Request


def configure(parser: ArgumentParser) -> None:
    configure_for(AUDIT, parser)


def configure_for(analysis: Analysis[Any], parser: ArgumentParser) -> None:
    """Audits and trade-offs take the same inputs."""
    parser.add_argument("data", type=Path, metavar="DATA", help="Samples with the attribute.")
    explanation = "Other people, to fit the protection on. Default: half of DATA's people."
    parser.add_argument("--fit", type=Path, metavar="DATA", help=explanation)
    add_settings(parser, analysis.settings_type)
    add_data_options(parser, "fit")
    set_runner(parser, partial(_run, analysis))


def _run(analysis: Analysis[Any], arguments: Namespace, progress: Progress) -> Outcome:
    settings = read_settings(arguments, analysis.settings_type)
    reading, reading_fit, testing = progress.split(1, 1, 50)
    data = read_data(arguments.data, arguments, reading)
    fit = read_optional_data(arguments, reading_fit, "fit")
    return run_request(Request(analysis, {"data": data, "fit": fit}, settings), testing)
