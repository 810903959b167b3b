"""A job together with the ways to show its result, and one call of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Generic, TypeAlias, TypeVar

from engine.datasets.dataset import Dataset
from engine.progress import Progress
from engine.reporting.document import Document
from engine.settings import Settings

Result = TypeVar("Result")
Input: TypeAlias = Dataset | tuple[Dataset, ...] | Path | None
Summary: TypeAlias = dict[str, Any]
"""What `--json` prints: fractions, radians, and None for what the data cannot support."""


@dataclass(frozen=True)
class Analysis(Generic[Result]):
    """An experiment that the window, the command line and studies all run in the same way."""

    name: str  # stored in studies, so it never changes
    settings_type: type[Settings]
    job: Callable[..., Result]  # called as job(**inputs, settings=…, progress=…)
    present: Callable[[Result], Document]
    summarise: Callable[[Result], Summary]


@dataclass(frozen=True)
class Request(Generic[Result]):
    analysis: Analysis[Result]
    inputs: Mapping[str, Input]
    settings: Settings

    def run(self, progress: Progress) -> Result:
        return self.analysis.job(**self.inputs, settings=self.settings, progress=progress)


def deferred(reference: str) -> Callable[..., Any]:
    """The function "module:name", imported at its first call, so that the window starts quickly."""
    return lambda *arguments, **named: resolve_name(reference)(*arguments, **named)
