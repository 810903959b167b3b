"""`antipode tradeoff`: error rate against leakage, for several protection schemes."""

from argparse import ArgumentParser

from engine.cli.commands.audit import configure_for
from engine.privacy.analyses import TRADEOFF


def configure(parser: ArgumentParser) -> None:
    configure_for(TRADEOFF, parser)
