"""The fields that say where thresholds come from: one list, and under it what that choice needs."""

from collections.abc import Collection, Mapping
from typing import Any

from PySide6.QtGui import QStandardItemModel

from engine.capacity.matchers import PRESET_DIMENSION
from engine.core.errors import InputError
from gui.pages.form import Form
from gui.widgets.fields import ChoiceField

_HELP = (
    "The matcher's operating points. They must come from the feature extractor that made the "
    "embeddings: another model's thresholds give a wrong answer."
)


class ThresholdChoice:
    """The list is the field "preset". `others` names the fields that its other entries reveal."""

    def __init__(self, form: Form, others: Mapping[str, str], presets: Mapping[str, str]) -> None:
        self._form, self._others = form, others
        named = {key: f"Preset: {text}" for key, text in presets.items()}
        options = dict([(None, "Choose…"), *others.items(), *named.items()])
        self.field = form.add("preset", "Thresholds", ChoiceField(options), _HELP)
        self.field.editor.setMaxVisibleItems(len(options))
        self.field.changed.connect(self.reveal)

    def reveal(self) -> None:
        """Call once the other fields have been added."""
        for name in self._others:
            self._form.show_field(name, name == self.field.value())

    def offer_presets(self, dimensions: Collection[int]) -> None:
        """Grey out the presets unless they could fit features of all these dimensions."""
        model = self.field.editor.model()
        assert isinstance(model, QStandardItemModel)
        fitting = all(dimension == PRESET_DIMENSION for dimension in dimensions)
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
