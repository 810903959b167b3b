"""Choosing the thresholds for a capacity.

The choice is remembered for one kind of features, and never carried over to another."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from PySide6.QtGui import QStandardItemModel

from engine.capacity.matchers import (
    ALL_PRESETS,
    PRESET_DIMENSION,
    TYPED,
    Matcher,
    lies_in_extractor_folder,
)
from engine.core.errors import InputError
from engine.data.dataset import Dataset
from gui.inputs.dataset_field import DatasetField
from gui.pages.form import Form
from gui.widgets.fields import ChoiceField
from gui.widgets.preferences import recall, remember

_HELP = (
    "The matcher's operating points. They must come from the feature extractor that made the "
    "embeddings: another model's thresholds give a wrong answer."
)
_DECIMALS = 4  # of a reference set's thresholds, as results show them
SOURCES = ("preset", "thresholds", "reference")


def chosen_datasets(form: Form, name: str) -> tuple[Dataset, ...]:
    """What a field for one dataset or for several holds."""
    field = form.field(name)
    assert isinstance(field, DatasetField)
    return field.datasets()


class ThresholdChoice:
    """The list that says where thresholds come from: a preset, or another field.

    The list is the field "preset". `others` names the fields that its other entries reveal.
    """

    def __init__(self, form: Form, others: Mapping[str, str], presets: Mapping[str, str]) -> None:
        self._form, self._others = form, others
        named = {key: f"Preset: {text}" for key, text in presets.items()}
        options = dict([(None, "Choose…"), *others.items(), *named.items()])
        self.field = form.add("preset", "Thresholds", ChoiceField(options), _HELP)
        self.field.editor.setMaxVisibleItems(len(options))
        self.field.changed.connect(self.reveal)

    def reveal(self) -> None:
        """Show only the field that the choice needs. Call once those fields have been added."""
        for name in self._others:
            self._form.show_field(name, name == self.field.value())

    def offer_presets(self, dimensions: Collection[int]) -> None:
        """Grey out the presets unless they could fit features of all these dimensions."""
        model = self.field.editor.model()
        assert isinstance(model, QStandardItemModel)
        fitting = {*dimensions} <= {PRESET_DIMENSION, 0}  # 0: an older study's, not read yet
        for row in range(1 + len(self._others), model.rowCount()):
            model.item(row).setEnabled(fitting)
            model.item(row).setToolTip(f"For {PRESET_DIMENSION}-d ArcFace or AdaFace features.")

    def preset(self) -> str | None:
        """The value of the setting. Raises InputError while the choice is incomplete."""
        chosen: str | None = self.field.value()
        if chosen is None:
            raise InputError(
                "Choose the thresholds of the extractor that made the embeddings. There is no "
                "default, because another model's give a wrong answer.",
                "preset",
            )
        if chosen in self._others and self._form.value(chosen) == ():
            raise InputError("Type at least one value.", chosen)
        return None if chosen in self._others else chosen

    def restore(self, values: Mapping[str, Any]) -> None:
        """Make the choice that these inputs and settings stand for."""
        given = [name for name in self._others if values.get(name) not in (None, ())]
        self._form.set_values({name: values[name] for name in given})
        self.field.set_value(given[0] if given else values.get("preset"))


class ThresholdMemory:
    """Restores the thresholds last used for the kind of features in "data", and says so."""

    def __init__(self, form: Form, choice: ThresholdChoice) -> None:
        self._form, self._choice = form, choice
        self._chosen_for = ""  # the kind of features on the form when the choice was made
        self._recalled_fmrs = False
        form.changed.connect(self._follow)

    @staticmethod
    def keep(data: Sequence[Dataset], preset: str | None, matcher: Matcher) -> None:
        """Remember the choice for these features; a reference set, by the thresholds it gave."""
        origin = "" if preset or matcher.name == TYPED else matcher.name
        thresholds, fmrs = ((), ()) if preset else (matcher.thresholds, matcher.fmrs)
        choice = json.dumps([preset, thresholds, origin, *fmrs])
        if choice != recall(_key(data)):
            remember(_key(data), choice)

    def _follow(self, name: str) -> None:
        data = chosen_datasets(self._form, "data")
        if name in ("thresholds", "fmrs") and self._recalled_fmrs:
            self._recalled_fmrs = False
            if name == "thresholds":  # they were the FMRs of other cosines
                self._form.set_values({"fmrs": ()})
        if name in SOURCES and self._is_deliberate(name):
            self._chosen_for = _key(data) if data else ""
            self._form.set_hint("preset", "")
        elif name == "data" and data:
            unfit = self._chosen_for not in ("", _key(data))
            if unfit:
                self._form.set_values({"at": None, "intra_angle": None})
            if unfit or self._choice.field.value() is None:
                self._suggest(data)
            self._chosen_for = _key(data)

    def _is_deliberate(self, name: str) -> bool:
        """Whether the user has chosen. A reference set that is merely closed is no choice."""
        chosen = name == self._choice.field.value() and self._form.value(name) is not None
        return name == "preset" or chosen

    def _suggest(self, data: Sequence[Dataset]) -> None:
        values: dict[str, Any] = {}
        hint, fmrs = "", []
        if stored := recall(_key(data)):
            preset, thresholds, origin, *fmrs = json.loads(stored)
            if origin:
                thresholds = [round(threshold, _DECIMALS) for threshold in thresholds]
            values = {"preset": preset, "thresholds": tuple(thresholds)}
            hint = _hint(data, origin)
        elif all(map(lies_in_extractor_folder, data)):
            values = {"preset": ALL_PRESETS}
        self._form.set_values({"thresholds": (), "reference": None})
        self._choice.restore(values)
        self._form.set_values({"fmrs": tuple(fmrs)})
        self._recalled_fmrs = bool(fmrs)
        self._form.set_hint("preset", hint)


def _key(data: Sequence[Dataset]) -> str:
    kinds = {
        f"{one.dimension} {one.extractor.fingerprint if one.extractor else '?'}" for one in data
    }
    return f"capacity thresholds/{', '.join(sorted(kinds))}"


def _hint(data: Sequence[Dataset], origin: str) -> str:
    source = f", from {origin}" if origin else ""
    if all(one.extractor for one in data):
        return f"Your last choice for this extractor{source}."
    return (
        f"Your last choice for {data[0].dimension}-d features{source}. Change it if these come "
        "from another extractor."
    )
