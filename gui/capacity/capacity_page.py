"""The page that estimates how many different people generators can make."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QMenu

from engine.app.analyses import CAPACITY, Request
from engine.capacity.settings import LIVE_SETTINGS, CapacitySettings
from engine.core.arrays import Integers
from engine.core.deferred import deferred
from engine.core.progress import Progress
from engine.data.dataset import Dataset, dataset_names
from engine.data.sample import NARROW_GENERATOR, POPULATION, WIDE_GENERATOR
from engine.data.saving import save_dataset
from gui.capacity.generator_fields import GeneratorFields
from gui.capacity.live_page import LivePage
from gui.capacity.thresholds import ThresholdMemory
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import Finding
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.text import without_mnemonic

if TYPE_CHECKING:
    from engine.capacity.results import CapacityResult

_exportable_rows = deferred("engine.capacity.leakage:exportable_rows")
_MAX_RECOUNTED = 20_000  # photos, up to which the counts follow a threshold without a new run


class CapacityPage(LivePage["CapacityResult"]):
    """Estimates the capacity of generators from their faces, and exports the distinct ones."""

    title = "Generators"
    purpose = (
        "How many different people can a face generator make, and which of several makes the most? "
        "Give embeddings of their faces to get a ranking, a forecast and the paper's upper bound."
    )
    action = "Estimate"
    help_page = "capacity.md"
    analysis = CAPACITY
    live_settings = LIVE_SETTINGS

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._fields = GeneratorFields(self.form, CAPACITY, "by")
        self.thresholds = self._fields.thresholds
        self._add_settings()
        self._memory = ThresholdMemory(self.form, self.thresholds)
        self.export_button = self.results.add_button(
            "Export distinct photos…",
            self._export,
            "Save the distinct faces as a new dataset, without any that may be leaked.",
        )
        self.export_menu = QMenu(self)
        self.finding_changed.connect(self._follow_finding)
        self._follow_finding()

    def restore(self, values: dict[str, Any]) -> None:
        self._fields.restore(values)

    def try_sample(self) -> None:
        population = self.workspace.sample(POPULATION)
        data = [self.workspace.sample(name) for name in (WIDE_GENERATOR, NARROW_GENERATOR)]
        settings = CapacitySettings(by="gender", distinct=True, sample_curve=True, leakage=True)
        self.restore(
            {"data": data, "reference": population, "real": population, **settings.values()}
        )
        self.run()

    @staticmethod
    def revise(
        shown: Finding[CapacityResult], request: Request[CapacityResult]
    ) -> CapacityResult | None:
        from engine.capacity.estimates import revised

        before, settings = shown.request.inputs, request.settings
        if request.inputs != before:
            return None
        data = before["data"]
        assert isinstance(data, tuple)
        assert isinstance(settings, CapacitySettings)
        return revised(shown.result, data, settings)

    def lags(self, result: CapacityResult) -> bool:
        return result.counts_lag

    def completion(
        self, revision: Finding[CapacityResult]
    ) -> Callable[[Progress], CapacityResult] | None:
        from engine.capacity.job import recount  # the job has loaded it

        if sum(one.whole.given for one in revision.result.sets) > _MAX_RECOUNTED:
            return None
        return partial(recount, revision.result, **revision.request.inputs)

    def _add_settings(self) -> None:
        self.form.add_settings(CapacitySettings, "leakage")
        self.add_slider("at", 0.0, 0.9)
        self.add_slider("intra_angle", 0.05, 1.0)
        self.add_slider("quantile", 0.0, 0.5)
        self.form.add_settings(CapacitySettings)
        # Here the headline does not wait for these, as a command's output would.
        self.form.set_values({"distinct": True, "sample_curve": True})

    def _follow_finding(self) -> None:
        self.export_button.setVisible(bool(self._exports()))
        if self.finding is None:
            return
        from engine.capacity.estimates import estimate  # the job has loaded it

        result = self.finding.result
        first = estimate(result.sets[0], result.settings)
        self.sliders["at"].set_automatic(first.threshold)
        self.sliders["intra_angle"].set_automatic(first.intra_angle)
        self._memory.keep(self._found_data(), result.settings.preset, first.matcher)

    def _found_data(self) -> tuple[Dataset, ...]:
        data = self.finding.request.inputs["data"] if self.finding else ()
        assert isinstance(data, tuple)
        return data

    def _exports(self) -> list[tuple[Dataset, Integers]]:
        sets = self.finding.result.sets if self.finding else ()
        pairs = zip(self._found_data(), sets, strict=True)
        return [(dataset, _exportable_rows(one)) for dataset, one in pairs if one.distinct]

    def _export(self) -> None:
        exports = self._exports()
        if len(exports) == 1:
            self._save_distinct(*exports[0])
            return
        menu = self.export_menu
        menu.clear()
        names = dataset_names([dataset for dataset, _ in exports])
        for name, (dataset, rows) in zip(names, exports, strict=True):
            text = f"{without_mnemonic(name)} ({len(rows):,})…"
            menu.addAction(text, partial(self._save_distinct, dataset, rows))
        menu.popup(self.export_button.mapToGlobal(self.export_button.rect().bottomLeft()))

    def _save_distinct(self, dataset: Dataset, rows: Integers) -> None:
        name = f"{dataset.title} distinct"
        if path := choose_destination(self, "Save distinct photos", name, {".npz": "Embeddings"}):
            self.export(lambda _: save_dataset(dataset, path, rows), path)
