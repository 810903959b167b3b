"""The pages that compare probes with the gallery: with whom they claim to be, or with everyone."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtWidgets import QCompleter

from engine.core.deferred import deferred
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.sample import POPULATION, PROBES
from engine.documents.document import Document
from engine.gallery.contents import Contents
from engine.gallery.gallery import Gallery
from engine.gallery.reports.probes import Portraits, find_portraits
from engine.gallery.reports.search import present_search
from engine.gallery.reports.verification import present_verification
from engine.gallery.settings import EnrollSettings, IdentifySettings, VerifySettings
from gui.gallery.gallery_page import GalleryPage, enroll, read_like
from gui.gallery.session import SAMPLE_TITLE
from gui.inputs.workspace import Workspace

_OFFERED_NAMES = 200


class MatchingPage(GalleryPage):
    """Runs `job` on probes, and words its result with `present`."""

    job: Callable[..., Any]
    present: Callable[[Any, Portraits], Document]
    sample_rows: tuple[str, ...] = ()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Probes", "Embeddings or photos from the gallery's model.")
        self.form.add_settings(self.settings_type)
        self._scored: Contents | None = None
        self.session.switched.connect(self.runner.cancel)
        self.session.changed.connect(self._follow_gallery)
        self.session.probed.connect(self._offer_probes)
        workspace.opener.runner.busy_changed.connect(self._follow_opener)

    @property
    def awaits_result(self) -> bool:
        return self.workspace.opener.opening or (self.runner.busy and self.personal is not None)

    def step_with(self, datasets: Sequence[Dataset]) -> str:
        if self.session.gallery.contents is None:
            return "Open a gallery on the left, or enroll somebody under Enrollment."
        return super().step_with(datasets)

    def run(self) -> None:
        inputs, settings = self.form.inputs(), self.form.settings(self.settings_type)
        data, job, present = inputs["data"], self.job, self.present
        assert isinstance(data, Dataset)
        gallery = self.gallery_for(data)
        # A probe's own label may be false, so its photo stands for nobody.
        albums = [one for one in self.workspace.datasets if one is not data]
        enrolled = dict(self.session.portraits)

        def work(progress: Progress) -> tuple[Document, Contents | None]:
            probes = inputs["data"] = read_like(data, gallery.extractor, progress)
            result = job(gallery, probes, settings=settings, progress=progress)
            return present(result, {**find_portraits(albums), **enrolled}), gallery.contents

        def finish(outcome: tuple[Document, Contents | None]) -> None:
            document, self._scored = outcome
            self.results.show_document(document, inputs, settings)
            self.session.changed.emit()  # the job may have found another program's changes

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
        self._withdraw()
        if name == "data" and self.personal and self.isVisible() and self.session.gallery.contents:
            self.take_probe()

    def take_probe(self) -> None:
        """Act on one person's photos, which have just been chosen."""
        self.trigger()

    def is_private(self, data: Dataset) -> bool:
        return True  # probes are

    def _withdraw(self) -> None:
        """Take the result away: a decision must never stand beside another probe or claim."""
        self.runner.cancel()
        self.results.clear()

    def _follow_opener(self) -> None:
        # The next probe may turn out to show no face, and then never reaches the form.
        if self.isVisible() and self.workspace.opener.opening:
            self._withdraw()

    def _offer_probes(self, data: Dataset) -> None:
        """Take another page's probes if this has none: verifying and searching go together."""
        if self.dataset() is None:
            self.form.set_values({"data": data})

    def _follow_gallery(self) -> None:
        if self._scored is not self.session.gallery.contents:
            self.results.set_stale(True)


class ProbePage(MatchingPage):
    """Verifies probes against the people whom they claim to be."""

    title = "Verify"
    purpose = (
        "Check whether a probe shows the enrolled person whom it claims to be: its score, the "
        "decision, and where the score falls among genuine and impostor scores."
    )
    action = "Verify"
    help_page = "enrollment.md#verify"
    settings_type = VerifySettings
    job = staticmethod(deferred("engine.gallery.matching:verify"))
    present = staticmethod(present_verification)
    sample_rows = ("1",)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._names = QStringListModel(self)
        self._completer = completer = QCompleter(self._names, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self._claim = claim = self.run_on_enter("claim")
        self.offer_suggestion(self.trigger)
        claim.editor.setCompleter(completer)
        claim.editor.textEdited.connect(self._offer_names)
        # Queued, since Qt opens the list only after it has announced the edit.
        claim.editor.textEdited.connect(
            self._close_needless_list, Qt.ConnectionType.QueuedConnection
        )
        self.session.changed.connect(self._offer_names)

    def step_with(self, datasets: Sequence[Dataset]) -> str:
        if self.session.gallery.contents and not (self.form.value("claim") or datasets[0].people):
            return "Type whom this claims to show, and press Enter."
        return super().step_with(datasets)

    def take_probe(self) -> None:
        assert self.personal is not None
        if self.form.value("claim") or self.personal.people:
            self.trigger()
        self._claim.editor.setFocus()
        self._claim.editor.selectAll()

    def _close_needless_list(self, text: str) -> None:
        """Close the list of names once it has served, or it would swallow the click on Verify."""
        settled = self._names.stringList() == [text]
        if (settled or not text) and (popup := self._completer.popup()):
            popup.hide()

    def _offer_names(self) -> None:
        """List the first names that hold the typed text. Qt would take a second over 100,000."""
        contents, typed = self.session.gallery.contents, self._claim.editor.text().casefold()
        names = contents.people.names if contents else ()
        matching = (name for name in names if typed in name.casefold())
        self._names.setStringList([*islice(matching, _OFFERED_NAMES)])


class SearchPage(MatchingPage):
    """Lists each probe's best candidates in the gallery."""

    title = "Search"
    purpose = (
        "Compare probes with everyone in the gallery and list the best candidates, or learn that "
        "the person is probably not enrolled."
    )
    action = "Search"
    help_page = "enrollment.md#search"
    settings_type = IdentifySettings
    job = staticmethod(deferred("engine.gallery.matching:identify"))
    present = staticmethod(present_search)
