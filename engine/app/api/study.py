"""Studies: the files in which the window keeps its work."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from engine.app.api.arguments import PathLike, as_path
from engine.app.api.result import Result
from engine.app.studies.locations import open_study, relocate, require_unchanged
from engine.app.studies.replay import (
    present_repetitions,
    repeat_study,
    repeated_results,
    summarise_repetitions,
)
from engine.app.studies.reporting import found_entries, present_study, reported, study_results
from engine.app.studies.study import Entry
from engine.core.files import protect_inputs
from engine.core.workers import as_guest


class Study:
    """A saved study. Opening it reads none of its inputs."""

    def __init__(self, path: PathLike) -> None:
        self._title = f"Study {as_path(path).stem}"
        self._study = open_study(as_path(path)).without_unused
        protect_inputs([as_path(path)])

    @property
    def results(self) -> list[Result]:
        """The stored results, in the order of `antipode show`."""
        return [*map(_stored, found_entries(self._study.entries))]

    def save_report(self, path: PathLike, **settings: Any) -> None:
        """Write one report of all the stored results. Arguments as for `Result.save_report`."""
        results = study_results(self._study.entries)
        whole = partial(present_study, self._title, results)
        Result(dict, whole, results=lambda: results).save_report(path, **settings)

    def repeat(
        self, *, locate: Mapping[PathLike, PathLike] | None = None, accept_changes: bool = False
    ) -> Result:
        """Run every experiment again, as `antipode run` does.

        Args:
            locate: The new places of inputs that have moved, by their old ones.
            accept_changes: Run although an input's hash differs.
        """
        study = self._study
        for old, new in (locate or {}).items():
            study = relocate(study, as_path(old).absolute(), as_path(new))
        with as_guest() as progress:
            require_unchanged(study, progress, accept_changes=accept_changes)
            repetitions = repeat_study(study, progress)
        return Result(
            partial(summarise_repetitions, repetitions),
            partial(present_repetitions, self._title, repetitions),
            results=partial(repeated_results, repetitions),
        )

    def __repr__(self) -> str:
        return f"<{self._title}: {', '.join(one.analysis for one in self._study.entries)}>"


def _stored(entry: Entry) -> Result:
    result = reported(entry)
    return Result(lambda: entry.summary or {}, lambda: result.document, results=lambda: [result])
