"""`antipode gallery`: list, remove, rekey, calibrate and export."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from engine.app.cli.command import (
    Outcome,
    add_settings,
    read_settings,
    require_writable,
    set_runner,
)
from engine.app.cli.data_options import add_data_options, read_data
from engine.app.cli.passphrase import CURRENT, NEW, new_passphrase, open_gallery
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.documents.document import Document, Headline, Note
from engine.gallery.calibration import calibrate
from engine.gallery.contents import Contents
from engine.gallery.enrollment import remove
from engine.gallery.export import export_templates, require_export_format
from engine.gallery.reports.overview import present_gallery, summarise_gallery
from engine.gallery.settings import (
    OLD_COPIES,
    WHAT_AN_EXPORT_REVEALS,
    CalibrationSettings,
    ThresholdSettings,
)
from engine.gallery.thresholds import take_target, type_threshold


def configure(parser: ArgumentParser) -> None:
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
    add("rekey", _rekey, f"Set a new passphrase and a new data key. {NEW} replaces the prompt.")
    calibrating = add(
        "calibrate",
        _calibrate,
        "Set the thresholds: from DATA (at the gallery's own target FMR unless --fmr is given), "
        "from the stored calibration (--fmr alone), or as typed.",
    )
    calibrating.add_argument("data", type=Path, nargs="?", metavar="DATA", help="Labelled rows.")
    add_settings(calibrating, CalibrationSettings)
    add_settings(calibrating, ThresholdSettings)
    add_data_options(calibrating)
    exporting = add("export", _export, "Write names and negative templates, unencrypted.")
    exporting.epilog = WHAT_AN_EXPORT_REVEALS
    exporting.add_argument("--out", type=Path, required=True, metavar="FILE", help=".npz or .csv")


def _list(arguments: Namespace, progress: Progress) -> Outcome:
    contents = open_gallery(arguments.gallery, progress).current(progress)
    names = [contents.people.names[place] for place in contents.people.alphabetical()]
    summary = {"identities": names, **summarise_gallery(contents)}
    return Outcome(summary, present_gallery(arguments.gallery.name, contents))


def _remove(arguments: Namespace, progress: Progress) -> Outcome:
    gallery = open_gallery(arguments.gallery, progress)
    removed, contents = remove(gallery, arguments.names, progress)
    return _brief(arguments, {"removed": removed, "total": len(contents.people)})


def _rekey(arguments: Namespace, progress: Progress) -> Outcome:
    contents = open_gallery(arguments.gallery, progress).rekey(new_passphrase(NEW), progress)
    note = Note(f"The gallery has its new passphrase. {OLD_COPIES}")
    return _brief(arguments, {"total": len(contents.people)}, note)


def _export(arguments: Namespace, progress: Progress) -> Outcome:
    require_writable(arguments.out, arguments)
    require_export_format(arguments.out)
    count = export_templates(open_gallery(arguments.gallery, progress), arguments.out, progress)
    done = _brief(arguments, {"exported": count}, Note(WHAT_AN_EXPORT_REVEALS, warning=True))
    return Outcome(done.summary | {"warning": WHAT_AN_EXPORT_REVEALS}, done.document)


def _calibrate(arguments: Namespace, progress: Progress) -> Outcome:
    contents = _set_thresholds(arguments, progress)
    document = present_gallery(arguments.gallery.name, contents, listed=False)
    return Outcome(summarise_gallery(contents), document)


def _set_thresholds(arguments: Namespace, progress: Progress) -> Contents:
    settings = read_settings(arguments, CalibrationSettings)
    typed = read_settings(arguments, ThresholdSettings)
    measured = arguments.data is not None or "fmr" in arguments
    if measured == (typed.threshold is not None):
        raise InputError("Give either DATA and/or --fmr, or else --threshold.")
    if measured and "method" in arguments:
        raise InputError("--method goes with --threshold. A calibration sets both thresholds.")
    opening, reading, working = progress.split(1, 1, 8)
    gallery = open_gallery(arguments.gallery, opening)
    if typed.threshold is not None:
        return type_threshold(gallery, typed.method, typed.threshold, working)
    if arguments.data is None:
        return take_target(gallery, settings.fmr, working)
    if "fmr" not in arguments:
        settings = replace(settings, fmr=gallery.current().target_fmr)
    data = read_data(arguments.data, arguments, reading)
    return calibrate(gallery, data, settings=settings, progress=working)


def _brief(arguments: Namespace, counts: dict[str, int], *notes: Note) -> Outcome:
    headlines = tuple(Headline(name.title(), f"{count:,}") for name, count in counts.items())
    return Outcome(counts, Document(arguments.gallery.name, headlines, notes))
