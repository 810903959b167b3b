"""The window's study: what the analysis pages hold, saved to a file and opened again."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QSignalBlocker, Signal
from PySide6.QtWidgets import QWidget

from engine.app.analyses import Input, Request, one_or_several
from engine.app.report import Reported, write_report
from engine.app.studies.datasets import is_sample, is_trial, only_samples, stand_ins
from engine.app.studies.locations import doubtful_inputs, moved, open_study
from engine.app.studies.provenance import members, record_input
from engine.app.studies.replay import entry_request
from engine.app.studies.reporting import reported, study_results
from engine.app.studies.study import (
    STUDY_SUFFIX,
    Entry,
    Study,
    record_entry,
    save_study,
)
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.documents.report_layout import ReportSettings
from gui.inputs.workspace import Workspace
from gui.pages.analysis_page import AnalysisPage
from gui.widgets.exporter import Exporter
from gui.widgets.file_dialogs import choose_destination, choose_file
from gui.widgets.jobs import JobRunner
from gui.widgets.report_dialog import ReportDialog
from gui.widgets.text import ask, tell

_Recorder = Callable[[Progress], Entry]
_CHANGED = (
    "An input has changed or gone since this result was saved. If it has moved, use "
    "File → Locate the study's inputs."
)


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
        # Settings that were not run, as the file had them until their page changes:
        self._planned: dict[str, Entry] = {}
        self._doubted: set[Path] = set()  # inputs that are not what some stored result used
        self._pristine = {name: page.form.values() for name, page in self._pages.items()}
        self._edits = self._saved_edits = 0
        self.path: Path | None = None
        self.runner = JobRunner(self)
        self.runner.failed.connect(lambda message, _: tell(window, message))
        workspace.datasets_changed.connect(self._note_edit)
        workspace.dataset_swapped.connect(self._note_swap)
        workspace.own_data_opened.connect(self._put_samples_away)
        workspace.study_inputs.relocated.connect(self._relocate)
        workspace.study_inputs.doubted.connect(self._doubt)
        for name, page in self._pages.items():
            page.form.changed.connect(lambda _, name=name: self._note_form(name))
            page.finding_changed.connect(partial(self._note_finding, name))
            page.kept.changed.connect(self._note_edit)

    @property
    def unsaved(self) -> bool:
        """Whether closing would lose work. Merely opening data is no work yet."""
        pages = self._pages.values()
        begun = self.path is not None or any(page.finding or page.kept.entries for page in pages)
        return begun and self._edits != self._saved_edits

    def new(self) -> None:
        """Close the datasets, and empty the analysis pages. The gallery stays open."""
        if self.may_discard(then=self.new):
            self.runner.cancel()
            self._clear(Study(), ())
            self._settle(None, self._edits)

    def browse(self) -> None:
        if path := choose_file(self._window, "Open study", f"Antipode study (*{STUDY_SUFFIX})"):
            self.open(path)

    def open(self, path: Path) -> None:
        if self.may_discard(then=partial(self.open, path)):
            self.runner.start(lambda _: _read(path), lambda opened: self._restore(path, *opened))

    def save(self, then: Callable[[], object] | None = None) -> None:
        if self.path is None:
            self.save_as(then)
        else:
            self._write(self.path, then)

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        name = self.path.stem if self.path else "study"
        if path := choose_destination(self._window, "Save study", name, {STUDY_SUFFIX: "Study"}):
            self._write(path, then)

    def report(self, exporter: Exporter) -> None:
        """Offer one report of every result. `exporter` writes it, and says how that went."""
        record, title = (
            self._study_recorder(),
            f"Study {self.path.stem if self.path else ''}".strip(),
        )

        def offer(results: list[Reported]) -> None:
            def save(path: Path, chosen: ReportSettings) -> None:
                exporter.start(
                    lambda progress: write_report(path, results, progress, chosen, title), path
                )

            ReportDialog(self._window, title, [one.document for one in results], save).open()

        self.runner.start(lambda progress: study_results(record(progress).entries), offer)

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
        record, edits = self._study_recorder(), self._edits

        def finish(_: None) -> None:
            self._settle(path, edits)
            if then:
                then()

        self.runner.start(
            lambda progress: save_study(record(progress.named("Saving the study")), path),
            finish,
            durable=True,
        )

    def _study_recorder(self) -> Callable[[Progress], Study]:
        """What makes the study as it is now. Beside the user's own data, trials are left out."""
        own = self._workspace.own_datasets
        parts = [part for page in self._pages.values() for part in self._parts(page)]
        inputs = members(*(one for inputs, _ in parts for one in inputs))
        real = bool(own) or not all(map(is_sample, inputs))
        datasets = own if real else list(self._workspace.datasets)
        recorders = [record for inputs, record in parts if not (real and only_samples(inputs))]
        return lambda progress: Study(
            tuple(record_input(dataset, progress) for dataset in datasets),
            tuple(record(progress) for record in recorders),
        )

    def _parts(self, page: AnalysisPage[Any]) -> list[tuple[Collection[Input], _Recorder]]:
        """The page's entries: for its results, and for its form if that has moved on.

        Each comes with its inputs, except kept ones and those from the file, which always stay.
        """
        parts: list[tuple[Collection[Input], _Recorder]] = []
        if finding := page.finding:
            parts.append((finding.request.inputs.values(), finding.entry))
        elif stored := self._stored.get(page.analysis.name):
            parts.append(((), partial(_as_it_is, stored)))
        if planned := self._planned.get(page.analysis.name):
            parts.append(((), partial(_as_it_is, planned)))
        elif page.results.stale or ((page.edited or page.runner.busy) and not parts):
            with suppress(InputError):  # a form that is not filled in asks for nothing yet
                request = page.request()
                record = partial(record_entry, request, None, time.time())
                parts.append((request.inputs.values(), record))
        return [*(((), partial(_as_it_is, entry)) for entry in page.kept.entries), *parts]

    def _put_samples_away(self) -> None:
        for page in self._pages.values():
            if page.shown_request and only_samples(page.shown_request.inputs.values()):
                page.forget_finding()
            if any(map(is_trial, page.kept.entries)):
                page.kept.set_entries([one for one in page.kept.entries if not is_trial(one)])
            inputs = page.form.chosen_inputs()
            page.form.set_values({name: None for name in inputs if only_samples([inputs[name]])})

    def _restore(
        self, path: Path, study: Study, datasets: list[Dataset], requests: list[Request[Any]]
    ) -> None:
        self._clear(study, datasets)
        self._doubted = doubtful_inputs(study)
        for entry, request in zip(study.entries, requests, strict=True):
            page = self._pages[entry.analysis]
            if entry.kept:
                page.kept.entries.append(entry)
                continue
            page.restore({**request.inputs, **request.settings.values()})
            if entry.document is None:
                self._planned[entry.analysis] = entry
                continue
            self._stored[entry.analysis] = entry
            page.shown_request, page.edited = request, False
            self._show_stored(page, entry)
            used = members(*request.inputs.values())
            if any(isinstance(one, Dataset) and one not in datasets for one in used):
                page.results.set_stale(True)  # it was closed, so the form no longer has it
        for page in self._pages.values():
            page.kept.compare(show=True)
        if study.entries:
            self._pages[study.entries[0].analysis].wants_attention.emit()
        self._settle(path, self._edits)

    def _show_stored(self, page: AnalysisPage[Any], entry: Entry) -> None:
        records = entry.provenance.inputs.values()
        doubted = any(file.path in self._doubted for record in records for file in record.files)
        page.results.show_stored(reported(entry), _CHANGED if doubted else "")
        page.kept.set_latest(partial(_as_it_is, entry))

    def _doubt(self, path: Path) -> None:
        self._doubted.add(path)
        self._refresh_stored()

    def _relocate(self, moves: Mapping[Path, Path]) -> None:
        """Follow inputs to where the user has found them. That outdates no result."""
        self._doubted -= moves.keys()
        for entries in (self._stored, self._planned):
            entries.update({name: moved(entry, moves) for name, entry in entries.items()})
        for page in self._pages.values():
            page.kept.set_entries([moved(entry, moves) for entry in page.kept.entries])
            with QSignalBlocker(page.form):
                for name, value in page.form.chosen_inputs().items():
                    paths = [one for one in members(value) if isinstance(one, Path)]
                    if moves.keys() & paths:
                        followed = one_or_several([moves.get(one, one) for one in paths])
                        page.form.set_values({name: followed})
        self._refresh_stored()
        self._note_edit()

    def _refresh_stored(self) -> None:
        for name, entry in self._stored.items():
            page = self._pages[name]
            stale = page.results.stale
            self._show_stored(page, entry)
            if stale:
                page.results.set_stale(True)

    def _clear(self, study: Study, datasets: Iterable[Dataset]) -> None:
        self._workspace.study_inputs.begin(study)
        self._workspace.reopen(datasets)
        for name, page in self._pages.items():
            page.forget_finding()
            page.kept.set_entries(())
            page.form.set_values(self._pristine[name])
            page.form.clear_problems()
            page.edited = False

    def _settle(self, path: Path | None, edits: int) -> None:
        self.path, self._saved_edits = path, edits
        if path is not None:
            self.used.emit(path)
        self.state_changed.emit()

    def _note_swap(self, old: Dataset, new: Dataset) -> None:
        if old.title != new.title:
            self._note_edit()

    def _note_finding(self, name: str) -> None:
        self._stored.pop(name, None)
        self._note_form(name)

    def _note_form(self, name: str) -> None:
        self._planned.pop(name, None)
        self._note_edit()

    def _note_edit(self) -> None:
        self._edits += 1
        self.state_changed.emit()


def _as_it_is(entry: Entry, progress: Progress) -> Entry:
    return entry


def _read(path: Path) -> tuple[Study, list[Dataset], list[Request[Any]]]:
    """A study, its open datasets and its entries' requests. None of its inputs is read."""
    study = open_study(path)
    try:
        datasets = stand_ins(study)
        requests = [entry_request(entry, datasets) for entry in study.entries]
    except InputError as error:
        raise InputError(f"{path.name} cannot be opened. {error}") from None
    listed = {source for record in study.datasets for source in record.sources}
    return study, [one for key, one in datasets.items() if key in listed or one.is_sample], requests
