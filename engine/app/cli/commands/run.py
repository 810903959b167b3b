"""`antipode run`: repeat a saved study."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from engine.app.cli.command import Outcome, set_runner
from engine.app.studies.locations import find_stale_inputs, follow_study, relocate
from engine.app.studies.replay import present_repetitions, repeat_study, summarise_repetitions
from engine.app.studies.study import read_study
from engine.core.errors import InputError
from engine.core.progress import Progress


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="A study saved by the window.")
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
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    study = read_study(arguments.study)
    for old, new in arguments.locate:
        study = relocate(study, old.absolute(), new)
    # A dataset that was open but unused need not be found.
    study = follow_study(replace(study, datasets=()), arguments.study.parent)
    if not study.entries:
        raise InputError(f"{arguments.study.name} holds no analysis to run.")
    checking, running = progress.split(1, 20)
    for stale in find_stale_inputs(study, checking):
        if stale.missing:
            raise InputError(f"{stale} Say where it is with --locate OLD NEW.")
        if not arguments.accept_changes:
            raise InputError(
                f"{stale} Point to the original with --locate OLD NEW, or add --accept-changes."
            )
    repetitions = repeat_study(study, running)
    inputs = {
        f"{number}. {one.request.analysis.name}: {name}": value
        for number, one in enumerate(repetitions, 1)
        for name, value in one.request.inputs.items()
    }
    return Outcome(
        summarise_repetitions(repetitions),
        present_repetitions(arguments.study.name, repetitions),
        {"study": arguments.study, **inputs},
    )
