"""The fields that the pages on generators share: their faces, thresholds and groups."""

from collections.abc import Mapping
from typing import Any

from engine.app.analyses import Analysis
from engine.capacity.matchers import PRESET_CHOICES
from engine.core.errors import InputError
from engine.data.dataset import Dataset
from gui.capacity.thresholds import SOURCES, ThresholdChoice, chosen_datasets
from gui.pages.form import Form


class GeneratorFields:
    """Adds the generated faces, their thresholds and the real faces, and keeps them consistent.

    `grouping` names the setting whose attribute can be predicted from a labelled set.
    """

    def __init__(self, form: Form, analysis: Analysis[Any], grouping: str) -> None:
        self._form = form
        self._from_folders: set[Dataset] = set()
        settings = analysis.settings_type
        form.add_input(analysis.input_named("data"))
        others = {"reference": "From a reference set of real faces", "thresholds": "Typed cosines"}
        self.thresholds = ThresholdChoice(form, others, PRESET_CHOICES)
        form.add_input(analysis.input_named("reference"))
        form.add_settings(settings, "distinct_rows", "thresholds", "fmrs", "folders_are_people")
        form.add_input(analysis.input_named("predict_from"))
        form.add_settings(settings, grouping, attributes_of=("predict_from", "data"))
        form.add_input(analysis.input_named("real"))
        self.thresholds.reveal()
        self._follow_inputs()
        form.changed.connect(self._follow)
        # Typed cosines that the choice has just revealed bring the field for their FMRs with them.
        self.thresholds.field.changed.connect(lambda: form.show_applying(settings))

    def restore(self, values: Mapping[str, Any]) -> None:
        """Set the whole form from a request's inputs and settings."""
        # A new dataset resets the fields that belong to it, so datasets go first.
        form, confirmed = self._form, ("distinct_rows", "folders_are_people")
        form.set_values({name: values.get(name) for name in ("data", "predict_from")})
        if values.get("distinct_rows") and not any(map(values.get, SOURCES)):
            values = {**values, "reference": values.get("real")}
        form.set_values(values)
        self.thresholds.restore(values)
        form.set_values({name: values.get(name, False) for name in confirmed})

    def _follow(self, name: str) -> None:
        if name == "data":
            self._drop_unfit("real")
            self._drop_unfit("predict_from")
        if name == "reference":
            self._form.set_values({"distinct_rows": False})  # it was said of other photos
        if name in ("data", "real", "reference", "preset"):
            self._follow_inputs()

    def _drop_unfit(self, name: str) -> None:
        try:
            for other in chosen_datasets(self._form, name):
                for dataset in chosen_datasets(self._form, "data"):
                    dataset.require_comparable(other)
        except InputError:
            self._form.set_values({name: None})

    def _follow_inputs(self) -> None:
        form = self._form
        source, reference = self.thresholds.field.value(), form.value("reference")
        unlabelled = reference is not None and not reference.identity_labels.known.all()
        form.show_field("distinct_rows", source == "reference" and unlabelled)
        data = chosen_datasets(form, "data")
        self.thresholds.offer_presets({one.dimension for one in data})
        chosen = (*data, *chosen_datasets(form, "real"))
        from_folders = {one for one in chosen if one.identities_from_folders}
        if from_folders - self._from_folders:
            form.set_values({"folders_are_people": False})  # it was said of other folders
        self._from_folders = from_folders
        form.show_field("folders_are_people", bool(from_folders))
