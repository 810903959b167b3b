"""Form fields that choose among the open datasets, or open another."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMenu

from engine.app.studies.provenance import UnreadDataset, outline_of
from engine.core.wording import listed
from engine.data.dataset import Dataset, dataset_names
from gui.inputs.overview import show_details
from gui.inputs.workspace import Workspace
from gui.widgets.fields import ChecklistField, ChoiceField, FormField
from gui.widgets.file_dialogs import dropped_paths
from gui.widgets.text import tool_button, without_mnemonic


def short_description(dataset: Dataset) -> str:
    """A dataset's size, people and skipped rows in one line."""
    unread = "read when needed" if isinstance(dataset, UnreadDataset) else ""
    return " · ".join(filter(None, (str(outline_of(dataset)), unread)))


def add_dataset_actions(menu: QMenu, workspace: Workspace, dataset: Dataset) -> None:
    """Add what can be done with an open dataset."""
    title = without_mnemonic(dataset.title)
    menu.addAction(f"Details and labels of {title}…", partial(show_details, workspace, dataset))
    if not dataset.is_sample:
        menu.addAction(f"Rename {title}…", partial(workspace.rename, dataset))
    menu.addAction(f"Close {title}", partial(workspace.close, dataset))


class DatasetField(FormField):
    """Chooses one open dataset or None; with `many`, a tuple. Files can be dropped on it."""

    is_input = True
    left_out = Signal(str)  # says which datasets were opened for it in vain
    refreshed = Signal()  # what is chosen has been read or renamed, which changes no result

    def __init__(self, workspace: Workspace, unset: str, many: bool = False) -> None:
        super().__init__()
        self._workspace, self._unset, self._many = workspace, unset, many
        self.waits_for_run = False  # else a study's dataset is read as soon as it is chosen
        self.choice: ChecklistField | ChoiceField
        self.choice = ChecklistField({}, unset, columns=1) if many else ChoiceField({})
        self.choice.changed.connect(self._on_chosen)
        menu = QMenu(self)
        menu.aboutToShow.connect(lambda: self._fill_menu(menu))
        self.open_button = tool_button(
            "Open", "Open embeddings or photos, or drop them here.", menu
        )
        self.hold(self.choice, self.open_button)
        self.setAcceptDrops(True)
        self._list_datasets()
        workspace.datasets_changed.connect(self._list_datasets)
        workspace.dataset_replaced.connect(self._follow_replacement)
        workspace.dataset_swapped.connect(self._follow_swap)

    def value(self) -> Dataset | tuple[Dataset, ...] | None:
        chosen: Dataset | tuple[Dataset, ...] | None = self.choice.value()
        return chosen

    def set_value(self, value: Dataset | Sequence[Dataset] | None) -> None:
        chosen: Any = (value or ()) if self._many else value
        wanted = chosen if self._many else [chosen]
        if any(one is not None and not self._is_listed(one) for one in wanted):
            self._list_datasets(wanted)
        self.choice.set_value(chosen)

    def datasets(self) -> tuple[Dataset, ...]:
        chosen = self.value()
        return (chosen,) if isinstance(chosen, Dataset) else chosen or ()

    def take(self, opened: Sequence[Dataset]) -> None:
        """Choose datasets that were just opened. They join real ones, and displace samples."""
        real = [one for one in self.datasets() if not one.is_sample]
        # Of several for one place, a set with identities serves more jobs.
        best = next((one for one in opened if one.people), opened[0])
        self.set_value([*real, *opened] if self._many else best)
        if not self._many and (others := [one.title for one in opened if one is not best]):
            self.left_out.emit(
                f"This takes one dataset at a time. Also open, and not used: {listed(others)}."
            )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_paths(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self._workspace.opener.open_paths(dropped_paths(event.mimeData()), self.take)

    def _on_chosen(self) -> None:
        self.changed.emit()
        if not self.waits_for_run:
            workspace, chosen = self._workspace, self.datasets()
            workspace.study_inputs.when_read(lambda: map(workspace.current, chosen), lambda: None)

    def _list_datasets(self, wanted: Sequence[Dataset] = ()) -> None:
        """Offer the open datasets that are listed, and those that are chosen here."""
        kept = (*self.datasets(), *wanted)
        options: dict[Dataset | None, str] = {} if self._many else {None: self._unset}
        offered = [one for one in self._workspace.datasets if self._is_listed(one) or one in kept]
        options.update(zip(offered, dataset_names(offered), strict=True))
        self.choice.set_options(options)

    def _is_listed(self, dataset: Dataset) -> bool:
        workspace = self._workspace
        return not (dataset in workspace.unlisted or (dataset.is_sample and workspace.own_datasets))

    def _follow_replacement(self, old: Dataset, new: Dataset) -> None:
        chosen = self.datasets()
        if old in chosen:
            self.set_value([new if one is old else one for one in chosen] if self._many else new)

    def _follow_swap(self, old: Dataset, new: Dataset) -> None:
        chosen = self.datasets()
        now = [new if one is old else one for one in chosen]
        with QSignalBlocker(self.choice):
            self._list_datasets()
            self.set_value(now if self._many else next(iter(now), None))
        if old in chosen:
            (self.refreshed if self.waits_for_run else self.changed).emit()

    def _fill_menu(self, menu: QMenu) -> None:
        opener = self._workspace.opener
        menu.clear()
        menu.addAction("Open files…", lambda: opener.browse_files(self.take))
        menu.addAction("Open a folder…", lambda: opener.browse_folder(self.take))
        for dataset in self.datasets():
            menu.addSeparator()
            add_dataset_actions(menu, self._workspace, dataset)
