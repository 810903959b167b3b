"""The page that makes a training set from a generator's output."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QMenu

from engine.app.analyses import CURATION, Request
from engine.capacity.curation_settings import CurationSettings
from engine.core.deferred import deferred
from engine.data.sample import POPULATION, WIDE_GENERATOR
from gui.capacity.generator_fields import GeneratorFields
from gui.capacity.thresholds import ThresholdMemory
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.widgets.file_dialogs import choose_destination, choose_folder

if TYPE_CHECKING:
    from engine.capacity.curation import Curation

_save_list = deferred("engine.capacity.curation_export:save_list")
_save_embeddings = deferred("engine.capacity.curation_export:save_embeddings")
_copy_photos = deferred("engine.capacity.curation_export:copy_photos")


class CuratePage(AnalysisPage["Curation"]):
    """Keeps the faces that are unlike each other and unlike real ones, and exports them."""

    title = "Curate"
    purpose = (
        "Turn a generator's output into a training set: no two faces alike, nobody who resembles "
        "a real person, and balanced if you wish. Your originals stay as they are."
    )
    action = "Curate"
    help_page = "curate.md"
    analysis = CURATION

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._fields = GeneratorFields(self.form, CURATION, "balance")
        self.form.add_settings(CurationSettings)
        self._memory = ThresholdMemory(self.form, self._fields.thresholds)
        self.export_menu = QMenu(self)
        self.export_menu.addAction("List with reasons (CSV)…", self._export_list)
        self.export_menu.addAction("Kept embeddings…", self._export_embeddings)
        self._copying = self.export_menu.addAction("Copies of the kept photos…", self._copy)
        self.export_button = self.results.add_button("Export", lambda: None, "Take the set away.")
        self.export_button.setMenu(self.export_menu)
        self.finding_changed.connect(self._follow_finding)
        self._follow_finding()

    def request(self) -> Request[Curation]:
        inputs, preset = self.form.inputs(), self._fields.thresholds.preset()
        return Request(CURATION, inputs, self.form.settings(CurationSettings, preset=preset))

    def restore(self, values: dict[str, Any]) -> None:
        self._fields.restore(values)

    def try_sample(self) -> None:
        population, data = map(self.workspace.sample, (POPULATION, WIDE_GENERATOR))
        settings = CurationSettings(balance="gender")
        self.restore(
            {"data": data, "reference": population, "real": population, **settings.values()}
        )
        self.run()

    def _follow_finding(self) -> None:
        self.export_button.setVisible(self.finding is not None)
        if self.finding is not None:
            found = self.finding.result
            self._copying.setVisible(found.data.photo_folder is not None)
            self._memory.keep([found.data], found.settings.preset, found.matcher)

    def _export_list(self) -> None:
        self._save(_save_list, "Save the list", {".csv": "CSV"})

    def _export_embeddings(self) -> None:
        self._save(_save_embeddings, "Save the kept embeddings", {".npz": "Embeddings"})

    def _save(
        self, save: Callable[[Curation, Path], None], title: str, kinds: dict[str, str]
    ) -> None:
        if self.finding is None:
            return
        found = self.finding.result
        if path := choose_destination(self, title, f"{found.data.title} curated", kinds):
            self.export(lambda _: save(found, path), path)

    def _copy(self) -> None:
        if self.finding is None:
            return
        found = self.finding.result
        if folder := choose_folder(self, "Copy the kept photos to"):
            self.results.exporter.start_with_message(
                lambda progress: str(_copy_photos(found, folder, progress.named("Copying photos")))
            )
