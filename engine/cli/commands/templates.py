"""`antipode templates`: a small set's templates and their score matrix."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.command import (
    Outcome,
    add_settings,
    outcome_of,
    read_settings,
    require_writable,
    set_runner,
)
from engine.cli.data_options import add_data_options, read_data
from engine.progress import Progress
from engine.studies.analysis import Request
from engine.templates.analyses import TEMPLATES
from engine.templates.export import export_inspection
from engine.templates.settings import InspectionSettings, require_export_format


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="Embeddings, or ready-made positive templates."
    )
    parser.add_argument(
        "--export",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="Write templates and scores (FILE.npz, not encrypted) or the matrix (FILE.csv).",
    )
    add_settings(parser, InspectionSettings)
    add_data_options(parser)
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    settings = read_settings(arguments, InspectionSettings)
    for path in arguments.export:
        require_export_format(path)
        require_writable(path, arguments)
    loading, working, *writing = progress.split(1, 3, *[1] * len(arguments.export))
    request = Request(TEMPLATES, {"data": read_data(arguments.data, arguments, loading)}, settings)
    inspection = request.run(working)
    for path, share in zip(arguments.export, writing, strict=True):
        export_inspection(inspection, path, share.named(f"Writing {path.name}"))
    return outcome_of(request, inspection)
