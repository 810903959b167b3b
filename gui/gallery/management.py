"""Managing the open gallery: listing and removing people, thresholds, passphrase and export."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from msgspec import structs
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QInputDialog, QWidget

from engine.app.assumptions import with_assumptions
from engine.core.deferred import deferred
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import counted, round_percent
from engine.data.dataset import Dataset
from engine.documents.document import Document, Note
from engine.gallery.contents import Contents
from engine.gallery.gallery import Gallery
from engine.gallery.reports.overview import PEOPLE_TABLE, present_gallery
from engine.gallery.rows import has_unlabelled_rows
from engine.gallery.settings import (
    EXPORT_FORMATS,
    MAIN_SCORE,
    OLD_COPIES,
    WHAT_AN_EXPORT_REVEALS,
    CalibrationSettings,
    ThresholdSettings,
)
from gui.gallery.dialogs import CheckedDialog, ask_new_passphrase
from gui.gallery.gallery_page import GalleryPage
from gui.inputs.workspace import Workspace
from gui.pages.form import Form
from gui.widgets.fields import ChoiceField
from gui.widgets.file_dialogs import choose_destination
from gui.widgets.jobs import JobRunner
from gui.widgets.text import ask, tell

_FIELDS = {
    "calibrate": ("data", "fmr", "distinct_rows", "trust_labels"),
    "retarget": ("target",),
    "type": ("method", "threshold"),
}
_read_like = deferred("engine.readers.loading:read_like")
_calibrate = deferred("engine.gallery.calibration:calibrate")
_take_target = deferred("engine.gallery.thresholds:take_target")
_type_threshold = deferred("engine.gallery.thresholds:type_threshold")
_remove_people = deferred("engine.gallery.enrollment:remove")
_rename_person = deferred("engine.gallery.enrollment:rename")
_export_templates = deferred("engine.gallery.export:export_templates")


class ThresholdDialog(CheckedDialog):
    """Asks how to set the thresholds. Once it is confirmed, `job` makes the change."""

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
        decision = contents.decision(MAIN_SCORE)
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
                gallery,
                _read_like(data, gallery.extractor, progress),
                settings=settings,
                progress=progress,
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


@dataclass(frozen=True)
class Listing:
    """A gallery's contents with the document that lists them."""

    contents: Contents
    document: Document

    def shows(self, gallery: Gallery) -> bool:
        return self.contents is gallery.contents and self.document.title == gallery.title


class Management(QObject):
    """Keeps a page's list of enrolled people current, and adds the buttons that act on it."""

    def __init__(self, page: GalleryPage) -> None:
        super().__init__(page)
        self._page, self._session = page, page.session
        self._shown: Listing | None = None
        self._lister = JobRunner(self)
        self._lister.failed.connect(lambda message, _: page.show_problem(message, "gallery"))
        add, guarded = page.results.add_button, page.guarded
        add("Rename…", partial(guarded, self._rename), "Rename the person selected in the list.")
        add("Remove…", partial(guarded, self._remove), "Remove the people selected in the list.")
        add("Threshold…", partial(guarded, self._set_threshold), "Calibrate, or type a threshold.")
        self._rekey_button = add(
            "Passphrase…", partial(guarded, self._rekey), "Set a new passphrase and a new key."
        )
        add("Export templates…", self._export, "Write names and negative templates, unencrypted.")
        self._session.switched.connect(self._forget)
        self._session.changed.connect(self._follow_gallery)
        page.installEventFilter(self)

    def write(
        self, job: Callable[[Progress], Listing], then: Callable[[], None] | None = None
    ) -> None:
        """Run a job that changes the gallery, and show what it leaves."""

        def finish(shown: Listing) -> None:
            self._show(shown)
            if then:
                then()

        self._session.require_idle()
        self._lister.cancel()
        self._page.runner.start(job, finish, durable=True)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # The user may come back from another program that has changed the file.
        if event.type() in (QEvent.Type.Show, QEvent.Type.WindowActivate):
            self._list()
        return False

    def _forget(self) -> None:
        self._lister.cancel()
        self._shown = None

    def _follow_gallery(self) -> None:
        gallery = self._session.gallery
        self._rekey_button.setVisible(gallery.path is not None)
        if not (self._shown and self._shown.shows(gallery)):
            self._list()

    def _list(self) -> None:
        gallery, shown = self._session.gallery, self._shown
        if gallery.contents is None or self._session.writing:
            return

        def work(progress: Progress) -> Listing:
            contents = gallery.current(progress)
            if shown and shown.shows(gallery):
                return shown
            return Listing(contents, present_gallery(gallery.title, contents))

        self._lister.start(work, self._show)

    def _show(self, shown: Listing) -> None:
        if shown is not self._shown:
            self._shown = shown
            self._page.results.show_document(shown.document)
            self._session.changed.emit()

    def _edit(
        self, job: Callable[[Progress], Contents], done: str, data: Dataset | None = None
    ) -> None:
        title = self._session.gallery.title

        def work(progress: Progress) -> Listing:
            try:
                contents = job(progress)
            except InputError as error:
                raise InputError(str(error)) from error  # its field is none of the page's form
            document = with_assumptions(present_gallery(title, contents), {"data": data})
            return Listing(contents, structs.replace(document, notes=(Note(done), *document.notes)))

        self.write(work)

    def _selected_names(self) -> list[str]:
        for card in self._page.results.section.tables:
            table = card.view.rows.table
            if table.title == PEOPLE_TABLE:
                return [str(table.columns[0].cells[row]) for row in card.view.selected_rows()]
        return []

    def _rename(self) -> None:
        gallery, names = self._session.gallery, self._selected_names()
        if len(names) != 1:
            tell(self._page, "Select one person in the list first.")
            return
        [old], portraits = names, self._session.portraits
        new, confirmed = QInputDialog.getText(self._page, "Rename", "New name:", text=old)
        if confirmed and new != old:
            portraits.pop(old, None)
            self._edit(partial(_rename_person, gallery, old, new), f"Renamed “{old}”.")

    def _remove(self) -> None:
        gallery, names = self._session.gallery, self._selected_names()
        if not names:
            tell(self._page, "Select the people to remove in the list first.")
            return
        who = f"“{names[0]}”" if len(names) == 1 else counted(len(names), "person", "people")
        if ask(self._page, f"Remove {who} from {gallery.title}? This cannot be undone.", "Remove"):
            self._edit(
                lambda progress: _remove_people(gallery, names, progress)[1], f"Removed {who}."
            )

    def _set_threshold(self) -> None:
        page = self._page
        dialog = ThresholdDialog(page, page.workspace, self._session.gallery, page.dataset())
        if dialog.confirmed():
            data = dialog.form.value("data") if dialog.form.value("way") == "calibrate" else None
            self._edit(dialog.job, "The threshold is set.", data)

    def _rekey(self) -> None:
        gallery = self._session.gallery
        if passphrase := ask_new_passphrase(self._page, gallery.title):
            self._edit(partial(gallery.rekey, passphrase), f"The passphrase is set. {OLD_COPIES}")

    def _export(self) -> None:
        page, gallery = self._page, self._session.gallery
        if ask(page, WHAT_AN_EXPORT_REVEALS, "Export") and (
            path := choose_destination(page, "Export templates", "templates", EXPORT_FORMATS)
        ):
            page.export(partial(_export_templates, gallery, path), path)
