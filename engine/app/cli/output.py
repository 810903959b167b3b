"""Running a parsed command, with progress on stderr and its outcome on stdout."""

import sys
import time
from argparse import Namespace

from engine.app.cli.command import Outcome, named_inputs, require_writable
from engine.app.report import require_report_format, write_report
from engine.app.studies.provenance import record_result
from engine.core.files import file_use, protect_inputs
from engine.core.progress import Progress
from engine.core.serialisation import to_json
from engine.core.wording import without_controls
from engine.documents.text_export import document_text

_MAX_ROWS = 50


class _StatusLine:
    """One line of progress that rewrites itself, shown on terminals only."""

    def __init__(self) -> None:
        self._due = time.monotonic() + 0.5
        self._width = 0

    def show(self, fraction: float, stage: str) -> None:
        if time.monotonic() >= self._due and sys.stderr.isatty():
            self._due = time.monotonic() + 0.1
            self._write(f"{without_controls(stage) or 'Working'}: {fraction:.0%}")

    def clear(self) -> None:
        if self._width:
            self._write("")

    def _write(self, text: str) -> None:
        print(text.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        self._width = len(text)


def run_and_print(arguments: Namespace) -> None:
    protect_inputs(named_inputs(arguments))
    require_writable(arguments.report, arguments)
    if arguments.report:
        require_report_format(arguments.report)
    status = _StatusLine()
    progress = Progress(status.show)
    outcome: Outcome | None = None
    finished = False
    try:
        outcome = arguments.run(arguments, progress)
        if outcome and arguments.report:
            record = record_result(outcome.inputs, outcome.settings, progress)
            write_report(arguments.report, outcome.document, record, progress)
        finished = True
    finally:
        status.clear()
        # A change to a gallery is told even if its report then fails.
        if outcome and (finished or file_use().changed_galleries):
            _print(outcome, arguments)


def _print(outcome: Outcome, arguments: Namespace) -> None:
    if arguments.json:
        text = to_json(outcome.summary)
    else:
        most_rows = sys.maxsize if arguments.all_rows else _MAX_ROWS
        text = document_text(outcome.document, most_rows).encode()
    # Bytes, so that the output is UTF-8 whatever the platform takes a pipe's encoding to be.
    sys.stdout.buffer.write(text + b"\n")
    sys.stdout.buffer.flush()
