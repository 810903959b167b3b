"""`antipode sweep`: what template length and bin count cost in accuracy."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.command import Outcome, add_settings, read_settings, run_request, set_runner
from engine.cli.data_options import add_data_options, read_data, read_optional_data
from engine.progress import Progress
from engine.studies.analysis import Request
from engine.templates.analyses import SWEEP
from engine.templates.settings import SweepSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="Samples with identities.")
    parser.add_argument(
        "--fit", type=Path, metavar="DATA", help="People to fit on. Default: half of DATA's."
    )
    add_settings(parser, SweepSettings)
    add_data_options(parser, "fit")
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    settings = read_settings(arguments, SweepSettings)
    loading, loading_fit, sweeping = progress.split(1, 1, 20)
    inputs = {
        "data": read_data(arguments.data, arguments, loading),
        "fit": read_optional_data(arguments, loading_fit, "fit"),
    }
    return run_request(Request(SWEEP, inputs, settings), sweeping)
