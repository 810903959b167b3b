"""`antipode evaluate`: the error rates of scoring methods on a labelled dataset."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.app.analyses import EVALUATION
from engine.app.cli.command import Outcome, outcome_of, read_settings, require_writable, set_runner
from engine.app.cli.experiment import FIT, ExperimentCommand
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.verification.evaluation import measure
from engine.verification.experiment import prepare
from engine.verification.export import export_scores
from engine.verification.settings import EXPORT_FORMATS, EvaluationSettings, score_files

_OTHER_DATA = FIT | {
    "probes": "Compare each of these samples with each of DATA's.",
    "dev": "Fix thresholds on these people, and measure at them on DATA.",
}
_COMMAND = ExperimentCommand(EVALUATION, "Samples with identities.", _OTHER_DATA)


def configure(parser: ArgumentParser) -> None:
    _COMMAND.add_options(parser)
    parser.add_argument(
        "--pairs", type=Path, metavar="FILE", help="Compare only the pairs that this file lists."
    )
    export = parser.add_argument_group("exporting scores")
    export.add_argument(
        "--export-scores", type=Path, metavar="FILE", help="Write every score, a file per method."
    )
    export.add_argument(
        "--export-format",
        choices=EXPORT_FORMATS,
        help="Default: bob-csv for FILE.csv, and otherwise bob, a label and a score on each line.",
    )
    set_runner(parser, _run)


def _run(arguments: Namespace, progress: Progress) -> Outcome:
    settings = read_settings(arguments, EvaluationSettings)
    path = arguments.export_scores
    kind = arguments.export_format or ("bob-csv" if path and path.suffix == ".csv" else "bob")
    if path and path.is_dir():
        raise InputError(f"{path} is a folder. Give --export-scores the name of a file.")
    for paths in score_files(path, settings.methods, kind).values() if path else ():
        for one in paths:
            require_writable(one, arguments)
    reading, preparing, measuring, exporting = progress.split(1, 1, 4, 20 * bool(path))
    request = _COMMAND.request(arguments, reading, pairs=arguments.pairs)
    inputs: Mapping[str, Any] = request.inputs
    experiment = prepare(**inputs, settings=settings, progress=preparing)
    outcome = outcome_of(request, measure(experiment, measuring))
    if path is None:
        return outcome
    written = export_scores(experiment, path, kind, exporting)
    return replace(outcome, summary=outcome.summary | {"exported": written})
