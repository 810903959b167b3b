"""What a subcommand is made of. Each module in `commands` has a `configure(parser)`."""

import os
from argparse import SUPPRESS, ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from engine.app.analyses import Input, Request
from engine.core.errors import InputError
from engine.core.files import announce_output
from engine.core.progress import Progress
from engine.core.serialisation import Summary
from engine.core.settings import Setting, Settings
from engine.documents.document import Document

SettingsType = TypeVar("SettingsType", bound=Settings)
_OUTPUT_OPTIONS = ("report", "out", "export", "export_scores", "export_distinct")


@dataclass(frozen=True)
class Outcome:
    """What a command found. `inputs` and `settings` tell a report how to repeat it."""

    summary: Summary
    document: Document
    inputs: Mapping[str, Input] = field(default_factory=dict)
    settings: Settings | None = None


def set_runner(parser: ArgumentParser, run: Callable[[Namespace, Progress], Outcome]) -> None:
    """Make `run` the parser's action, and add the options that every command takes."""
    parser.set_defaults(run=run)
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="Print one JSON object and no more.")
    output.add_argument("--all-rows", action="store_true", help="Print long tables in full.")
    output.add_argument(
        "--report", type=Path, metavar="FILE", help="Also write a report: FILE.html or FILE.pdf."
    )
    output.add_argument(
        "--overwrite",
        action="store_true",
        help="Replace existing files, except galleries and inputs.",
    )


def run_request(request: Request[Any], progress: Progress) -> Outcome:
    return outcome_of(request, request.run(progress))


def outcome_of(request: Request[Any], result: object) -> Outcome:
    analysis = request.analysis
    return Outcome(
        analysis.summarise(result), analysis.present(result), request.inputs, request.settings
    )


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


def add_settings(
    parser: _ActionsContainer, settings_type: type[Settings], omit: Collection[str] = ()
) -> None:
    """Add an option for each setting. One that is not given stays out of the namespace."""
    for name, declared in settings_type.declared().items():
        if name not in omit:
            _add_setting(parser, declared)


def read_settings(arguments: Namespace, settings_type: type[SettingsType]) -> SettingsType:
    return settings_type.from_values(vars(arguments))


def _add_setting(parser: _ActionsContainer, declared: Setting) -> None:
    option = declared.name.replace("_", "-")
    explanation = declared.help
    details: dict[str, Any]
    if declared.kind is bool:
        option = f"no-{option}" if declared.default else option
        explanation = f"Turn off: {explanation}" if declared.default else explanation
        details = {"action": "store_false" if declared.default else "store_true"}
    else:
        if default := declared.format(declared.default):
            explanation += f" Default: {default}."
        placeholder = "|".join(declared.choices) or _placeholder(declared)
        details = {"type": declared.parse, "metavar": placeholder + (",…" if declared.many else "")}
        if declared.many:
            details["action"] = "extend"
    parser.add_argument(
        f"--{option}",
        dest=declared.name,
        default=SUPPRESS,
        help=explanation.replace("%", "%%"),
        **details,
    )


def _placeholder(declared: Setting) -> str:
    if declared.attribute:
        return "COLUMN"
    return {int: "N", float: "X"}.get(declared.kind, declared.name.upper())
