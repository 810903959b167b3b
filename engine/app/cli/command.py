"""What every command shares: its output options, progress on stderr, and its outcome on stdout."""

import os
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from engine.app.analyses import Input
from engine.app.assumptions import with_assumptions
from engine.app.cli.figures import add_figure_options, check_figure_options, write_figures
from engine.app.cli.keeping import check_keep_options, keep
from engine.app.cli.options import add_settings, read_settings
from engine.app.report import Reported, require_report_format, write_report
from engine.app.studies.study import Entry
from engine.core.errors import InputError
from engine.core.files import announce_output, file_use, protect_inputs
from engine.core.progress import Progress
from engine.core.serialisation import Summary, to_ascii_json
from engine.core.settings import Settings
from engine.core.streams import is_terminal, print_output
from engine.core.wording import counted, without_controls
from engine.documents.document import Document, Note
from engine.documents.report_layout import ReportSettings
from engine.documents.text_export import document_text

_OUTPUT_OPTIONS = (
    "report",
    "figures",
    "out",
    "export",
    "export_scores",
    "export_distinct",
    "copy_to",
    "keep",
)
_MAX_ROWS = 50


@dataclass(frozen=True)
class Outcome:
    """What a command found. `inputs` and `settings` tell a report how to repeat it."""

    summary: Summary
    document: Document
    inputs: Mapping[str, Input] = field(default_factory=dict)
    settings: Settings | None = None
    results: Callable[[], Sequence[Reported]] | None = None  # a study's, to report in its place
    entry: Callable[[Progress], Entry] | None = None  # of an analysis, for a study to keep

    def noting(self, note: Note) -> "Outcome":
        """The same outcome with a further note, such as one on a file that was written."""
        notes = (*self.document.notes, note)
        return replace(self, document=structs.replace(self.document, notes=notes))


def set_runner(parser: ArgumentParser, run: Callable[[Namespace, Progress], Outcome]) -> None:
    """Make `run` the parser's action, and add the options that every command takes."""
    parser.set_defaults(run=run)
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="Print one JSON object and no more.")
    output.add_argument("--all-rows", action="store_true", help="Print long tables in full.")
    output.add_argument(
        "--report", type=Path, metavar="FILE", help="Also write a report: FILE.html or FILE.pdf."
    )
    add_settings(output, ReportSettings)
    output.add_argument(
        "--overwrite",
        action="store_true",
        help="Replace existing files, except galleries and inputs.",
    )
    add_figure_options(parser)


def named_inputs(arguments: Namespace) -> list[Path]:
    """Every path on the command line that is not an output, the gallery included."""
    given = (value for name, value in vars(arguments).items() if name not in _OUTPUT_OPTIONS)
    values = (one for value in given for one in (value if isinstance(value, list) else [value]))
    return [one for one in values if isinstance(one, Path)]


def require_writable(path: Path | None, arguments: Namespace) -> None:
    """Refuse an output file before the work is done, if it could not be written afterwards."""
    if path is None:
        return
    announce_output(path)
    if os.path.lexists(path) and not arguments.overwrite:
        raise InputError(f"{path} exists. Choose another name, or add --overwrite to replace it.")


class _StatusLine:
    """One line of progress that rewrites itself, shown on terminals only."""

    def __init__(self) -> None:
        self._due = time.monotonic() + 0.5
        self._width = 0

    def show(self, fraction: float, stage: str) -> None:
        if time.monotonic() >= self._due and is_terminal(sys.stderr):
            self._due = time.monotonic() + 0.1
            self._write(f"{without_controls(stage) or 'Working'}: {fraction:.0%}")

    def clear(self) -> None:
        if self._width:
            self._write("")

    def _write(self, text: str) -> None:
        print(text.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        self._width = len(text)


def run_and_print(arguments: Namespace) -> None:
    """Run the parsed command, write any report and figures, and print its outcome."""
    protect_inputs(named_inputs(arguments))
    require_writable(arguments.report, arguments)
    if arguments.report:
        require_report_format(arguments.report)
    elif name := next((one for one in ReportSettings.declared() if one in arguments), None):
        raise InputError(f"--{name.replace('_', '-')} needs --report FILE.", name)
    check_figure_options(arguments)
    check_keep_options(arguments)
    status = _StatusLine()
    progress = Progress(status.show)
    outcome: Outcome | None = None
    finished = False
    try:
        found: Outcome = arguments.run(arguments, progress)
        outcome = replace(found, document=with_assumptions(found.document, found.inputs))
        if outcome.entry and arguments.keep:
            keep(outcome.entry(progress), arguments)
        if arguments.report:
            _report(outcome, arguments, progress)
        if arguments.figures:
            saved = write_figures(outcome.document, arguments, progress)
            told = Note(f"Saved {counted(len(saved), 'figure')} in {arguments.figures}.")
            outcome = replace(outcome, summary=outcome.summary | {"figures": saved}).noting(told)
        finished = True
    except InputError as error:
        finished = error.field == "report_sections"  # they are known only once the work is done
        raise
    finally:
        status.clear()
        # A change to a gallery is told even if its report then fails.
        if outcome and (finished or file_use().changed_galleries):
            _print(outcome, arguments)


def _report(outcome: Outcome, arguments: Namespace, progress: Progress) -> None:
    document = outcome.document
    results = (
        outcome.results()
        if outcome.results
        else [Reported.recorded(document, outcome.inputs, outcome.settings, progress)]
    )
    chosen = read_settings(arguments, ReportSettings)
    write_report(arguments.report, results, progress, chosen, document.title)


def _print(outcome: Outcome, arguments: Namespace) -> None:
    if arguments.json:
        text = to_ascii_json(outcome.summary | {"assumptions": outcome.document.assumptions})
    else:
        max_rows = sys.maxsize if arguments.all_rows else _MAX_ROWS
        text = document_text(outcome.document, max_rows)
    print_output(text)
