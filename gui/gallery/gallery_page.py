"""What the pages that work on the open gallery have in common."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from engine.core.deferred import deferred
from engine.core.files import is_gallery
from engine.core.settings import Settings
from engine.data.dataset import Dataset
from engine.gallery.gallery import Gallery
from engine.gallery.settings import ESTIMATE, MAIN_SCORE
from gui.gallery.fields import GalleryField, RowsField
from gui.gallery.session import GallerySession
from gui.inputs.workspace import Workspace
from gui.pages.page import Page
from gui.widgets.fields import TextField
from gui.widgets.text import button

read_like = deferred("engine.readers.loading:read_like")
enroll = deferred("engine.gallery.enrollment:enroll")
_FEW_PHOTOS = 20


class GalleryPage(Page):
    """A page on the open gallery. Its form starts with that, a dataset, and the rows to take."""

    help_page = "enrollment.md"
    settings_type: type[Settings]

    def __init__(self, workspace: Workspace, data_title: str, data_help: str) -> None:
        super().__init__(workspace)
        self.session = workspace.shared(GallerySession)
        self.form.add("gallery", "", GalleryField(self.session))
        self._data = self.form.add_dataset("data", data_title, data_help)
        browse = partial(workspace.opener.browse_files, self._data.take)
        self.photos_button = button("Choose photos…", browse, "Or drop them on the window.")
        self.form.add_widget(self.photos_button)
        self.personal: Dataset | None = None  # the chosen data, if it is one person's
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
            self._keep_personal(data)
            if data is not None and not self.session.writing:
                self.gallery_for(data)

    def offer_suggestion(self, then: Callable[[], object]) -> None:
        """Add the button that takes a suggested threshold, shown while there is one."""
        session = self.session
        self.suggestion_button = self.results.add_button(
            "Use suggested threshold", partial(session.take_suggestion, then), ESTIMATE
        )

        def follow() -> None:
            contents = session.gallery.contents
            suggested = contents and contents.decision(MAIN_SCORE).suggestion
            self.suggestion_button.setVisible(bool(suggested))

        session.changed.connect(follow)
        follow()

    def run_on_enter(self, name: str) -> TextField:
        """Let Enter in a text field press the primary button."""
        field = self.form.field(name)
        assert isinstance(field, TextField)
        field.editor.returnPressed.connect(self.primary_button.click)
        return field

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

    def _keep_personal(self, data: Dataset | None) -> None:
        """Offer one person's few photos on no other page, and close them when the next come."""
        before, self.personal = (
            self.personal,
            data if data is not None and _is_personal(data) else None,
        )
        if self.personal is not None:
            self.workspace.unlist(self.personal)
        if before is not None and before is not data:
            self.workspace.close(before)

    def _put_samples_away(self) -> None:
        if (data := self.dataset()) is not None and data.is_sample:
            self.form.set_values({"data": None})


def _is_personal(data: Dataset) -> bool:
    """Whether it is a single probe, or a few photos that name nobody else."""
    few = data.photo_folder is not None and data.people < 2 and len(data) <= _FEW_PHOTOS
    return few or len(data) == 1
