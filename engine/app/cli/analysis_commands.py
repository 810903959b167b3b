"""The commands that run one analysis. Their options are made from its declarations."""

import time
from argparse import ArgumentParser, Namespace
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from engine.app.analyses import (
    CAPACITY,
    CURATION,
    EVALUATION,
    IDENTIFICATION,
    TEMPLATES,
    Analysis,
    DeclaredInput,
    Request,
    analysis_named,
    one_or_several,
)
from engine.app.cli.command import Outcome, require_writable, set_runner
from engine.app.cli.keeping import add_keep_options
from engine.app.cli.options import (
    add_data_options,
    add_settings,
    read_data,
    read_many,
    read_settings,
)
from engine.app.studies.study import record_entry
from engine.capacity.matchers import ALL_PRESETS, lies_in_extractor_folder
from engine.capacity.settings import CapacitySettings
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.settings import Settings
from engine.core.wording import counted
from engine.data.dataset import Dataset
from engine.data.saving import save_dataset
from engine.documents.document import Note
from engine.verification.settings import (
    EXPORT_FORMATS,
    EvaluationSettings,
    methods_for_several,
    require_export_format,
    score_files,
)


def configure(name: str, parser: ArgumentParser) -> None:
    """Give `parser` the options and the action of the command `name`."""
    with_own_options = {
        "evaluate": _configure_evaluate,
        "templates": _configure_templates,
        "capacity": _configure_capacity,
        "curate": _configure_curate,
    }
    if name in with_own_options:
        with_own_options[name](parser)
        return
    analysis = analysis_named(name)
    _add_inputs(parser, analysis)
    _add_settings_and_reading(parser, analysis)
    set_runner(parser, partial(_run_analysis, analysis))


def _add_inputs(parser: ArgumentParser, analysis: Analysis[Any], omit: str = "") -> None:
    """Add the first input as the positional argument, and the others as options."""
    for place, declared in enumerate(analysis.inputs):
        if declared.name != omit:
            _add_input(parser, declared, positional=place == 0)


def _add_input(parser: ArgumentParser, declared: DeclaredInput, *, positional: bool) -> None:
    details: dict[str, Any] = {}
    help = declared.option_help or declared.help
    if declared.kind == "datasets":
        details["nargs"] = "+"
    elif declared.several and positional:
        details["nargs"] = "+" if declared.required else "*"
        help += " Several are compared."
    elif declared.several:
        details["action"] = "append"
        help += " Repeat it for each system."
    elif positional and not declared.required:
        details["nargs"] = "?"
    if declared.required and not positional:
        details["required"] = True
    parser.add_argument(
        declared.name if positional else f"--{declared.name.replace('_', '-')}",
        type=Path,
        metavar="FILE" if declared.kind == "file" else "DATA",
        help=help,
        **details,
    )


def _add_settings_and_reading(parser: ArgumentParser, analysis: Analysis[Any]) -> None:
    """Add an option for each setting, and those that say how each dataset is read."""
    add_settings(parser, analysis.settings_type)
    if datasets := [one.name for one in analysis.inputs if one.kind != "file"]:
        add_data_options(parser, *datasets[1:])
    add_keep_options(parser)


def _read_inputs(
    analysis: Analysis[Any], arguments: Namespace, progress: Progress
) -> dict[str, Any]:
    """Load the datasets that the command line names. Plain files stay paths."""
    inputs = {one.name: getattr(arguments, one.name) for one in analysis.inputs}
    datasets = [one for one in analysis.inputs if one.kind != "file"]
    for declared, share in zip(datasets, progress.split(*[1] * len(datasets)), strict=True):
        given, other = inputs[declared.name], "" if declared is datasets[0] else declared.name
        if declared.kind == "datasets":
            inputs[declared.name] = tuple(read_many(given or (), arguments, share, other))
        elif given and declared.several:
            parts = zip(given, share.split(*[1] * len(given)), strict=True)
            inputs[declared.name] = [read_data(one, arguments, part, other) for one, part in parts]
        elif given is not None:
            inputs[declared.name] = read_data(given, arguments, share, other)
    several = (one.name for one in analysis.inputs if one.several)
    return inputs | {name: one_or_several(inputs[name] or ()) for name in several}


def _read_settings(analysis: Analysis[Any], arguments: Namespace) -> Settings:
    values = vars(arguments)
    if analysis in (EVALUATION, IDENTIFICATION) and len(arguments.data) > 1:
        values = methods_for_several(values) | values
    return analysis.settings_type.from_values(values)


def _read_request(
    analysis: Analysis[Any], arguments: Namespace, progress: Progress
) -> Request[Any]:
    """Check the settings, and then load the datasets."""
    settings = _read_settings(analysis, arguments)
    return Request(analysis, _read_inputs(analysis, arguments, progress), settings)


def _outcome(request: Request[Any], result: object) -> Outcome:
    summary, document = request.analysis.summarise(result), request.analysis.present(result)
    entry = partial(record_entry, request, (result, document), time.time())
    return Outcome(summary, document, request.inputs, request.settings, entry=entry)


def _run_analysis(analysis: Analysis[Any], arguments: Namespace, progress: Progress) -> Outcome:
    reading, working = progress.split(1, 15)
    request = _read_request(analysis, arguments, reading)
    return _outcome(request, request.run(working))


def _configure_evaluate(parser: ArgumentParser) -> None:
    """`antipode evaluate`: the error rates of scoring methods on a labelled dataset."""
    _add_inputs(parser, EVALUATION, omit="pairs")
    _add_settings_and_reading(parser, EVALUATION)
    _add_input(parser, EVALUATION.input_named("pairs"), positional=False)
    export = parser.add_argument_group("exporting scores")
    export.add_argument(
        "--export-scores", type=Path, metavar="FILE", help="Write every score, a file per method."
    )
    export.add_argument(
        "--export-format",
        choices=EXPORT_FORMATS,
        help="Default: bob-csv for FILE.csv, and otherwise bob, a label and a score on each line.",
    )
    set_runner(parser, _run_evaluate)


def _run_evaluate(arguments: Namespace, progress: Progress) -> Outcome:
    from engine.verification.evaluation import measure
    from engine.verification.experiment import prepare
    from engine.verification.export import export_scores

    path = arguments.export_scores
    if path is None:
        return _run_analysis(EVALUATION, arguments, progress)
    settings = read_settings(arguments, EvaluationSettings)
    kind = arguments.export_format or ("bob-csv" if path.suffix == ".csv" else "bob")
    if any(len(getattr(arguments, one.name) or ()) > 1 for one in EVALUATION.inputs if one.several):
        raise InputError("--export-scores writes the scores of one system. Give one DATA.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --export-scores the name of a file.")
    for paths in score_files(path, settings.compared(arguments.protected), kind).values():
        for one in paths:
            require_writable(one, arguments)
    reading, preparing, measuring, exporting = progress.split(1, 1, 4, 20)
    inputs = _read_inputs(EVALUATION, arguments, reading)
    experiment = prepare(**inputs, settings=settings, progress=preparing)
    outcome = _outcome(Request(EVALUATION, inputs, settings), measure(experiment, measuring))
    written = export_scores(experiment, path, kind, exporting)
    return replace(outcome, summary=outcome.summary | {"exported": written})


def _configure_templates(parser: ArgumentParser) -> None:
    """`antipode templates`: a small set's templates and their score matrix."""
    _add_inputs(parser, TEMPLATES)
    _add_settings_and_reading(parser, TEMPLATES)
    parser.add_argument(
        "--export",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="Write templates and scores (FILE.npz, not encrypted) or the matrix (FILE.csv).",
    )
    set_runner(parser, _run_templates)


def _run_templates(arguments: Namespace, progress: Progress) -> Outcome:
    from engine.verification.templates import export_inspection

    for path in arguments.export:
        require_export_format(path)
        require_writable(path, arguments)
    loading, working, *writing = progress.split(1, 3, *[1] * len(arguments.export))
    request = _read_request(TEMPLATES, arguments, loading)
    inspection = request.run(working)
    for path, share in zip(arguments.export, writing, strict=True):
        export_inspection(inspection, path, share.named(f"Writing {path.name}"))
    return _outcome(request, inspection)


def _configure_capacity(parser: ArgumentParser) -> None:
    """`antipode capacity`: how many different people one or more generators can make."""
    _add_inputs(parser, CAPACITY)
    parser.add_argument(
        "--export-distinct",
        type=Path,
        metavar="FILE.npz",
        help="Save the distinct samples, without any that --leakage flags.",
    )
    _add_settings_and_reading(parser, CAPACITY)
    set_runner(parser, _run_capacity)


def _run_capacity(arguments: Namespace, progress: Progress) -> Outcome:
    from engine.capacity.leakage import exportable_rows

    settings, export = read_settings(arguments, CapacitySettings), arguments.export_distinct
    if export is not None:
        if export.suffix.lower() != ".npz":
            raise InputError(
                f"The distinct samples are saved as .npz, so {export} cannot hold them."
            )
        require_writable(export, arguments)
        settings = replace(settings, distinct=True)
    reading, working = progress.split(1, 4)
    inputs = _read_inputs(CAPACITY, arguments, reading)
    data, reference = inputs["data"], inputs["reference"]
    stated = settings.preset or settings.thresholds or reference is not None
    whole_folders = all(path.is_dir() for path in arguments.data)
    if not stated and whole_folders and all(map(lies_in_extractor_folder, data)):
        settings = replace(settings, preset=ALL_PRESETS)
    if export is not None and len(data) > 1:
        raise InputError("--export-distinct saves the samples of one set. Give one DATA.")
    request = Request(CAPACITY, inputs, settings)
    result = request.run(working)
    outcome = _outcome(request, result)
    if export is None or (count := result.sets[0].distinct) is None:
        return outcome
    rows = exportable_rows(result.sets[0])
    save_dataset(data[0], export, rows)
    if flagged := count.count - len(rows):
        text = f"{export} lacks {counted(flagged, 'distinct face')} unusually close to real ones."
        return outcome.noting(Note(text))
    return outcome


def _configure_curate(parser: ArgumentParser) -> None:
    """`antipode curate`: a training set from a generator's output."""
    _add_inputs(parser, CURATION)
    group = parser.add_argument_group("taking the set away")
    for option, name, help in (
        ("--out", "LIST.csv", "Write each input row's number, name, whether it is kept, and why."),
        ("--export", "FILE.npz", "Save the kept embeddings with their labels."),
        ("--copy-to", "FOLDER", "Copy the kept photos there. No file is ever replaced."),
    ):
        group.add_argument(option, type=Path, metavar=name, help=help)
    _add_settings_and_reading(parser, CURATION)
    set_runner(parser, _run_curate)


def _run_curate(arguments: Namespace, progress: Progress) -> Outcome:
    from engine.capacity import curation_export as export

    for path, suffix in ((arguments.out, ".csv"), (arguments.export, ".npz")):
        if path is not None:
            export.require_suffix(path, suffix)
            require_writable(path, arguments)
    folder = arguments.copy_to
    reading, working, copying = progress.split(1, 4, bool(folder))
    request = _read_request(CURATION, arguments, reading)
    if folder is not None:
        export.require_copyable(cast(Dataset, request.inputs["data"]), folder)
    curation = request.run(working)
    if arguments.out:
        export.save_list(curation, arguments.out)
    if arguments.export:
        export.save_embeddings(curation, arguments.export)
    outcome = _outcome(request, curation)
    if folder is None:
        return outcome
    copies = export.copy_photos(curation, folder, copying.named("Copying photos"))
    outcome = replace(outcome, summary=outcome.summary | {"copies": asdict(copies)})
    return outcome.noting(Note(str(copies), warning=not copies.whole))
