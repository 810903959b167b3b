"""`antipode calculator`: a capacity from typed angles."""

from argparse import ArgumentParser, Namespace

from engine.app.analyses import CALCULATOR, Request
from engine.app.cli.command import Outcome, add_settings, read_settings, run_request, set_runner
from engine.capacity.settings import CalculatorSettings
from engine.core.progress import Progress


def configure(parser: ArgumentParser) -> None:
    add_settings(parser, CalculatorSettings)
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    settings = read_settings(arguments, CalculatorSettings)
    return run_request(Request(CALCULATOR, {}, settings), progress)
