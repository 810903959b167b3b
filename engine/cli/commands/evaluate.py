"""`antipode evaluate`: the error rates of scoring methods on a labelled dataset."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.cli.command import (
    Outcome,
    add_settings,
    outcome_of,
    read_settings,
    require_writable,
    set_runner,
)
from engine.cli.data_options import add_data_options, read_data, read_optional_data
from engine.progress import Progress
from engine.studies.analysis import Request
from engine.verification.analyses import EVALUATION
from engine.verification.evaluation import measure
from engine.verification.experiment import prepare
from engine.verification.export import export_scores
from engine.verification.export_files import EXPORT_FORMATS, score_files
from engine.verification.settings import EvaluationSettings

_OTHER_DATA = {
    "fit": "Other people, to fit the encoder on. Default: half of DATA's people.",
    "probes": "Compare each of these samples with each of DATA's.",
    "dev": "Fix thresholds on these people, and measure at them on DATA.",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="Samples with identities.")
    for name, explanation in _OTHER_DATA.items():
        parser.add_argument(f"--{name}", type=Path, metavar="DATA", help=explanation)
    parser.add_argument(
        "--pairs", type=Path, metavar="FILE", help="Compare only the pairs that this file lists."
    )
    add_settings(parser, EvaluationSettings)
    add_data_options(parser, *_OTHER_DATA)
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
    for paths in score_files(path, settings.methods, kind).values() if path else ():
        for one in paths:
            require_writable(one, arguments)
    reading, preparing, measuring, exporting = progress.split(1, 1, 4, 20 * bool(path))
    inputs: dict[str, Any] = {"data": read_data(arguments.data, arguments, reading)}
    inputs |= {name: read_optional_data(arguments, reading, name) for name in _OTHER_DATA}
    inputs["pairs"] = arguments.pairs
    experiment = prepare(**inputs, settings=settings, progress=preparing)
    outcome = outcome_of(Request(EVALUATION, inputs, settings), measure(experiment, measuring))
    if path is None:
        return outcome
    written = export_scores(experiment, path, kind, exporting)
    return replace(outcome, summary=outcome.summary | {"exported": written})
