"""`antipode identify`: list each probe's best candidates in a gallery."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.command import Outcome, add_settings, read_settings, set_runner
from engine.cli.data_options import add_data_options, read_data
from engine.cli.passphrase import add_gallery_option, open_gallery
from engine.gallery.matching import identify
from engine.gallery.settings import IdentifySettings
from engine.progress import Progress
from engine.reporting.gallery.search import present_search, summarise_search


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="The probes to search for.")
    add_gallery_option(parser)
    add_settings(parser, IdentifySettings)
    add_data_options(parser)
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    settings = read_settings(arguments, IdentifySettings)
    opening, reading, searching = progress.split(1, 1, 3)
    gallery = open_gallery(arguments.gallery, opening)
    probes = read_data(arguments.data, arguments, reading)
    found = identify(gallery, probes, settings=settings, progress=searching)
    return Outcome(summarise_search(found), present_search(found, {}), {"data": probes}, settings)
