"""Asking which models read the photos, by which rules, and what their sub-folders mean."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from engine.core.deferred import deferred
from engine.core.errors import InputError
from engine.core.wording import counted, listed
from engine.data.photo_settings import (
    ALIGNED,
    AUTO,
    CENTRE,
    CONVENTIONS,
    IDENTITY,
    IGNORE,
    LARGEST,
    MODEL_SETTINGS,
    SKIP,
    PhotoSettings,
)
from engine.data.source import Source
from engine.readers.files import joint_title
from engine.readers.photos.folders import FolderOutline, outline_folder
from gui.widgets.fields import ChoiceField, FileField, FormField, SwitchField, setting_field
from gui.widgets.file_dialogs import choose_folder
from gui.widgets.jobs import JobRunner
from gui.widgets.preferences import recall, remember
from gui.widgets.text import label, show_text, tool_button, tooltip
from resources.default_models import SFACE, YUNET, DefaultModel

_ATTRIBUTE = "attribute"
_MEANINGS = {IDENTITY: "People", _ATTRIBUTE: "An attribute", IGNORE: "Nothing"}
_EXAMPLES = 3
_load_models = deferred("engine.readers.photos.models:load_models")
_check_photos = deferred("engine.readers.photos.checking:check_photos")
_DECLARED = PhotoSettings.declared()
_REMEMBERED = ("recognizer", "detector", "convention", "several_faces", "face_confidence")
_MODEL_FILES = "ONNX models (*.onnx);;All files (*)"
_WIDTH = 600
_WELCOME = (
    "Reading photos takes two model files: a recogniser, which turns a face into an embedding, and "
    "a detector, which finds the face. They did not come with this installation, and Antipode "
    "downloads nothing. Choose your own, or an InsightFace pack's folder. OpenCV's are free: save "
    "the .onnx file from each of these pages, and choose them below.\n\n"
    f"Recogniser (SFace): {SFACE.page}\n"
    f"Detector (YuNet): {YUNET.page}"
)
_CONVENTIONS = {AUTO: "Find it out"} | {
    key: f"{way.meaning} ({key})" for key, way in CONVENTIONS.items()
}
_RULES = {
    CENTRE: "Take the one nearest the centre",
    LARGEST: "Take the largest",
    SKIP: "Skip the photo",
}


class LevelRow(QWidget):
    """Asks what one level of sub-folders stands for: people, an attribute or nothing."""

    def __init__(self, title: str, folders: Sequence[str], meaning: str) -> None:
        super().__init__()
        self.name: QLineEdit = QLineEdit(placeholderText="Its name, such as gender")
        self.name.setMinimumWidth(240)
        self.name.setAccessibleName(f"Name of the attribute in {title}")
        self.meaning = ChoiceField(_MEANINGS, self.name)
        self.meaning.editor.setAccessibleName(f"Meaning of {title}")
        self.meaning.set_value(meaning)
        self.name.hide()
        self.meaning.changed.connect(lambda: self.name.setVisible(self._is_attribute()))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(label(f"What do the {title} stand for?"))
        layout.addWidget(self.meaning)
        layout.addWidget(label(listed(folders, _EXAMPLES), "faint"))

    def value(self) -> str:
        if not self._is_attribute():
            return str(self.meaning.value())
        if not self.name.text().strip():
            raise InputError("Give the attribute a name, such as gender.", "folder_levels")
        return self.name.text().strip()

    def _is_attribute(self) -> bool:
        return bool(self.meaning.value() == _ATTRIBUTE)


class LevelsEditor(QWidget):
    """A `LevelRow` for each level of a folder of photos."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[LevelRow] = []
        self._guess: tuple[str, ...] = ()
        self._summary = label("Counting the photos…", "faint")
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addWidget(self._summary)

    def show_outline(self, outline: FolderOutline) -> None:
        self._guess = outline.guess
        flat = "" if outline.levels else ", with no sub-folders and so no identities"
        self._summary.setText(f"{counted(outline.photos, 'photo')}{flat}.")
        for number, (folders, meaning) in enumerate(
            zip(outline.levels, outline.guess, strict=True)
        ):
            title = f"folders at level {number + 1}" if len(outline.levels) > 1 else "sub-folders"
            self.rows.append(LevelRow(title, folders, meaning))
            self._column.addWidget(self.rows[-1])

    def value(self) -> tuple[str, ...]:
        """Each level's meaning. People left as offered stay a guess, which capacity asks about."""
        meanings = tuple(row.value() for row in self.rows)
        return () if meanings == self._guess and IDENTITY in meanings else meanings


def ask_how_to_read(
    parent: QWidget, source: Source, question: InputError | None = None
) -> Source | None:
    """The source with its photo settings, or None for Cancel.

    A folder is checked on a sample first, so that reading it asks nothing more. Loose photos are
    read as the last ones were, unless doing so has raised a `question`.
    """
    known = source.photos if question and source.photos else _recall_settings()
    if not (question or source.paths[0].is_dir()) and _models_at_hand(known):
        return replace(source, photos=known)
    dialog = PhotoDialog(parent, known, source)
    if question:
        dialog.show_problem(str(question), question.field or "")
    settings = dialog.answer()
    return replace(source, photos=settings) if settings else None


def edit_photo_settings(parent: QWidget) -> None:
    """Change what is remembered for the next photos."""
    PhotoDialog(parent, _recall_settings(), Source()).answer()


class PhotoDialog(QDialog):
    """Asks for models and rules, and closes only once they have worked on some of the photos."""

    def __init__(self, parent: QWidget, known: PhotoSettings, source: Source) -> None:
        super().__init__(parent)
        self._source, paths = source, source.paths
        self.setWindowTitle(f"Read {joint_title(paths)}" if paths else "Photo settings")
        self._answer: PhotoSettings | None = None
        self.fields: dict[str, FormField] = {
            "recognizer": FileField("Recogniser", _MODEL_FILES, _when_blank(SFACE)),
            "detector": FileField("Detector", _MODEL_FILES, _when_blank(YUNET)),
            "convention": ChoiceField(_CONVENTIONS),
            "several_faces": ChoiceField(_RULES),
            "face_confidence": setting_field(_DECLARED["face_confidence"]),
        }
        self.aligned = SwitchField("These are aligned crops: do not detect faces")
        self.aligned.changed.connect(self._on_edited)
        self.pack_button = tool_button("Pack…", "Choose an InsightFace folder, such as buffalo_l")
        self.pack_button.clicked.connect(self._browse_pack)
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
            runner.failed.connect(self.show_problem)
            self.finished.connect(runner.cancel)

        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        if not _models_at_hand(known):
            layout.addWidget(label(_WELCOME))
        layout.addLayout(self._form(known))
        if paths:
            layout.addWidget(self.aligned)
        if paths and paths[0].is_dir():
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
            row = QHBoxLayout()
            row.addWidget(field, 1)
            if name == "recognizer":
                row.addWidget(self.pack_button)
            form.addRow(caption := QLabel(_DECLARED[name].label), row)
            caption.setBuddy(field)
        # One model's convention must not pass to the next unnoticed.
        self.fields["recognizer"].changed.connect(lambda: self.fields["convention"].set_value(AUTO))
        return form

    def _browse_pack(self) -> None:
        if folder := choose_folder(self, "Choose a pack of models"):
            self.fields["recognizer"].set_value(folder)
            self.fields["detector"].set_value(None)

    def _on_edited(self) -> None:
        self._checker.cancel()
        self.problem.hide()

    def _check(self) -> None:
        try:
            settings = self._settings()
        except InputError as error:
            self.show_problem(str(error), error.field or "")
        else:
            self.problem.hide()
            source = replace(self._source, photos=settings)
            check = (
                partial(_check_photos, source) if source.path else partial(_load_models, settings)
            )
            self._checker.start(check, lambda _: self._accept(settings))

    def _settings(self) -> PhotoSettings:
        values = {name: field.value() for name, field in self.fields.items()}
        if not (values["recognizer"] or SFACE.installed):
            raise InputError("Choose the recogniser's .onnx file.", "recognizer")
        for name in MODEL_SETTINGS:
            values[name] = values[name] and str(values[name].absolute())
        values["alignment"] = ALIGNED if self.aligned.value() else AUTO
        return PhotoSettings.from_values(values | {"folder_levels": self.levels.value()})

    def _accept(self, settings: PhotoSettings) -> None:
        for name in _REMEMBERED:
            remember(f"photos/{name}", _DECLARED[name].format(getattr(settings, name)))
        self._answer = settings
        self.accept()

    def _show_checking(self, checking: bool) -> None:
        self.action_button.setEnabled(not checking)
        self.action_button.setText("Checking…" if checking else self._action)

    def show_problem(self, message: str, name: str) -> None:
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
    return bool(settings.recognizer or SFACE.installed) and all(Path(one).exists() for one in paths)


def _when_blank(default: DefaultModel) -> str:
    return (
        f"{default.title}, which is included" if default.installed else f"Such as {default.title}"
    )
