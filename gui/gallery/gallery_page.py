"""What the pages that work on the open gallery have in common."""

from collections.abc import Sequence
from pathlib import Path

from engine.core.deferred import deferred
from engine.core.files import is_gallery
from engine.core.settings import Settings
from engine.data.dataset import Dataset
from engine.gallery.gallery import Gallery
from gui.gallery.fields import GalleryField, RowsField
from gui.gallery.session import GallerySession
from gui.inputs.workspace import Workspace
from gui.pages.page import Page

enroll = deferred("engine.gallery.enrollment:enroll")


class GalleryPage(Page):
    """A page on the open gallery. Its form starts with that, a dataset, and the rows to take."""

    help_page = "enrollment.md"
    settings_type: type[Settings]

    def __init__(self, workspace: Workspace, data_title: str, data_help: str) -> None:
        super().__init__(workspace)
        self.session = workspace.shared(GallerySession)
        self.form.add("gallery", "", GalleryField(self.session))
        self._data = self.form.add_dataset("data", data_title, data_help)
        rows = self.settings_type.declared()["rows"]
        self.rows = self.form.add("rows", rows.label, RowsField(rows, self.dataset), rows.help)
        self.session.sample_left.connect(self._put_samples_away)
        self.session.switched.connect(self.results.clear)  # no names of a closed gallery stay

    def dataset(self) -> Dataset | None:
        return next(iter(self._data.datasets()), None)

    def gallery_for(self, data: Dataset) -> Gallery:
        """The gallery to use: for the user's own data never the sample's, which is not kept."""
        if self.session.showing_sample and not data.is_sample:
            self.session.require_idle()
            self.session.leave_sample()
        return self.session.gallery

    def fill_for_sample(self, name: str, **values: object) -> None:
        data = {"data": self.workspace.sample(name), "fit": None}
        self.form.set_values(data | self.settings_type().values() | values)

    def on_changed(self, name: str) -> None:
        if name == "data":
            self.rows.follow_dataset()
            data = self.dataset()
            if data is not None and self.is_private(data):
                self.workspace.opener.keep_private(data)
            if data is not None and not self.session.writing:
                self.gallery_for(data)

    def is_private(self, data: Dataset) -> bool:
        """Whether the path of data that is chosen here may well bear somebody's name."""
        return data.people < 2

    def take_drop(self, paths: Sequence[Path]) -> bool:
        gallery = next((path for path in paths if is_gallery(path)), None)
        if gallery is not None:
            self.wants_attention.emit()
            data = [path for path in paths if not is_gallery(path)]
            self.workspace.opener.open_paths(data, self._data.take)
            self.session.open(gallery)
        return gallery is not None

    def _put_samples_away(self) -> None:
        if (data := self.dataset()) is not None and data.is_sample:
            self.form.set_values({"data": None})
