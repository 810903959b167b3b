"""Enrolling people, above the list of those who are enrolled."""

from collections.abc import Sequence
from dataclasses import replace

from engine.app.assumptions import with_assumptions
from engine.core.progress import Progress
from engine.core.wording import counted
from engine.data.dataset import Dataset
from engine.data.sample import POPULATION
from engine.gallery.gallery import Gallery
from engine.gallery.reports.overview import present_enrollment
from engine.gallery.rows import has_unlabelled_rows
from engine.gallery.settings import EnrollSettings
from engine.methods.settings import EncoderSettings
from gui.gallery.gallery_page import GalleryPage, enroll, read_like
from gui.gallery.management import Listing, Management
from gui.gallery.session import SAMPLE_TITLE
from gui.inputs.workspace import Workspace
from gui.widgets.fields import ChecklistField
from gui.widgets.text import ask

_FIRST_TIME_FIELDS = ("fit", "fmr", *EncoderSettings.declared())
_WHOSE = "Type whom this shows, and press Enter. Without a name, each file is another person."
_ENCODER_IS_FIXED = "This gallery's encoder is fixed. Press New to use the settings that you chose."
_ENCODER_IS_TAKEN = "What was audited is filled in below, some of it under Advanced."


class EnrollPage(GalleryPage):
    """Enrolls people in the open gallery, and lists those who are in it."""

    title = "Gallery"
    purpose = (
        "Store people as negative templates: one at a time, or thousands at once. The gallery "
        "stays in memory until you save it, and its file is always encrypted."
    )
    action = "Enroll"
    settings_type = EnrollSettings

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "People to enroll", "One template is made for each identity.")
        self.form.add_settings(EnrollSettings, "name")
        self.form.add_dataset(
            "fit",
            "Fit and calibrate on",
            "The encoder is fitted once, at the first enrollment. Thresholds need 30 people.",
            unset="All of the dataset above",
        )
        self.form.add_settings(EnrollSettings, omit=("replace", "only_new"), attributes_of=())
        erasable = self.form.field("erase")
        assert isinstance(erasable, ChecklistField)
        self._erasable = erasable
        self._name = self.run_on_enter("name")
        self.offer_suggestion(lambda: None)
        self.management = Management(self)
        self._last: tuple[Dataset, Dataset | None, EnrollSettings] | None = None
        self._taken = EncoderSettings()  # from another page; the next try of the sample keeps it
        self.session.writers.append(self.runner)
        self.session.changed.connect(self._show_fields)
        self.session.changed.connect(lambda: self.form.set_hint("gallery", ""))
        workspace.encoder_chosen.connect(self._take_encoder)
        self._show_fields()

    def run(self) -> None:
        data, fit = self.form.inputs()["data"], self._fitting_set()
        assert isinstance(data, Dataset)
        self.gallery_for(data)
        self._start(data, fit, self.form.settings(EnrollSettings))

    def try_sample(self) -> None:
        self.session.show_sample(Gallery(SAMPLE_TITLE))
        taken, self._taken = self._taken, EncoderSettings()
        self.fill_for_sample(POPULATION, **taken.values())
        self.run()

    def on_changed(self, name: str) -> None:
        super().on_changed(name)
        if name in ("data", "fit"):
            self._offer_attributes(self.form.value("erase"))
        if name == "data":
            data = self.dataset()
            nameless = data is not None and data is self.personal and not data.people
            self.form.set_hint("name", _WHOSE if nameless else "")
            if nameless:
                self._name.editor.setFocus()

    def step_with(self, datasets: Sequence[Dataset]) -> str:
        data = self.dataset()
        if data is None:
            return super().step_with(datasets)
        if data is self.personal and not data.people:
            return "Type whom this shows on the left, and press Enter."
        whom = counted(data.people, "person", "people") if data.people else f"each {data.noun}"
        return f"Press Enroll to store {whom} in the gallery."

    def may_close(self) -> bool:
        return self.session.may_discard(self.window().close)

    def show_problem(self, message: str, field: str = "") -> None:
        if field != "replace" or self._last is None:
            super().show_problem(message, field)
            return
        data, fit, settings = self._last
        if answer := ask(self, message, "Replace", "Enroll only new people"):
            chosen = replace(settings, replace=answer == "Replace", only_new=answer != "Replace")
            self.guarded(lambda: self._start(data, fit, chosen))

    def _start(self, data: Dataset, fit: Dataset | None, settings: EnrollSettings) -> None:
        gallery, self._last = self.session.gallery, (data, fit, settings)

        enrolled, portraits = 0, dict[str, str]()

        def work(progress: Progress) -> Listing:
            nonlocal enrolled
            like = gallery.extractor or (fit.extractor if fit else None)
            people = read_like(data, like, progress)
            done = enroll(gallery, people, fit, settings=settings, progress=progress)
            enrolled = done.enrolled
            portraits.update(done.portraits)
            document = present_enrollment(gallery.title, done)
            return Listing(done.contents, with_assumptions(document, {"data": people, "fit": fit}))

        def finish() -> None:
            self._last = None
            if enrolled:
                self.session.portraits.update(portraits)
                self.form.set_hint("name", "")
                # Or the next person would get these too.
                self.form.set_values({"name": None, "trust_labels": False})

        self.management.write(work, finish)

    def _fitting_set(self) -> Dataset | None:
        fit: Dataset | None = self.form.value("fit")
        return fit if self.session.gallery.contents is None else None

    def _show_fields(self) -> None:
        first = self.session.gallery.contents is None
        for name in _FIRST_TIME_FIELDS:
            self.form.show_field(name, first)
        self.form.advanced_button.setVisible(first)
        used = self.dataset(), self._fitting_set()
        self.form.show_field("distinct_rows", any(map(has_unlabelled_rows, used)))
        self.form.show_field("erase", first and bool(self._erasable.boxes))

    def _offer_attributes(self, wanted: tuple[str, ...]) -> None:
        """List what can be erased. `wanted` outlasts a change of data: dropping it would leak."""
        source = self.form.value("fit") or self.dataset()
        names = *(source.attributes if source else ()), *wanted
        self._erasable.set_options({name: name for name in names})
        self._erasable.set_value(wanted)
        self._show_fields()

    def _take_encoder(self, settings: EncoderSettings, fit: Dataset) -> None:
        self._taken = settings
        self.session.leave_sample()
        if not fit.is_sample:  # real people's gallery is never fitted on synthetic ones
            self.form.set_values({"fit": self.workspace.add(fit)})
        self._offer_attributes(settings.erase)
        self.form.set_values(settings.values())
        hint = _ENCODER_IS_FIXED if self.session.gallery.contents else _ENCODER_IS_TAKEN
        self.form.set_hint("gallery", hint)
        self.wants_attention.emit()
