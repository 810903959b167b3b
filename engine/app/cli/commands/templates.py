"""`antipode templates`: a small set's templates and their score matrix."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.app.analyses import TEMPLATES
from engine.app.cli.command import Outcome, outcome_of, require_writable, set_runner
from engine.app.cli.experiment import ExperimentCommand
from engine.core.progress import Progress
from engine.verification.settings import require_export_format
from engine.verification.templates import export_inspection

_COMMAND = ExperimentCommand(TEMPLATES, "Embeddings, or ready-made positive templates.")


def configure(parser: ArgumentParser) -> None:
    _COMMAND.add_options(parser)
    parser.add_argument(
        "--export",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="Write templates and scores (FILE.npz, not encrypted) or the matrix (FILE.csv).",
    )
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    for path in arguments.export:
        require_export_format(path)
        require_writable(path, arguments)
    loading, working, *writing = progress.split(1, 3, *[1] * len(arguments.export))
    request = _COMMAND.request(arguments, loading)
    inspection = request.run(working)
    for path, share in zip(arguments.export, writing, strict=True):
        export_inspection(inspection, path, share.named(f"Writing {path.name}"))
    return outcome_of(request, inspection)
