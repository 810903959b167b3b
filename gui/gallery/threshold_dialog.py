"""Asking how a gallery's thresholds are to be set."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from engine.core.deferred import deferred
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import round_percent
from engine.data.dataset import Dataset
from engine.gallery.contents import Contents
from engine.gallery.gallery import Gallery
from engine.gallery.rows import has_unlabelled_rows
from engine.gallery.settings import CalibrationSettings, ThresholdSettings
from gui.gallery.dialog import CheckedDialog
from gui.inputs.workspace import Workspace
from gui.pages.form import Form
from gui.widgets.fields import ChoiceField

_FIELDS = {
    "calibrate": ("data", "fmr", "distinct_rows", "trust_labels"),
    "retarget": ("target",),
    "type": ("method", "threshold"),
}
_calibrate = deferred("engine.gallery.calibration:calibrate")
_take_target = deferred("engine.gallery.thresholds:take_target")
_type_threshold = deferred("engine.gallery.thresholds:type_threshold")


class ThresholdDialog(CheckedDialog):
    """Once confirmed, `job` makes the change."""

    job: Callable[[Progress], Contents]

    def __init__(
        self, parent: QWidget, workspace: Workspace, gallery: Gallery, data: Dataset | None
    ) -> None:
        self.form = form = Form(workspace)
        super().__init__(parent, "Threshold", "Set the threshold", form)
        self._gallery = gallery
        self.resize(420, 300)
        contents = gallery.contents
        assert contents is not None
        decision = contents.decision("negative")
        points = decision.calibration.points if decision.calibration else ()
        ways = {
            "calibrate": "Calibrate on a dataset",
            **({"retarget": "Take another FMR of the last calibration"} if points else {}),
            "type": "Type a threshold",
        }
        form.add("way", "How", ChoiceField(ways))
        form.add_dataset("data", "Calibration data", "Faces like the probes that will come.")
        form.add_settings(CalibrationSettings)
        targets = {point.target: round_percent(point.target) for point in points}
        form.add("target", "Target FMR", ChoiceField(targets))
        form.add_settings(ThresholdSettings)
        form.set_values({"data": data, "fmr": contents.target_fmr, "target": contents.target_fmr})
        if points and decision.threshold is None:
            form.set_values({"way": "retarget"})
        form.changed.connect(self._show_fields)
        self._show_fields()

    def check(self) -> None:
        way, gallery = self.form.value("way"), self._gallery
        if way == "calibrate":
            if (data := self.form.value("data")) is None:
                raise InputError("Choose the calibration data.")
            settings = self.form.settings(CalibrationSettings)
            self.job = lambda progress: _calibrate(
                gallery, data, settings=settings, progress=progress
            )
        elif way == "retarget":
            self.job = partial(_take_target, gallery, self.form.value("target"))
        else:
            typed = self.form.settings(ThresholdSettings)
            if typed.threshold is None:
                raise InputError("Type the threshold.")
            self.job = partial(_type_threshold, gallery, typed.method, typed.threshold)

    def _show_fields(self) -> None:
        for way, names in _FIELDS.items():
            for name in names:
                self.form.show_field(name, way == self.form.value("way"))
        if not has_unlabelled_rows(self.form.value("data")):
            self.form.show_field("distinct_rows", False)
