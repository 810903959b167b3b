"""The commands that work on a gallery: `enroll`, `verify`, `identify` and `gallery`.

A passphrase comes from the environment or a prompt, and never from an argument.
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from getpass import getpass
from pathlib import Path
from typing import TypeVar

from engine.app.cli.command import Outcome, require_writable, set_runner
from engine.app.cli.options import (
    add_data_options,
    add_settings,
    read_data,
    read_optional_data,
    read_settings,
)
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.serialisation import Summary
from engine.core.settings import Settings
from engine.core.streams import is_terminal
from engine.data.dataset import Dataset
from engine.documents.document import Document, Headline, Note
from engine.gallery.contents import Contents
from engine.gallery.create import as_applied
from engine.gallery.database import NameTaken, require_gallery, require_vacant
from engine.gallery.export import export_templates, require_export_format
from engine.gallery.gallery import Gallery
from engine.gallery.matching import identify, verify
from engine.gallery.reports.overview import (
    present_enrollment,
    present_gallery,
    summarise_enrollment,
    summarise_gallery,
    summarise_listing,
)
from engine.gallery.reports.probes import Portraits
from engine.gallery.reports.search import present_search, summarise_search
from engine.gallery.reports.verification import present_verification, summarise_verification
from engine.gallery.settings import (
    ESTIMATE,
    NO_RECOVERY,
    OLD_COPIES,
    WHAT_AN_EXPORT_REVEALS,
    CalibrationSettings,
    EnrollSettings,
    IdentifySettings,
    ThresholdSettings,
    VerifySettings,
    require_strong,
)
from engine.gallery.thresholds import take_target, type_threshold

Result = TypeVar("Result")
CURRENT = "ANTIPODE_PASSPHRASE"
NEW = "ANTIPODE_NEW_PASSPHRASE"


def configure(name: str, parser: ArgumentParser) -> None:
    """Give `parser` the options and the action of the command `name`."""
    commands = {
        "enroll": _configure_enroll,
        "verify": _configure_verify,
        "identify": _configure_identify,
        "gallery": _configure_gallery,
    }
    commands[name](parser)


def _configure_enroll(parser: ArgumentParser) -> None:
    """`antipode enroll`: store people in a gallery, which is created if it does not exist."""
    parser.add_argument("data", type=Path, metavar="DATA", help="The people to enroll.")
    _add_gallery_option(parser)
    parser.add_argument(
        "--fit",
        type=Path,
        metavar="DATA",
        help="Fit and calibrate a new gallery on this, not DATA.",
    )
    add_settings(parser, EnrollSettings)
    add_data_options(parser, "fit")
    set_runner(parser, _run_enroll)


def _run_enroll(arguments: Namespace, progress: Progress) -> Outcome:
    from engine.gallery.enrollment import Enrollment, enroll

    settings, path = read_settings(arguments, EnrollSettings), arguments.gallery
    opening, reading_fit, reading, working = progress.split(1, 1, 1, 7)
    try:
        require_vacant(path)
        gallery, passphrase = Gallery(), _new_passphrase(CURRENT)
    except NameTaken:
        gallery, passphrase = _open_gallery(path, opening), ""
    fit = read_optional_data(arguments, reading_fit, "fit")
    like = gallery.extractor or (fit.extractor if fit else None)
    data = read_data(arguments.data, arguments, reading, like=like)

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
    return Outcome(
        summarise_enrollment(done),
        document,
        {"data": data, "fit": fit},
        as_applied(settings, done.contents),
    )


def _configure_probe_command(
    parser: ArgumentParser,
    settings_type: type[Settings],
    job: Callable[..., Result],
    present: Callable[[Result, Portraits], Document],
    summarise: Callable[[Result], Summary],
) -> None:
    """Set up a command that compares probes with a gallery by `job`."""

    def run(arguments: Namespace, progress: Progress) -> Outcome:
        settings = read_settings(arguments, settings_type)
        opening, reading, scoring = progress.split(1, 1, 2)
        gallery = _open_gallery(arguments.gallery, opening)
        data = read_data(arguments.data, arguments, reading, like=gallery.extractor)
        result = job(gallery, data, settings=settings, progress=scoring)
        return Outcome(summarise(result), present(result, {}), {"data": data}, settings)

    parser.add_argument("data", type=Path, metavar="DATA", help="The probes.")
    _add_gallery_option(parser)
    add_settings(parser, settings_type)
    add_data_options(parser)
    set_runner(parser, run)


def _configure_verify(parser: ArgumentParser) -> None:
    """`antipode verify`: score each probe against the identity that it claims."""
    _configure_probe_command(
        parser, VerifySettings, verify, present_verification, summarise_verification
    )


def _configure_identify(parser: ArgumentParser) -> None:
    """`antipode identify`: list each probe's best candidates in a gallery."""
    _configure_probe_command(parser, IdentifySettings, identify, present_search, summarise_search)


def _configure_gallery(parser: ArgumentParser) -> None:
    """`antipode gallery`: list, remove, rename, rekey, calibrate and export."""
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(name: str, run: Callable[[Namespace, Progress], Outcome], help: str) -> ArgumentParser:
        action = actions.add_parser(name, help=help, description=help)
        explanation = f"The gallery file. {CURRENT} replaces the prompt."
        action.add_argument("gallery", type=Path, metavar="G", help=explanation)
        set_runner(action, run)
        return action

    add("list", _list, "Show who is enrolled, the encoder and the thresholds.")
    removing = add("remove", _remove, "Remove people, leaving nothing of their records.")
    removing.add_argument("names", nargs="+", metavar="NAME", help="As “gallery list” shows it.")
    renaming = add("rename", _rename, "Give a person another name.")
    renaming.add_argument("old", metavar="OLD", help="As “gallery list” shows it.")
    renaming.add_argument("new", metavar="NEW", help="A name that nobody else has.")
    add("rekey", _rekey, f"Set a new passphrase and a new data key. {NEW} replaces the prompt.")
    calibrating = add(
        "calibrate",
        _calibrate,
        "Set the thresholds: from DATA (at the gallery's own target FMR unless --fmr is given), "
        "from the stored calibration (--fmr alone), from few enrolled people (--estimate), or as "
        "typed.",
    )
    calibrating.add_argument("data", type=Path, nargs="?", metavar="DATA", help="Labelled samples.")
    add_settings(calibrating, CalibrationSettings)
    add_settings(calibrating, ThresholdSettings)
    calibrating.add_argument("--estimate", action="store_true", help=ESTIMATE)
    add_data_options(calibrating)
    exporting = add("export", _export, "Write names and negative templates, unencrypted.")
    exporting.epilog = WHAT_AN_EXPORT_REVEALS
    exporting.add_argument("--out", type=Path, required=True, metavar="FILE", help=".npz or .csv")


def _list(arguments: Namespace, progress: Progress) -> Outcome:
    contents = _open_gallery(arguments.gallery, progress).current(progress)
    return Outcome(summarise_listing(contents), present_gallery(arguments.gallery.name, contents))


def _remove(arguments: Namespace, progress: Progress) -> Outcome:
    from engine.gallery.enrollment import remove

    gallery = _open_gallery(arguments.gallery, progress)
    removed, contents = remove(gallery, arguments.names, progress)
    return _brief(arguments, {"removed": removed, "total": len(contents.people)})


def _rename(arguments: Namespace, progress: Progress) -> Outcome:
    from engine.gallery.enrollment import rename

    gallery = _open_gallery(arguments.gallery, progress)
    contents = rename(gallery, arguments.old, arguments.new, progress)
    return _brief(arguments, {"renamed": 1, "total": len(contents.people)})


def _rekey(arguments: Namespace, progress: Progress) -> Outcome:
    contents = _open_gallery(arguments.gallery, progress).rekey(_new_passphrase(NEW), progress)
    note = Note(f"The gallery has its new passphrase. {OLD_COPIES}")
    return _brief(arguments, {"total": len(contents.people)}, note)


def _export(arguments: Namespace, progress: Progress) -> Outcome:
    require_writable(arguments.out, arguments)
    require_export_format(arguments.out)
    count = export_templates(_open_gallery(arguments.gallery, progress), arguments.out, progress)
    done = _brief(arguments, {"exported": count}, Note(WHAT_AN_EXPORT_REVEALS, warning=True))
    return Outcome(done.summary | {"warning": WHAT_AN_EXPORT_REVEALS}, done.document)


def _calibrate(arguments: Namespace, progress: Progress) -> Outcome:
    contents, data = _set_thresholds(arguments, progress)
    document = present_gallery(arguments.gallery.name, contents, listed=False)
    return Outcome(summarise_gallery(contents), document, {"data": data})


def _set_thresholds(arguments: Namespace, progress: Progress) -> tuple[Contents, Dataset | None]:
    """The gallery with its new thresholds, and any dataset that they come from."""
    from engine.gallery.calibration import calibrate

    settings = read_settings(arguments, CalibrationSettings)
    typed = read_settings(arguments, ThresholdSettings)
    measured = arguments.data is not None or "fmr" in arguments or arguments.estimate
    if arguments.estimate and arguments.data is not None:
        raise InputError("--estimate is for a gallery that has no DATA to calibrate on.")
    if measured == (typed.threshold is not None):
        raise InputError("Give either DATA, --estimate and/or --fmr, or else --threshold.")
    if measured and "method" in arguments:
        raise InputError("--method goes with --threshold. A calibration sets all thresholds.")
    opening, reading, working = progress.split(1, 1, 8)
    gallery = _open_gallery(arguments.gallery, opening)
    if typed.threshold is not None:
        return type_threshold(gallery, typed.method, typed.threshold, working), None
    if "fmr" not in arguments:
        settings = replace(settings, fmr=gallery.current().target_fmr)
    if arguments.data is None:
        return take_target(gallery, settings.fmr, working, estimate=arguments.estimate), None
    data = read_data(arguments.data, arguments, reading, like=gallery.extractor)
    return calibrate(gallery, data, settings=settings, progress=working), data


def _brief(arguments: Namespace, counts: dict[str, int], *notes: Note) -> Outcome:
    headlines = tuple(Headline(name.title(), f"{count:,}") for name, count in counts.items())
    return Outcome(counts, Document(arguments.gallery.name, headlines, notes))


def _add_gallery_option(parser: ArgumentParser) -> None:
    explanation = f"The gallery file. {CURRENT} replaces the prompt for its passphrase."
    parser.add_argument("--gallery", type=Path, required=True, metavar="G", help=explanation)


def _open_gallery(path: Path, progress: Progress) -> Gallery:
    require_gallery(path, progress)
    passphrase = os.environ.get(CURRENT) or _prompt("Passphrase: ", CURRENT)
    return Gallery.open(path, passphrase, progress)


def _new_passphrase(variable: str) -> str:
    """The value of the environment variable, or else one that is typed twice."""
    if given := os.environ.get(variable):
        require_strong(given)
        return given
    typed = _prompt(f"{NO_RECOVERY}\nNew passphrase: ", variable)
    require_strong(typed)
    if _prompt("Once more: ", variable) != typed:
        raise InputError("The two passphrases differ. Nothing was changed.")
    return typed


def _prompt(text: str, variable: str) -> str:
    typed = ""
    if is_terminal(sys.stdin):
        try:
            typed = getpass(text)
        except EOFError:
            raise KeyboardInterrupt from None
    if not typed:
        raise InputError(f"A passphrase is needed. Type it at a terminal, or set {variable}.")
    return typed
