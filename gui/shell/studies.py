"""The window's study: what the analysis pages hold, saved to a file and opened again."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from engine.app.analyses import Request
from engine.app.studies.locations import StaleInput, find_stale_inputs, follow_study, relocate
from engine.app.studies.provenance import InputRecord, record_input
from engine.app.studies.replay import entry_request, load_sources
from engine.app.studies.study import (
    STUDY_SUFFIX,
    Entry,
    Study,
    read_study,
    record_entry,
    save_study,
)
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.source import Source
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.widgets.file_dialogs import choose_destination, choose_file, choose_folder
from gui.widgets.jobs import JobRunner
from gui.widgets.text import ask, tell

_FILE, _FOLDER = "Locate file…", "Locate folder…"
_Recorder = Callable[[Progress], Entry]
_CHANGED = "An input has changed or gone since this result was saved."


def ask_location(parent: QWidget, stale: StaleInput) -> Path | None:
    """The input's new place; its old one if the user goes on as things are; None to give up."""
    go_on = "Open without it" if stale.missing else "Use the changed one"
    question = (
        f"{stale}\n\nThe saved results are shown in any case, but cannot be repeated without it."
    )
    while answer := ask(parent, question, _FILE, _FOLDER, go_on):
        if answer == go_on:
            return stale.path
        choose = choose_file if answer == _FILE else choose_folder
        if path := choose(parent, f"Locate {stale.path.name}"):
            return path
    return None


class StudySession(QObject):
    """Saves the open datasets and the analysis pages as a study, and restores them from one."""

    state_changed = Signal()
    used = Signal(Path)  # a study file was opened or saved

    def __init__(
        self, window: QWidget, workspace: Workspace, pages: Sequence[AnalysisPage[Any]]
    ) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        self._pages = {page.analysis.name: page for page in pages}
        self._stored: dict[str, Entry] = {}  # results from the file, until their page has new ones
        # As the file had them, so that saving while an input is away loses nothing:
        self._planned: dict[str, Entry] = {}  # settings not run yet, until their page changes
        self._absent: list[InputRecord] = []  # open datasets that could not be loaded
        self._edits = self._saved_edits = 0
        self.path: Path | None = None
        self.runner = JobRunner(self)
        self.runner.failed.connect(lambda message, _: tell(window, message))
        workspace.datasets_changed.connect(self._note_edit)
        for name, page in self._pages.items():
            page.form.changed.connect(lambda _, name=name: self._note_form(name))
            page.finding_changed.connect(partial(self._note_finding, name))

    @property
    def unsaved(self) -> bool:
        """Whether closing would lose work. Merely opening data is no work yet."""
        begun = self.path is not None or any(page.finding for page in self._pages.values())
        return begun and self._edits != self._saved_edits

    def browse(self) -> None:
        if path := choose_file(self._window, "Open study", f"Antipode study (*{STUDY_SUFFIX})"):
            self.open(path)

    def open(self, path: Path) -> None:
        if self.may_discard(then=partial(self.open, path)):
            self._check(lambda: follow_study(read_study(path), path.parent), path, frozenset())

    def save(self, then: Callable[[], object] | None = None) -> None:
        if self.path is None:
            self.save_as(then)
        else:
            self._write(self.path, then)

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        name = self.path.stem if self.path else "study"
        if path := choose_destination(self._window, "Save study", name, {STUDY_SUFFIX: "Study"}):
            self._write(path, then)

    def may_discard(self, then: Callable[[], object]) -> bool:
        """Whether to go on now. If the user chooses to save first, `then` follows the saving."""
        if not self.unsaved:
            return True
        question = "The study has settings or results that are not saved."
        answer = ask(self._window, question, "Save", "Discard")
        if answer == "Save":
            self.save(then)
        return answer == "Discard"

    def _write(self, path: Path, then: Callable[[], object] | None) -> None:
        recorders = [one for page in self._pages.values() for one in self._recorders(page)]
        datasets, edits = list(self._workspace.datasets), self._edits
        absent = self._absent

        def job(progress: Progress) -> None:
            saving = progress.named("Saving the study")
            records = (*(record_input(dataset, saving) for dataset in datasets), *absent)
            save_study(Study(records, tuple(record(saving) for record in recorders)), path)

        def finish(_: None) -> None:
            self._settle(path, edits)
            if then:
                then()

        self.runner.start(job, finish, durable=True)

    def _recorders(self, page: AnalysisPage[Any]) -> list[_Recorder]:
        """What makes the page's entries: for its result, and for its form if that has moved on."""
        recorders: list[_Recorder] = []
        if finding := page.finding:
            found = finding.result, finding.document
            recorders.append(partial(record_entry, finding.request, found, finding.found_at))
        elif stored := self._stored.get(page.analysis.name):
            recorders.append(lambda _: stored)
        if planned := self._planned.get(page.analysis.name):
            recorders.append(lambda _: planned)
        elif page.results.stale or ((page.edited or page.runner.busy) and not recorders):
            try:
                recorders.append(partial(record_entry, page.request(), None, time.time()))
            except InputError:
                return recorders  # a form that is not filled in asks for nothing yet
        return recorders

    def _check(self, get_study: Callable[[], Study], path: Path, accepted: frozenset[Path]) -> None:
        def job(progress: Progress) -> tuple[Study, list[StaleInput]]:
            study = get_study()
            return study, find_stale_inputs(study, progress)

        self.runner.start(job, lambda checked: self._resolve(*checked, path, accepted))

    def _resolve(
        self, study: Study, stale_inputs: list[StaleInput], path: Path, accepted: frozenset[Path]
    ) -> None:
        for stale in stale_inputs:
            if stale.path in accepted:
                continue
            place = ask_location(self._window, stale)
            if place is None:
                return
            if place != stale.path:
                self._check(partial(relocate, study, stale.path, place), path, accepted)
                return
            accepted |= {place}
            if stale.missing:  # the loose files of a dataset stay away together
                sources = (source for record in study.records for source in record.sources)
                accepted = accepted.union(*(one.paths for one in sources if place in one.paths))
        self.runner.start(
            partial(load_sources, study.records),
            lambda loaded: self._restore(study, *loaded, path, accepted),
        )

    def _restore(
        self,
        study: Study,
        datasets: Mapping[Source, Dataset],
        problems: list[str],
        path: Path,
        doubted: frozenset[Path],
    ) -> None:
        try:
            requests = [entry_request(entry, datasets) for entry in study.entries]
        except InputError as error:
            tell(self._window, f"{path.name} cannot be opened. {error}")
            return
        self._clear()
        for dataset in datasets.values():
            self._workspace.add(dataset)
        for entry, request in zip(study.entries, requests, strict=True):
            page = self._pages[entry.analysis]
            page.restore({**request.inputs, **request.settings.values()})
            if entry.document is None:
                self._planned[entry.analysis] = entry
            else:
                self._show_stored(page, entry, request, doubted)
        self._absent = [one for one in study.datasets if not datasets.keys() >= {*one.sources}]
        if study.entries:
            self._pages[study.entries[0].analysis].wants_attention.emit()
        self._settle(path, self._edits)
        if problems:
            tell(self._window, "\n\n".join(["The study is open without some data.", *problems]))

    def _show_stored(
        self, page: AnalysisPage[Any], entry: Entry, request: Request[Any], doubted: frozenset[Path]
    ) -> None:
        assert entry.document is not None
        self._stored[entry.analysis] = entry
        records = entry.provenance.inputs.values()
        in_doubt = any(file.path in doubted for record in records for file in record.files)
        page.results.show_stored(entry.document, entry.provenance, _CHANGED if in_doubt else "")
        # An input that could not be loaded must not pass for one that was never given.
        page.shown_request = None if None in request.inputs.values() else request
        page.edited = False

    def _clear(self) -> None:
        for page in self._pages.values():
            page.forget_finding()
            page.form.clear_inputs()  # a study names only the inputs that it has
        for dataset in list(self._workspace.datasets):
            self._workspace.close(dataset)
        for page in self._pages.values():
            page.edited = False

    def _settle(self, path: Path, edits: int) -> None:
        self.path, self._saved_edits = path, edits
        self.used.emit(path)
        self.state_changed.emit()

    def _note_finding(self, name: str) -> None:
        self._stored.pop(name, None)
        self._note_form(name)

    def _note_form(self, name: str) -> None:
        self._planned.pop(name, None)
        self._note_edit()

    def _note_edit(self) -> None:
        self._edits += 1
        self.state_changed.emit()
