"""The page that estimates how many different people generators can make."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QMenu

from engine.app.analyses import CAPACITY, Request
from engine.capacity.matchers import PRESET_CHOICES
from engine.capacity.settings import LIVE_SETTINGS, CapacitySettings
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.sample import NARROW_GENERATOR, POPULATION, WIDE_GENERATOR
from engine.data.saving import save_dataset
from gui.capacity.live_page import LivePage
from gui.capacity.thresholds import SOURCES, ThresholdChoice, ThresholdMemory
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import Finding
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.text import without_mnemonic

if TYPE_CHECKING:
    from engine.capacity.results import CapacityResult, Distinct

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
        self._from_folders: set[Dataset] = set()
        self._add_inputs()
        self._add_settings()
        self._memory = ThresholdMemory(self.form, self.thresholds)
        self.export_button = self.results.add_button(
            "Export distinct rows…", self._export, "Save the distinct faces as a new dataset."
        )
        self.export_menu = QMenu(self)
        self.finding_changed.connect(self._follow_finding)
        self._follow_finding()

    def restore(self, values: dict[str, Any]) -> None:
        # New data resets the fields that belong to it, so it goes first.
        self.form.set_values({"data": values.get("data")})
        if values.get("distinct_rows") and not any(map(values.get, SOURCES)):
            values = {**values, "reference": values.get("real")}
        super().restore(values)
        self.form.set_values({"distinct_rows": values.get("distinct_rows", False)})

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
        if request.inputs not in (before, {**before, "reference": None}):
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

    def on_changed(self, name: str) -> None:
        super().on_changed(name)
        if name == "data":
            self._drop_unfit_real_set()
        if name == "reference":
            self.form.set_values({"distinct_rows": False})  # it was said of other photos
        if name in ("data", "real", "reference", "preset"):
            self._follow_inputs()

    def _add_inputs(self) -> None:
        form = self.form
        self.add_inputs("data")
        others = {"reference": "From a reference set of real faces", "thresholds": "Typed cosines"}
        self.thresholds = ThresholdChoice(form, others, PRESET_CHOICES)
        self.add_inputs("reference")
        form.add_settings(CapacitySettings, "distinct_rows", "thresholds", "fmrs")
        form.add_settings(CapacitySettings, "folders_are_people", "by")
        self.add_inputs("real")

    def _add_settings(self) -> None:
        self.form.add_settings(CapacitySettings, "leakage")
        self.add_slider("at", 0.0, 0.9)
        self.add_slider("intra_angle", 0.05, 1.0)
        self.add_slider("quantile", 0.0, 0.5)
        self.form.add_settings(CapacitySettings)
        # Here the headline does not wait for these, as a command's output would.
        self.form.set_values({"distinct": True, "sample_curve": True})
        self.thresholds.reveal()
        self._follow_inputs()

    def _drop_unfit_real_set(self) -> None:
        real, data = self.form.value("real"), self.form.value("data")
        try:
            for dataset in data if real is not None else ():
                dataset.require_comparable(real)
        except InputError:
            self.form.set_values({"real": None})

    def _follow_inputs(self) -> None:
        real = self.form.value("real")
        self.form.show_field("leakage", real is not None)
        source, reference = self.thresholds.field.value(), self.form.value("reference")
        unlabelled = reference is not None and not reference.identity_labels.known.all()
        self.form.show_field("distinct_rows", source == "reference" and unlabelled)
        self.thresholds.offer_presets({one.dimension for one in self.form.value("data")})
        chosen = (*self.form.value("data"), real)
        from_folders = {one for one in chosen if one is not None and one.identities_from_folders}
        if from_folders - self._from_folders:
            self.form.set_values({"folders_are_people": False})  # it was said of other folders
        self._from_folders = from_folders
        self.form.show_field("folders_are_people", bool(from_folders))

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

    def _exports(self) -> list[tuple[Dataset, Distinct]]:
        sets = self.finding.result.sets if self.finding else ()
        pairs = zip(self._found_data(), sets, strict=True)
        return [(dataset, one.distinct) for dataset, one in pairs if one.distinct]

    def _export(self) -> None:
        exports = self._exports()
        if len(exports) == 1:
            self._save_distinct(*exports[0])
            return
        menu = self.export_menu
        menu.clear()
        for dataset, distinct in exports:
            text = f"{without_mnemonic(dataset.title)} ({distinct.count:,})…"
            menu.addAction(text, partial(self._save_distinct, dataset, distinct))
        menu.popup(self.export_button.mapToGlobal(self.export_button.rect().bottomLeft()))

    def _save_distinct(self, dataset: Dataset, distinct: Distinct) -> None:
        name = f"{dataset.title} distinct"
        if path := choose_destination(self, "Save distinct rows", name, {".npz": "Embeddings"}):
            self.export(lambda _: save_dataset(dataset, path, distinct.rows), path)
