"""`antipode capacity`: how many different people one or more generators can make."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from engine.app.analyses import CAPACITY, Request
from engine.app.cli.command import (
    Outcome,
    add_settings,
    outcome_of,
    read_settings,
    require_writable,
    set_runner,
)
from engine.app.cli.data_options import add_data_options, read_many, read_optional_data
from engine.capacity.matchers import ALL_PRESETS, lies_in_extractor_folder
from engine.capacity.settings import CapacitySettings
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.saving import save_dataset


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help="Generated faces. A features folder gives all its files, under all their presets.",
    )
    parser.add_argument(
        "--reference", type=Path, metavar="DATA", help="A labelled set that gives the thresholds."
    )
    parser.add_argument(
        "--real", type=Path, metavar="DATA", help="Real faces, for --distinct and --leakage."
    )
    parser.add_argument(
        "--export-distinct", type=Path, metavar="FILE.npz", help="Save the distinct rows."
    )
    add_settings(parser, CapacitySettings)
    add_data_options(parser, "reference", "real")
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    settings, export = read_settings(arguments, CapacitySettings), arguments.export_distinct
    if export is not None:
        if export.suffix.lower() != ".npz":
            raise InputError(f"The distinct rows are saved as .npz, so {export} cannot hold them.")
        require_writable(export, arguments)
        settings = replace(settings, distinct=True)
    for_data, for_reference, for_real, working = progress.split(2, 1, 1, 16)
    data = tuple(read_many(arguments.data, arguments, for_data))
    reference = read_optional_data(arguments, for_reference, "reference")
    real = read_optional_data(arguments, for_real, "real")
    stated = settings.preset or settings.thresholds or reference is not None
    whole_folders = all(path.is_dir() for path in arguments.data)
    if not stated and whole_folders and all(map(lies_in_extractor_folder, data)):
        settings = replace(settings, preset=ALL_PRESETS)
    if export is not None and len(data) > 1:
        raise InputError("--export-distinct saves the rows of one set. Give one DATA.")
    request = Request(CAPACITY, {"data": data, "reference": reference, "real": real}, settings)
    result = request.run(working)
    if export is not None and (count := result.sets[0].distinct):
        save_dataset(data[0], export, count.rows)
    return outcome_of(request, result)
