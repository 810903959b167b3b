"""What every function of the Python API returns."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from engine.app.analyses import Input
from engine.app.api.arguments import PathLike, as_path, as_settings
from engine.app.assumptions import with_assumptions
from engine.app.report import Reported, write_report
from engine.app.studies.kept import KeptComparison
from engine.app.studies.study import Entry
from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.core.serialisation import Summary, to_json
from engine.core.settings import Settings
from engine.core.wording import without_controls
from engine.documents.document import Document
from engine.documents.figure_settings import FigureFileSettings, FigureSettings
from engine.documents.report_layout import ReportSettings
from engine.documents.text_export import document_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_HEADLINES = 4
_SHOWN_ROWS = 20


class Result:
    """A job's findings. `print` shows them as the command does, and a notebook with figures."""

    def __init__(
        self,
        summarise: Callable[[], Summary],
        present: Callable[[], Document],
        inputs: Mapping[str, Input] | None = None,
        settings: Settings | None = None,
        results: Callable[[], Sequence[Reported]] | None = None,
        entry: Callable[[], Entry] | None = None,
    ) -> None:
        self._entry = entry  # of an experiment, by which it is compared with others
        self._results = results  # a study's, to report in place of the document
        self._summarise, self._present = summarise, present
        self._inputs, self._settings, self._time = inputs or {}, settings, time.time()

    def summary(self) -> Summary:
        """What the command prints with `--json`, as new dicts and lists."""
        summary: Summary = json.loads(to_json(self._summarise()))
        return summary | {"assumptions": list(self._document.assumptions)}

    def figures(self, **settings: Any) -> dict[str, Figure]:
        """Each plot as a new matplotlib figure, by its title. pyplot does not know of them.

        Args:
            **settings: `figure_size` ("single" or "double" column), or `figure_width` in
                millimetres; `figure_height` in millimetres; and `font_size` in points.
        """
        from matplotlib import rc_context

        from engine.documents.chart_export import chart_figure

        chosen = as_settings(FigureSettings, settings)
        figures: dict[str, Figure] = {}
        with rc_context():
            for section in self._document.sections:
                for chart in section.charts:
                    title = chart.title + f" ({section.title})" * (chart.title in figures)
                    figures[title] = chart_figure(chart, chosen)
        return figures

    def save_figures(self, folder: PathLike, **settings: Any) -> list[Path]:
        """Save each plot in a folder, in place of files of the same names, and return the paths.

        Args:
            folder: It is made if it is missing.
            **settings: Those of `figures`, and `figure_format`: "pdf", "svg" or "png".
        """
        from matplotlib import rc_context

        from engine.documents.chart_export import save_figures

        chosen = as_settings(FigureFileSettings, settings)
        with rc_context():
            return save_figures(self._document, as_path(folder), chosen, SILENT)

    def save_report(self, path: PathLike, **settings: Any) -> None:
        """Write a report as .html or .pdf. It replaces any file but a gallery or an input.

        Args:
            path: Where to write.
            **settings: `report_sections`, the titles of the sections to include if not all; and
                `report_faces=True` to show the photos behind the result.
        """
        from matplotlib import rc_context

        chosen, document = as_settings(ReportSettings, settings), self._document
        results = (
            self._results()
            if self._results
            else [Reported.recorded(document, self._inputs, self._settings, SILENT, self._time)]
        )
        with rc_context():
            write_report(as_path(path), results, SILENT, chosen, document.title)

    def __repr__(self) -> str:
        document = self._document
        shown = [f"{one.label}: {one.value}" for one in document.headlines[:_SHOWN_HEADLINES]]
        if warnings := sum(note.warning for note in document.notes):
            shown.append(f"warnings: {warnings}")
        return without_controls(f"<Result “{document.title}” {'; '.join(shown)}>")

    def __str__(self) -> str:
        return document_text(self._document, _SHOWN_ROWS)

    def _repr_html_(self) -> str:
        from matplotlib import rc_context

        from engine.documents.html_report import html_fragment

        with rc_context():
            return html_fragment(self._document.for_print(_SHOWN_ROWS, "summary() has more."))

    @cached_property
    def _document(self) -> Document:
        return with_assumptions(self._present(), self._inputs)


def compare(results: Mapping[str, Result] | Sequence[Result]) -> Result:
    """Set results of one experiment side by side, as the window does with kept ones.

    Args:
        results: Two or more, by their names. Those of a list are named by what differs.
    """
    named = results.items() if isinstance(results, Mapping) else [("", one) for one in results]
    entries = [replace(one._entry(), name=str(name)) for name, one in named if one._entry]
    if len(entries) < max(2, len(results)) or len({one.analysis for one in entries}) > 1:
        raise InputError("Give two or more results of one experiment, such as of `evaluate`.")
    compared = KeptComparison(entries)
    return Result(compared.summary, compared.document, results=lambda: [compared.reported()])
