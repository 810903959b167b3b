"""`antipode verify`: score each probe against the identity that it claims."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.command import Outcome, add_settings, read_settings, set_runner
from engine.cli.data_options import add_data_options, read_data
from engine.cli.passphrase import add_gallery_option, open_gallery
from engine.gallery.matching import verify
from engine.gallery.settings import VerifySettings
from engine.progress import Progress
from engine.reporting.gallery.verification import present_verification, summarise_verification


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="The probes to check.")
    add_gallery_option(parser)
    add_settings(parser, VerifySettings)
    add_data_options(parser)
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    settings = read_settings(arguments, VerifySettings)
    opening, reading, scoring = progress.split(1, 1, 1)
    gallery = open_gallery(arguments.gallery, opening)
    data = read_data(arguments.data, arguments, reading)
    result = verify(gallery, data, settings=settings, progress=scoring)
    document = present_verification(result, {})
    return Outcome(summarise_verification(result), document, {"data": data}, settings)
