"""What the pages that work on the open gallery have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from engine.core.deferred import deferred
from engine.core.files import is_gallery
from engine.core.progress import Progress
from engine.core.settings import Settings
from engine.data.dataset import Dataset
from engine.data.sample import POPULATION, PROBES
from engine.documents.document import Document
from engine.gallery.contents import Contents
from engine.gallery.gallery import Gallery
from engine.gallery.reports.probes import Portraits, find_portraits
from engine.gallery.settings import EnrollSettings
from gui.gallery.gallery_field import GalleryField
from gui.gallery.rows_field import RowsField
from gui.gallery.session import SAMPLE_TITLE, GallerySession
from gui.inputs.workspace import Workspace
from gui.pages.page import Page

enroll = deferred("engine.gallery.enrollment:enroll")


class GalleryPage(Page):
    """Its form starts with the gallery, a dataset, and the rows to take from it."""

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
        """The user's own data never meets the sample's gallery, which is thrown away unasked."""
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


class MatchingPage(GalleryPage):
    """Runs `job` on probes, and words its result with `present`."""

    job: Callable[..., Any]
    present: Callable[[Any, Portraits], Document]
    sample_rows: tuple[str, ...] = ()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Probes", "Embeddings or photos from the gallery's model.")
        self.form.add_settings(self.settings_type)
        self._scored: Contents | None = None
        self._edited_since_start = False
        self.session.switched.connect(self.runner.cancel)
        self.session.changed.connect(self._follow_gallery)
        self.session.probed.connect(self._offer_probes)

    def run(self) -> None:
        inputs, settings = self.form.inputs(), self.form.settings(self.settings_type)
        data, job, present = inputs["data"], self.job, self.present
        assert isinstance(data, Dataset)
        gallery = self.gallery_for(data)
        albums = self._albums(data)

        def work(progress: Progress) -> tuple[Document, Contents | None]:
            result = job(gallery, data, settings=settings, progress=progress)
            return present(result, find_portraits(albums)), gallery.contents

        def finish(outcome: tuple[Document, Contents | None]) -> None:
            document, self._scored = outcome
            self.results.show_document(document, inputs, settings)
            self.results.set_stale(self._edited_since_start)
            self.session.changed.emit()  # the job may have found another program's changes

        self._edited_since_start = False
        self.runner.start(work, finish)
        if not data.is_sample:
            self.session.probed.emit(data)

    def try_sample(self) -> None:
        gallery, people = Gallery(SAMPLE_TITLE), self.workspace.sample(POPULATION)

        def probe() -> None:
            self.session.show_sample(gallery)
            self.fill_for_sample(PROBES, rows=self.sample_rows)
            self.run()

        self.runner.start(
            lambda progress: enroll(gallery, people, settings=EnrollSettings(), progress=progress),
            lambda _: self.guarded(probe),
        )

    def on_changed(self, name: str) -> None:
        super().on_changed(name)
        self._edited_since_start = True
        self.results.set_stale(True)

    def is_private(self, data: Dataset) -> bool:
        return True  # probes are

    def _albums(self, probes: Dataset) -> list[Dataset]:
        """Where enrolled faces may be, the surest first. A probe's own label may be false."""
        enrolled, opened = self.session.enrolled_from, self.workspace.datasets
        others = (one for one in opened if one not in enrolled and one is not probes)
        return [*(one for one in opened if one in enrolled), *others]

    def _offer_probes(self, data: Dataset) -> None:
        """Whoever has verified a probe often searches for it next, and the other way round."""
        if self.dataset() is None:
            self.form.set_values({"data": data})

    def _follow_gallery(self) -> None:
        if self._scored is not self.session.gallery.contents:
            self.results.set_stale(True)
