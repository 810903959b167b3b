"""The page that measures error rates on a labelled dataset."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from PySide6.QtWidgets import QMenu

from engine.app.analyses import EVALUATION, Request
from engine.core.progress import Progress
from engine.data.sample import POPULATION
from engine.methods.registry import methods_named
from engine.verification.settings import (
    EXPORT_FORMATS,
    EvaluationSettings,
    score_files,
)
from engine.verification.several import Several, changing_each
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage, Finding
from gui.verification.leaving_out import LeaveOutMenu, LeftOutField
from gui.verification.method_fields import add_methods_field
from gui.widgets.fields import ChoiceField
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.text import ask

if TYPE_CHECKING:
    from engine.verification.evaluation import Evaluation

    Evaluated: TypeAlias = Evaluation | Several[Evaluation]

# Each protocol goes by the name of the field that only it has.
_PROTOCOLS = {
    None: "All pairs",
    "folds": "All pairs, in folds of people",
    "probes": "References against probes",
    "pairs": "A list of pairs",
}
_USUAL_FOLDS = 5


class EvaluationPage(AnalysisPage["Evaluated"]):
    """Measures the error rates of scoring methods under one protocol, and exports the scores."""

    title = "Error rates"
    purpose = (
        "Measure how often each way of scoring accepts a stranger or rejects the right person, "
        "side by side on the same pairs of a labelled dataset."
    )
    action = "Evaluate"
    needs_people = True
    help_page = "verification.md"
    analysis = EVALUATION

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.form.blockSignals(True)
        self._fill_form()
        self.form.blockSignals(False)
        self._show_relevant_fields()
        self.export_button = self.results.add_button(
            "Export scores", lambda: None, "Write every score of one dataset, for bob or pyeer."
        )
        menu = QMenu(self)
        for kind, text in EXPORT_FORMATS.items():
            menu.addAction(f"{text}…", partial(self._export_scores, kind))
        self.export_button.setMenu(menu)
        self.leave_out_menu = LeaveOutMenu(self)
        self.finding_changed.connect(self._follow_finding)
        self._follow_finding()

    def try_sample(self) -> None:
        sample = self.workspace.sample(POPULATION)
        self.restore({"data": sample, "fit": None, "dev": None, "protected": None, "by": "gender"})
        self.run()

    def restore(self, values: dict[str, Any]) -> None:
        protocol = next((name for name in _PROTOCOLS if name and values.get(name)), None)
        folds = values.get("folds") or _USUAL_FOLDS
        super().restore({**values, "protocol": protocol, "folds": folds})

    def on_changed(self, name: str) -> None:
        if name == "log_histograms" and self.finding and not self.runner.busy:
            self._redraw(self.finding)
        else:
            if name in ("data", "probes"):  # “row 17” would mean another sample
                self.form.set_values({"leave_out": ()})
            self._show_relevant_fields()
            super().on_changed(name)

    def _fill_form(self) -> None:
        form = self.form
        self.add_inputs("data")
        declared = EvaluationSettings.declared()["leave_out"]
        form.add("leave_out", declared.label, LeftOutField(), "Untick a sample to put it back.")
        form.add("protocol", "Protocol", ChoiceField(_PROTOCOLS), "Which pairs are compared.")
        form.add_settings(EvaluationSettings, "folds")
        self.add_inputs("probes", "pairs")
        form.add_settings(EvaluationSettings, "pair_labels")
        add_methods_field(form, EvaluationSettings)
        self.add_inputs("protected")
        form.add_settings(EvaluationSettings, "protected_metric")
        self.add_inputs("fit", "dev")
        form.add_settings(EvaluationSettings, "by")
        form.add_settings(EvaluationSettings, attributes_of=("fit", "dev", "data"))
        form.set_values({"folds": _USUAL_FOLDS})

    def _show_relevant_fields(self) -> None:
        form = self.form
        protocol, methods = form.value("protocol"), methods_named(form.value("methods"))
        for name in filter(None, _PROTOCOLS):
            form.show_field(name, name == protocol)
        fitted = any(method.needs_fitting_set for method in methods)
        form.show_field("fit", protocol != "folds" and fitted)
        form.show_field("dev", protocol != "folds")

    def _redraw(self, finding: "Finding[Evaluated]") -> None:
        """Show the result with the chosen axis. That changes no figure, so it needs no new run."""
        log, stale = self.form.value("log_histograms"), self.results.stale
        settings = replace(_settings(finding), log_histograms=log)
        request = replace(finding.request, settings=settings)
        redrawn = changing_each(finding.result, lambda one: replace(one, settings=settings))
        self.show_finding(Finding.of(request, redrawn))
        self.results.set_stale(stale)

    def _follow_finding(self) -> None:
        finding = self.finding
        self.export_button.setEnabled(bool(finding and not isinstance(finding.result, Several)))

    def _export_scores(self, kind: str) -> None:
        finding, formats = self.finding, {".csv": "CSV"} if kind == "bob-csv" else {".txt": "Text"}
        path = choose_destination(self, "Export scores", "scores", formats)
        if finding is None or path is None:
            return
        methods = _settings(finding).compared(finding.request.inputs.get("protected"))
        files = score_files(path, methods, kind)
        paths = [one for of_method in files.values() for one in of_method]
        # The dialog asked only about the name that was typed.
        taken = [one.name for one in paths if one != path and one.exists()]
        if taken and not ask(self, f"Replace {', '.join(taken)}?", "Replace"):
            return
        self.export(lambda progress: _write_scores(finding.request, path, kind, progress), *paths)


def _settings(finding: "Finding[Evaluated]") -> EvaluationSettings:
    assert isinstance(finding.request.settings, EvaluationSettings)
    return finding.request.settings


def _write_scores(request: "Request[Evaluated]", path: Path, kind: str, progress: Progress) -> None:
    """Export a request's scores. They are not kept, so the same seed makes them again."""
    from engine.verification.experiment import prepare
    from engine.verification.export import export_scores

    preparing, writing = progress.split(1, 10)
    given: dict[str, Any] = {**request.inputs, "settings": request.settings}
    export_scores(prepare(**given, progress=preparing), path, kind, writing)
