"""The gallery that jobs work on: in memory until it is saved, and from then on in its file."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Extractor
from engine.gallery.contents import Contents

if TYPE_CHECKING:
    from engine.gallery.store import GalleryFile


class Gallery:
    """Enrolled people with their encoder and thresholds, in memory or in an encrypted file.

    Safe on any thread. Properties never wait; methods can, and belong on a worker.
    """

    def __init__(self, unsaved_title: str = "Unsaved gallery") -> None:
        self._unsaved_title = unsaved_title
        self._unsaved: Contents | None = None
        self._file: GalleryFile | None = None
        self._turn = threading.Lock()

    @classmethod
    def open(cls, path: Path, passphrase: str, progress: Progress = SILENT) -> Gallery:
        """Unlock and read a gallery file."""
        gallery = cls()
        gallery._file = _file_type().open(path, passphrase, progress.named("Unlocking"))
        return gallery

    @property
    def extractor(self) -> Extractor | None:
        """What made its embeddings, if that is known."""
        return self.contents.extractor if self.contents else None

    @property
    def path(self) -> Path | None:
        return self._file.path if self._file else None

    @property
    def title(self) -> str:
        return self._file.path.name if self._file else self._unsaved_title

    @property
    def contents(self) -> Contents | None:
        """The contents as last seen. None until the first enrollment, which fits the encoder."""
        return self._file.contents if self._file else self._unsaved

    def current(self, progress: Progress = SILENT) -> Contents:
        """The contents with any changes that other programs have made."""
        with self._turn:
            return self._current(progress)

    def create(self, contents: Contents) -> Contents:
        """Take the contents that the first enrollment made."""
        with self._turn:
            if self.contents is not None:
                raise ValueError("the gallery has been created already")
            self._unsaved = contents
            return contents

    def update(
        self, change: Callable[[Contents], Contents], progress: Progress = SILENT
    ) -> Contents:
        """One transaction on the newest contents. `change` must be quick, and keep the encoder."""
        with self._turn:
            if self._file:
                self._file = self._file.updated(change, progress)
                return self._file.contents
            changed = change(self._current(progress))
            progress.check()
            self._unsaved = changed
            return changed

    def save_as(self, path: Path, passphrase: str, progress: Progress = SILENT) -> None:
        """Write a new file under a key of its own, and work on that file from now on."""
        with self._turn:
            # If the file has vanished, what was last read from it can still be rescued.
            lost = self._file if self._file and not self._file.path.exists() else None
            contents = lost.contents if lost else self._current(progress)
            self._file = _file_type().create(path, contents, passphrase, progress.named("Locking"))
            self._unsaved = None

    def rekey(self, passphrase: str, progress: Progress = SILENT) -> Contents:
        """Encrypt the file under a new passphrase and a new data key."""
        with self._turn:
            if self._file is None:
                raise InputError("This gallery has no passphrase yet. Save it to give it one.")
            self._file = self._file.rekeyed(passphrase, progress.named("Locking"))
            return self._file.contents

    def _current(self, progress: Progress) -> Contents:
        if self._file:
            self._file = self._file.refreshed(progress)
        if (contents := self.contents) is None:
            raise InputError("The gallery is empty. Enroll someone, or open a gallery.", "gallery")
        return contents


def _file_type() -> type[GalleryFile]:
    # Imported late: the window holds an empty gallery from the start, and must open quickly.
    from engine.gallery.store import GalleryFile

    return GalleryFile
