"""Asking which models read the photos, and by which rules."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QVBoxLayout, QWidget

from engine.errors import InputError
from engine.photos.folders import joint_title, outline_folder
from engine.photos.settings import (
    AUTO,
    CENTRE,
    CONVENTIONS,
    LARGEST,
    MODEL_SOURCES,
    SKIP,
    PhotoSettings,
)
from engine.studies.analysis import deferred
from gui.jobs import JobRunner
from gui.photos.levels_editor import LevelsEditor
from gui.preferences import recall, remember
from gui.widgets.fields import ChoiceField, Field, FileField, SwitchField, setting_field
from gui.widgets.text import label, show_text, tooltip

_load_models = deferred("engine.photos.models:load_models")
_DECLARED = PhotoSettings.declared()
_REMEMBERED = ("recognizer", "detector", "convention", "several_faces", "face_confidence")
_MODEL_FILES = "ONNX models (*.onnx);;All files (*)"
_WIDTH = 600
_WELCOME = (
    "Reading photos takes two model files: a recogniser, which turns a face into an embedding, and "
    "a detector, which finds the face. Antipode includes no models and downloads nothing. "
    "OpenCV's are free: save the .onnx file from each of these pages, and choose them below.\n\n"
    f"Recogniser (SFace): {MODEL_SOURCES['recognizer']}\n"
    f"Detector (YuNet): {MODEL_SOURCES['detector']}"
)
_CONVENTIONS = {AUTO: "Find it from the model"} | {
    key: f"{way.title}: {way.meaning}" for key, way in CONVENTIONS.items()
}
_RULES = {
    CENTRE: "Take the one nearest the centre",
    LARGEST: "Take the largest",
    SKIP: "Skip the photo",
}


def ask_photo_settings(parent: QWidget, paths: Sequence[Path]) -> PhotoSettings | None:
    """The settings with which to read photos or a folder, or None for Cancel."""
    known = _recall_settings()
    if not paths[0].is_dir() and _models_at_hand(known):
        return known
    return PhotoDialog(parent, known, paths).answer()


def edit_photo_settings(parent: QWidget) -> None:
    """Change what is remembered for the next photos."""
    PhotoDialog(parent, _recall_settings(), ()).answer()


class PhotoDialog(QDialog):
    """It closes only once the models have been loaded and found to work."""

    def __init__(self, parent: QWidget, known: PhotoSettings, paths: Sequence[Path]) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Read {joint_title(paths)}" if paths else "Photo settings")
        self._answer: PhotoSettings | None = None
        self.fields: dict[str, Field] = {
            "recognizer": FileField("Recogniser", _MODEL_FILES, "Such as SFace"),
            "detector": FileField("Detector", _MODEL_FILES, "YuNet"),
            "convention": ChoiceField(_CONVENTIONS),
            "several_faces": ChoiceField(_RULES),
            "face_confidence": setting_field(_DECLARED["face_confidence"]),
        }
        self.aligned = SwitchField("These are aligned 112×112 crops: do not detect faces")
        self.levels = LevelsEditor()
        self.problem = label(role="problem")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self._action = "Read" if paths else "Save"
        self.action_button = buttons.addButton(self._action, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._check)
        buttons.rejected.connect(self.reject)

        self._checker, self._lister = JobRunner(self), JobRunner(self)
        self._checker.busy_changed.connect(self._show_checking)
        for runner in (self._checker, self._lister):
            runner.failed.connect(self._show_problem)
            self.finished.connect(runner.cancel)

        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        if not _models_at_hand(known):
            layout.addWidget(label(_WELCOME))
        layout.addLayout(self._form(known))
        if paths and paths[0].is_dir():
            layout.addWidget(self.aligned)
            layout.addWidget(self.levels)
            self._lister.start(partial(outline_folder, paths[0]), self.levels.show_outline)
        layout.addWidget(self.problem)
        layout.addStretch()
        layout.addWidget(buttons)
        self.problem.hide()
        self.resize(_WIDTH, self.heightForWidth(_WIDTH))

    def answer(self) -> PhotoSettings | None:
        self.exec()
        self.deleteLater()
        return self._answer

    def event(self, event: QEvent) -> bool:
        handled = super().event(event)
        if event.type() == QEvent.Type.LayoutRequest:
            # A window does not grow with wrapped text by itself.
            self.resize(self.width(), self.heightForWidth(self.width()))
        return handled

    def _form(self, known: PhotoSettings) -> QFormLayout:
        form = QFormLayout()
        for name, field in self.fields.items():
            field.set_value(getattr(known, name))
            field.setToolTip(tooltip(_DECLARED[name].help))
            field.changed.connect(self._on_edited)
            form.addRow(_DECLARED[name].label, field)
        # One model's convention must not pass to the next unnoticed.
        self.fields["recognizer"].changed.connect(lambda: self.fields["convention"].set_value(AUTO))
        return form

    def _on_edited(self) -> None:
        self._checker.cancel()
        self.problem.hide()

    def _check(self) -> None:
        try:
            settings = self._settings()
        except InputError as error:
            self._show_problem(str(error), error.field or "")
        else:
            self.problem.hide()
            self._checker.start(partial(_load_models, settings), lambda _: self._accept(settings))

    def _settings(self) -> PhotoSettings:
        values = {name: field.value() for name, field in self.fields.items()}
        if not values["recognizer"]:
            raise InputError("Choose the recogniser's .onnx file.", "recognizer")
        for name in MODEL_SOURCES:
            values[name] = values[name] and str(values[name].absolute())
        return PhotoSettings.from_values(values | {"folder_levels": self.levels.value()})

    def _accept(self, settings: PhotoSettings) -> None:
        for name in _REMEMBERED:
            remember(f"photos/{name}", _DECLARED[name].format(getattr(settings, name)))
        self._answer = replace(settings, detector=None) if self.aligned.value() else settings
        self.accept()

    def _show_checking(self, checking: bool) -> None:
        self.action_button.setEnabled(not checking)
        self.action_button.setText("Checking the models…" if checking else self._action)

    def _show_problem(self, message: str, name: str) -> None:
        show_text(self.problem, message)
        if name in self.fields:
            self.fields[name].setFocus()


def _recall_settings() -> PhotoSettings:
    texts = {name: recall(f"photos/{name}") for name in _REMEMBERED}
    try:
        return PhotoSettings.from_values(
            {name: _DECLARED[name].parse(text) for name, text in texts.items() if text}
        )
    except InputError:  # the preferences were edited by hand
        return PhotoSettings()


def _models_at_hand(settings: PhotoSettings) -> bool:
    paths = filter(None, (settings.recognizer, settings.detector))
    return bool(settings.recognizer) and all(Path(path).is_file() for path in paths)
