"""`antipode identification`: closed-set and open-set search accuracy."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.command import Outcome, add_settings, read_settings, run_request, set_runner
from engine.cli.data_options import add_data_options, read_data, read_optional_data
from engine.progress import Progress
from engine.studies.analysis import Input, Request
from engine.verification.analyses import IDENTIFICATION
from engine.verification.settings import IdentificationSettings

_OTHER_DATA = {
    "fit": "Other people, to fit the encoder on. Default: half of DATA's people.",
    "probes": "Search with these, and enroll all of DATA. Default: DATA's other samples.",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="The people to enroll.")
    for name, explanation in _OTHER_DATA.items():
        parser.add_argument(f"--{name}", type=Path, metavar="DATA", help=explanation)
    add_settings(parser, IdentificationSettings)
    add_data_options(parser, *_OTHER_DATA)
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    settings = read_settings(arguments, IdentificationSettings)
    reading, searching = progress.split(1, 5)
    inputs: dict[str, Input] = {"data": read_data(arguments.data, arguments, reading)}
    inputs |= {name: read_optional_data(arguments, reading, name) for name in _OTHER_DATA}
    return run_request(Request(IDENTIFICATION, inputs, settings), searching)
