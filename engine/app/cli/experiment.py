"""Commands that run one analysis on DATA and on further datasets that options name."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engine.app.analyses import Analysis, Input, Request
from engine.app.cli.command import Outcome, add_settings, read_settings, run_request, set_runner
from engine.app.cli.data_options import add_data_options, read_data, read_optional_data
from engine.core.progress import Progress

FIT = {"fit": "Other people, to fit on. Default: half of DATA's people."}


@dataclass(frozen=True)
class ExperimentCommand:
    """`others` are the further datasets, with their explanations."""

    analysis: Analysis[Any]
    data_help: str
    others: Mapping[str, str] = field(default_factory=dict)

    def configure(self, parser: ArgumentParser) -> None:
        """For a command that has no options of its own."""
        self.add_options(parser)
        set_runner(parser, self._run)

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("data", type=Path, metavar="DATA", help=self.data_help)
        for name, explanation in self.others.items():
            parser.add_argument(f"--{name}", type=Path, metavar="DATA", help=explanation)
        add_settings(parser, self.analysis.settings_type)
        add_data_options(parser, *self.others)

    def request(self, arguments: Namespace, progress: Progress, **files: Input) -> Request[Any]:
        """Check the settings, and then load the datasets."""
        settings = read_settings(arguments, self.analysis.settings_type)
        first, *shares = progress.split(1, *[1] * len(self.others))
        inputs: dict[str, Input] = {"data": read_data(arguments.data, arguments, first)}
        for name, share in zip(self.others, shares, strict=True):
            inputs[name] = read_optional_data(arguments, share, name)
        return Request(self.analysis, inputs | files, settings)

    def _run(self, arguments: Namespace, progress: Progress) -> Outcome:
        reading, working = progress.split(1, 15)
        return run_request(self.request(arguments, reading), working)
