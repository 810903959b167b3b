"""`antipode calculator`: a capacity from typed angles."""

from argparse import ArgumentParser, Namespace

from engine.capacity.analyses import CALCULATOR
from engine.capacity.settings import CalculatorSettings
from engine.cli.command import Outcome, add_settings, read_settings, run_request, set_runner
from engine.progress import Progress
from engine.studies.analysis import Request


def configure(parser: ArgumentParser) -> None:
    add_settings(parser, CalculatorSettings)
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    settings = read_settings(arguments, CalculatorSettings)
    return run_request(Request(CALCULATOR, {}, settings), progress)
