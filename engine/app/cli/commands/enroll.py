"""`antipode enroll`: store people in a gallery, which is created if it does not exist."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.app.cli.command import Outcome, add_settings, read_settings, set_runner
from engine.app.cli.data_options import add_data_options, read_data, read_optional_data
from engine.app.cli.passphrase import CURRENT, add_gallery_option, new_passphrase, open_gallery
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.gallery.database import NameTaken, require_vacant
from engine.gallery.enrollment import Enrollment, enroll
from engine.gallery.gallery import Gallery
from engine.gallery.reports.overview import present_enrollment, summarise_enrollment
from engine.gallery.settings import EnrollSettings


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="The people to enroll.")
    add_gallery_option(parser)
    parser.add_argument(
        "--fit",
        type=Path,
        metavar="DATA",
        help="Fit and calibrate a new gallery on this, not DATA.",
    )
    add_settings(parser, EnrollSettings)
    add_data_options(parser, "fit")
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    settings, path = read_settings(arguments, EnrollSettings), arguments.gallery
    opening, reading, reading_fit, working = progress.split(1, 1, 1, 7)
    try:
        require_vacant(path)
        gallery, passphrase = Gallery(), new_passphrase(CURRENT)
    except NameTaken:
        gallery, passphrase = open_gallery(path, opening), ""
    data = read_data(arguments.data, arguments, reading)
    fit = read_optional_data(arguments, reading_fit, "fit")

    def enroll_in(target: Gallery) -> Enrollment:
        try:
            return enroll(
                target, data, fit, settings=settings, insisted=vars(arguments), progress=working
            )
        except InputError as error:
            if error.field != "replace":
                raise
            remedy = "Add --replace to overwrite them, or --only-new to pass over them."
            raise InputError(f"{error} {remedy}") from None

    done = enroll_in(gallery)
    if gallery.path is None:
        try:
            gallery.save_as(path, passphrase, working)
        except NameTaken:
            # Another program created it meanwhile. Its encoder holds, so start again with that.
            done = enroll_in(Gallery.open(path, passphrase, working))
    document = present_enrollment(path.name, done, listed=False)
    return Outcome(summarise_enrollment(done), document, {"data": data, "fit": fit}, settings)
