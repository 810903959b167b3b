"""The open gallery, which the enrollment, verify and search pages share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from engine.core.deferred import deferred
from engine.core.errors import InputError
from engine.core.files import GALLERY_SUFFIX
from engine.core.progress import Progress
from engine.core.wording import counted
from engine.gallery.database import require_gallery, require_vacant
from engine.gallery.gallery import Gallery
from gui.gallery.dialogs import ask_new_passphrase, ask_passphrase
from gui.inputs.workspace import Workspace
from gui.widgets.file_dialogs import ANY_FILE, choose_destination, choose_file
from gui.widgets.jobs import JobRunner
from gui.widgets.recent_files import note_recent
from gui.widgets.text import ask, tell

SAMPLE_TITLE = "Synthetic sample gallery"
_BUSY = "A change to the gallery is still being written. Try again when it is done."
_take_target = deferred("engine.gallery.thresholds:take_target")
Result = TypeVar("Result")
Then = Callable[[], object]


class GallerySession(QObject):
    """Opens, saves and holds the gallery that all gallery pages work on.

    The user's own gallery is always there. The sample's can stand in front of it for a while.
    """

    changed = Signal()  # another gallery is in front, or its contents or file have changed
    switched = Signal()  # just before `changed`, if another gallery is in front
    sample_left = Signal()
    probed = Signal(object)  # a dataset of the user's was verified or searched

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        window = workspace.parent()
        assert isinstance(window, QWidget)
        self._window = window
        self.own = Gallery()
        self._sample: Gallery | None = None
        self._opening: Path | None = None
        self.runner = JobRunner(self)  # opens and saves
        self.runner.failed.connect(self._report)
        self.writers = [self.runner]
        workspace.gallery_extractor = lambda: self.gallery.extractor
        self.portraits: dict[str, str] = {}  # of those enrolled since the gallery came to the front
        self.switched.connect(lambda: self.portraits.clear())

    @property
    def gallery(self) -> Gallery:
        return self._sample or self.own

    @property
    def showing_sample(self) -> bool:
        return self._sample is not None

    @property
    def writing(self) -> bool:
        return any(runner.writing for runner in self.writers)

    def require_idle(self) -> None:
        """Raise InputError during a write, which must end on the gallery that it began on."""
        if self.writing:
            raise InputError(_BUSY, "gallery")

    def show_sample(self, gallery: Gallery) -> None:
        self.require_idle()
        self._sample = gallery
        self.switched.emit()
        self.changed.emit()

    def leave_sample(self) -> None:
        if self.showing_sample and self._idle():
            self._take(self.own)

    def new(self) -> None:
        """Start an empty gallery, which lives in memory until it is saved."""
        if self._idle() and self.may_discard(self.new):
            self._take(Gallery())

    def close(self) -> None:
        """Put the gallery in front away, and forget its key."""
        (self.leave_sample if self.showing_sample else self.new)()

    def browse(self) -> None:
        filters = f"Galleries (*{GALLERY_SUFFIX});;{ANY_FILE}"
        if path := choose_file(self._window, "Open a gallery", filters):
            self.open(path)

    def open(self, path: Path) -> None:
        if self._idle() and self.may_discard(partial(self.open, path)):
            self._start(partial(require_gallery, path), lambda _: self._unlock(path))

    def save_as(self) -> None:
        """Write the gallery in front to a new file. Later changes go there as they are made."""
        if self._idle():
            self._save(self.gallery, lambda: None)

    def take_suggestion(self, then: Then) -> None:
        """Accept the thresholds that the few enrolled people suggest."""

        def finish(_: object) -> None:
            self.changed.emit()
            then()

        if self._idle():
            self._start(partial(_take_target, self.gallery, None, estimate=True), finish)

    def may_discard(self, retry: Then) -> bool:
        """Whether the user's gallery may go now. If they save it first, `retry` follows."""
        people = len(self.own.contents.people) if self.own.contents else 0
        if self.own.path is not None or not people:
            return True
        question = f"Your gallery of {counted(people, 'person', 'people')} has not been saved."
        answer = ask(self._window, question, "Save…", "Discard")
        if answer == "Save…" and self._idle():
            self._save(self.own, retry)
        return answer == "Discard"

    def _idle(self) -> bool:
        if self.writing:
            tell(self._window, _BUSY)
        return not self.writing

    def _take(self, gallery: Gallery) -> None:
        was_sample, self._sample, self.own = self.showing_sample, None, gallery
        if was_sample:
            self.sample_left.emit()
        self.switched.emit()
        self.changed.emit()

    def _unlock(self, path: Path, problem: str = "") -> None:
        def finish(gallery: Gallery) -> None:
            self._take(gallery)
            note_recent(path)

        if passphrase := ask_passphrase(self._window, path.name, problem):
            self._opening = path
            self._start(partial(Gallery.open, path, passphrase), finish)

    def _save(self, gallery: Gallery, then: Then) -> None:
        if gallery.contents is None:
            tell(self._window, "There is nothing to save yet. Enroll someone first.")
            return
        path = choose_destination(
            self._window, "Save the gallery", "people", {GALLERY_SUFFIX: "Gallery"}
        )
        if path is None:
            return
        try:
            require_vacant(path)
        except InputError as error:
            tell(self._window, str(error))
            return

        def finish(_: None) -> None:
            note_recent(path)
            self.changed.emit()
            then()

        if passphrase := ask_new_passphrase(self._window, path.name):
            self._opening = None
            self._start(partial(gallery.save_as, path, passphrase), finish)

    def _start(self, job: Callable[[Progress], Result], finish: Callable[[Result], None]) -> None:
        # Opening counts as writing too: nobody may be enrolled into the gallery that it displaces.
        self.runner.start(job, finish, durable=True)

    def _report(self, message: str, field: str) -> None:
        if field == "passphrase" and self._opening:
            self._unlock(self._opening, message)
        else:
            tell(self._window, message)
