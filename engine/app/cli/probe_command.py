"""What `verify` and `identify` share: probes, a gallery, and a job that compares them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from engine.app.cli.command import Outcome, add_settings, read_settings, set_runner
from engine.app.cli.data_options import add_data_options, read_data
from engine.app.cli.passphrase import add_gallery_option, open_gallery
from engine.core.progress import Progress
from engine.core.serialisation import Summary
from engine.core.settings import Settings
from engine.documents.document import Document
from engine.gallery.reports.probes import Portraits

Result = TypeVar("Result")


def configure_probe_command(
    parser: ArgumentParser,
    settings_type: type[Settings],
    job: Callable[..., Result],
    present: Callable[[Result, Portraits], Document],
    summarise: Callable[[Result], Summary],
) -> None:
    def run(arguments: Namespace, progress: Progress) -> Outcome:
        settings = read_settings(arguments, settings_type)
        opening, reading, scoring = progress.split(1, 1, 2)
        gallery = open_gallery(arguments.gallery, opening)
        data = read_data(arguments.data, arguments, reading)
        result = job(gallery, data, settings=settings, progress=scoring)
        return Outcome(summarise(result), present(result, {}), {"data": data}, settings)

    parser.add_argument("data", type=Path, metavar="DATA", help="The probes.")
    add_gallery_option(parser)
    add_settings(parser, settings_type)
    add_data_options(parser)
    set_runner(parser, run)
