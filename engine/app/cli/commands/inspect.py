"""`antipode inspect`: show how a dataset is read, and optionally save it as a clean .npz."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.app.cli.command import Outcome, require_writable, set_runner
from engine.app.cli.data_options import add_data_options, read_data
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.saving import save_dataset
from engine.readers.inspection import inspect_dataset, present_inspection, summarise_inspection

_ROWS_LISTED = 20


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="Embeddings or photos.")
    parser.add_argument(
        "--out", type=Path, metavar="FILE.npz", help="Also save the usable rows and their labels."
    )
    add_data_options(parser)
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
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
