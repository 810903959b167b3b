"""The commands that embed photos, inspect a dataset and show or repeat a study."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.app.cli.command import Outcome, require_writable, set_runner
from engine.app.cli.options import add_data_options, read_data
from engine.app.studies.locations import follow_study, open_study, relocate, require_unchanged
from engine.app.studies.replay import (
    present_repetitions,
    repeat_study,
    repeated_results,
    summarise_repetitions,
)
from engine.app.studies.reporting import present_study, study_results, summarise_study
from engine.app.studies.study import read_study
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.labels import Labels
from engine.data.saving import save_dataset
from engine.readers.files import holds_photos
from engine.readers.inspection import inspect_dataset, present_inspection, summarise_inspection
from engine.readers.photos.report import present_embedding, summarise_embedding
from resources.default_models import SFACE

_ROWS_LISTED = 20


def configure(name: str, parser: ArgumentParser) -> None:
    """Give `parser` the options and the action of the command `name`."""
    commands = {
        "embed": _configure_embed,
        "inspect": _configure_inspect,
        "run": _configure_run,
        "show": _configure_show,
    }
    commands[name](parser)


def _configure_embed(parser: ArgumentParser) -> None:
    """`antipode embed`: turn photos into a file of embeddings, so that they are read only once."""
    parser.add_argument("photos", type=Path, metavar="FOLDER", help="A folder of photos, or one.")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.npz", help="Where to save the embeddings."
    )
    add_data_options(parser)
    set_runner(parser, _run_embed)


def _run_embed(arguments: Namespace, progress: Progress) -> Outcome:
    photos, out = arguments.photos, arguments.out
    if out.suffix.lower() != ".npz":
        raise InputError(f"Embeddings are saved as .npz. Write --out {out.stem}.npz.")
    require_writable(out, arguments)
    if photos.exists() and not holds_photos(photos):
        raise InputError(f"{photos} holds no photos. Choose a photo, or a folder of them.")
    # With a model named, a folder that also holds .npy files stands for its photos.
    vars(arguments).setdefault("recognizer", SFACE.installed)
    dataset = read_data(photos, arguments, progress)
    if not len(dataset):
        first = dataset.skipped[0]
        raise InputError(
            f"No photo could be used, so nothing was saved. {first.name}: {first.reason}."
        )
    # Scripts can count on the array `identity`, which is blank for a flat folder.
    identities = dataset.identities or Labels.from_texts([None] * len(dataset))
    save_dataset(replace(dataset, identities=identities), out)
    return Outcome(summarise_embedding(dataset), present_embedding(dataset, out), {"data": dataset})


def _configure_inspect(parser: ArgumentParser) -> None:
    """`antipode inspect`: show how a dataset is read, and optionally save it as a clean .npz."""
    parser.add_argument("data", type=Path, metavar="DATA", help="Embeddings or photos.")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE.npz",
        help="Also save the usable samples and their labels.",
    )
    add_data_options(parser)
    set_runner(parser, _run_inspect)


def _run_inspect(arguments: Namespace, progress: Progress) -> Outcome:
    if arguments.out and arguments.out.suffix.lower() != ".npz":
        raise InputError(f"--out writes a NumPy archive, so {arguments.out} must end in .npz.")
    require_writable(arguments.out, arguments)
    reading, inspecting = progress.split(4, 1)
    dataset = read_data(arguments.data, arguments, reading)
    found = inspect_dataset(dataset, inspecting)
    if arguments.out:
        save_dataset(dataset, arguments.out)
    document = present_inspection(found, _ROWS_LISTED)
    return Outcome(summarise_inspection(found), document, {"data": dataset})


def _configure_run(parser: ArgumentParser) -> None:
    """`antipode run`: repeat a saved study."""
    parser.add_argument(
        "study", type=Path, metavar="STUDY", help="Saved by the window or by --keep."
    )
    parser.add_argument(
        "--locate",
        nargs=2,
        type=Path,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="Where an input has moved to. May be repeated.",
    )
    parser.add_argument(
        "--accept-changes", action="store_true", help="Run even if an input has changed."
    )
    set_runner(parser, _run_study)


def _run_study(arguments: Namespace, progress: Progress) -> Outcome:
    study = read_study(arguments.study)
    for old, new in arguments.locate:
        study = relocate(study, old.absolute(), new)
    study = follow_study(study.without_unused, arguments.study.parent)
    if not study.entries:
        raise InputError(f"{arguments.study.name} holds no analysis to run.")
    checking, running = progress.split(1, 20)
    require_unchanged(study, checking, accept_changes=arguments.accept_changes)
    repetitions = repeat_study(study, running)
    document = present_repetitions(f"Study {arguments.study.stem}", repetitions)
    results = partial(repeated_results, repetitions)
    return Outcome(summarise_repetitions(repetitions), document, results=results)


def _configure_show(parser: ArgumentParser) -> None:
    """`antipode show`: the results that a study holds. None of its inputs is read."""
    parser.add_argument(
        "study", type=Path, metavar="STUDY", help="Saved by the window or by --keep."
    )
    set_runner(parser, _show_study)


def _show_study(arguments: Namespace, progress: Progress) -> Outcome:
    study = open_study(arguments.study)
    results = study_results(study.entries)
    document = present_study(f"Study {arguments.study.stem}", results)
    return Outcome(summarise_study(study), document, results=lambda: results)
