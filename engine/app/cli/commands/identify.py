"""`antipode identify`: list each probe's best candidates in a gallery."""

from argparse import ArgumentParser

from engine.app.cli.probe_command import configure_probe_command
from engine.gallery.matching import identify
from engine.gallery.reports.search import present_search, summarise_search
from engine.gallery.settings import IdentifySettings


def configure(parser: ArgumentParser) -> None:
    configure_probe_command(parser, IdentifySettings, identify, present_search, summarise_search)
