"""Error rates from the score files of other systems."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.app.analyses import SCORES
from engine.data.source import TableFormat
from engine.readers.scores.settings import ScoreSettings
from engine.verification.score_sample import write_sample_scores
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.widgets.fields import ChoiceField, setting_field

if TYPE_CHECKING:
    from engine.verification.scores import ScoreReport  # noqa: F401
    from engine.verification.several import Several  # noqa: F401

_ONE_FILE, _TWO_FILES = ("scores", "dev"), ("genuine", "impostor", "dev_genuine", "dev_impostor")


class ScoresPage(AnalysisPage["ScoreReport | Several[ScoreReport]"]):
    """Measures error rates from one score file, or from genuine and impostor files."""

    title = "Score files"
    purpose = (
        "Measure the error rates of any other system from its scores: files as bob and pyeer "
        "write them, a table with labels, or a score matrix."
    )
    action = "Measure"
    help_page = "score-files.md"
    analysis = SCORES

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        form = self.form
        kinds = {_ONE_FILE: "One file", _TWO_FILES: "Genuine and impostor files"}
        form.add("files", "Scores come in", ChoiceField(kinds))
        self.add_inputs("scores", "genuine", "impostor")
        form.add_settings(ScoreSettings, "distance")
        self.add_inputs("dev", "dev_genuine", "dev_impostor")
        reading = TableFormat.declared()
        form.add_settings(ScoreSettings, omit=reading)
        for name, declared in reading.items():
            form.add(name, declared.label, setting_field(declared), declared.help, advanced=True)
        self._show_fields()

    def try_sample(self) -> None:
        development, test = write_sample_scores()
        self.restore(ScoreSettings().values() | {"scores": test, "dev": development})
        self.run()

    def restore(self, values: dict[str, Any]) -> None:
        super().restore({"files": _TWO_FILES if values.get("genuine") else _ONE_FILE} | values)

    def take_drop(self, paths: Sequence[Path]) -> bool:
        """Put files into the first empty field. Genuine and impostor files, the user must sort."""
        fields = [name for name in self.form.value("files") if not name.startswith("dev")]
        empty = [name for name in fields if self.form.value(name) is None]
        if len(paths) == 1 or len(fields) == 1:
            self.form.set_values({(empty or fields)[0]: tuple(paths)})
        else:
            self.show_problem("Drop the genuine and the impostor files on their own fields.")
        return True

    def on_changed(self, name: str) -> None:
        super().on_changed(name)
        if name == "files":
            self._show_fields()

    def _show_fields(self) -> None:
        shown = self.form.value("files")
        for name in (*_ONE_FILE, *_TWO_FILES):
            self.form.show_field(name, name in shown)
