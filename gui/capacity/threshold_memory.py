"""Thresholds are remembered for one kind of features, and never carried over to another."""

import json
from collections.abc import Sequence
from typing import Any

from engine.capacity.matchers import ALL_PRESETS, Matcher, lies_in_extractor_folder
from engine.data.dataset import Dataset
from gui.capacity.threshold_choice import ThresholdChoice
from gui.pages.form import Form
from gui.widgets.preferences import recall, remember

_FIELDS = ("preset", "thresholds", "reference")


class ThresholdMemory:
    """Follows the form's "data", and says under the list when the choice is a remembered one."""

    def __init__(self, form: Form, choice: ThresholdChoice) -> None:
        self._form, self._choice = form, choice
        self._chosen_for = ""  # the kind of features on the form when the choice was made
        form.changed.connect(self._follow)

    @staticmethod
    def keep(data: Sequence[Dataset], preset: str | None, matcher: Matcher) -> None:
        """A reference set is remembered by the thresholds that it gave."""
        thresholds = [] if preset else list(matcher.thresholds)
        origin = matcher.name if matcher.fmrs and not preset else ""
        choice = json.dumps([preset, thresholds, origin])
        if choice != recall(_key(data)):
            remember(_key(data), choice)

    def _follow(self, name: str) -> None:
        data = self._form.value("data")
        if name in _FIELDS and self._is_deliberate(name):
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
        return name == "preset" or name == self._choice.field.value()

    def _suggest(self, data: Sequence[Dataset]) -> None:
        values: dict[str, Any] = {}
        hint = ""
        if stored := recall(_key(data)):
            preset, thresholds, origin = json.loads(stored)
            values = {"preset": preset, "thresholds": tuple(thresholds)}
            hint = _hint(data, origin)
        elif all(map(lies_in_extractor_folder, data)):
            values = {"preset": ALL_PRESETS}
        self._form.set_values({"thresholds": (), "reference": None})
        self._choice.restore(values)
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
