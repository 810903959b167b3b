"""Form fields that choose among the open datasets, or open another."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMenu

from engine.core.wording import counted, listed
from engine.data.dataset import Dataset
from gui.inputs.workspace import Workspace
from gui.widgets.fields import ChecklistField, ChoiceField, FormField
from gui.widgets.file_dialogs import dropped_paths
from gui.widgets.text import tool_button, without_mnemonic


def short_description(dataset: Dataset) -> str:
    """A dataset's size, people and skipped rows in one line."""
    parts = [f"{len(dataset):,} × {dataset.dimension}"]
    parts.append(counted(dataset.people, "person", "people") if dataset.people else "no identities")
    if dataset.skipped:
        parts.append(f"{len(dataset.skipped):,} skipped")
    return " · ".join(parts)


class DatasetField(FormField):
    """Chooses one open dataset or None; with `many`, a tuple. Files can be dropped on it."""

    is_input = True
    left_out = Signal(str)  # says which datasets were opened for it in vain

    def __init__(self, workspace: Workspace, unset: str, many: bool = False) -> None:
        super().__init__()
        self._workspace, self._unset, self._many = workspace, unset, many
        self.choice: ChecklistField | ChoiceField
        self.choice = ChecklistField({}, unset, columns=1) if many else ChoiceField({})
        self.choice.changed.connect(self.changed)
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

    def value(self) -> Dataset | tuple[Dataset, ...] | None:
        chosen: Dataset | tuple[Dataset, ...] | None = self.choice.value()
        return chosen

    def set_value(self, value: Dataset | Sequence[Dataset] | None) -> None:
        chosen: Any = (value or ()) if self._many else value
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

    def _list_datasets(self) -> None:
        options: dict[Dataset | None, str] = {} if self._many else {None: self._unset}
        seen: Counter[str] = Counter()
        for dataset in self._workspace.datasets:
            seen[dataset.title] += 1
            repeat = f" ({seen[dataset.title]})" if seen[dataset.title] > 1 else ""
            options[dataset] = dataset.title + repeat
        self.choice.set_options(options)

    def _follow_replacement(self, old: Dataset, new: Dataset) -> None:
        chosen = self.datasets()
        if old in chosen:
            self.set_value([new if one is old else one for one in chosen] if self._many else new)

    def _fill_menu(self, menu: QMenu) -> None:
        opener = self._workspace.opener
        menu.clear()
        menu.addAction("Open files…", lambda: opener.browse_files(self.take))
        menu.addAction("Open a folder…", lambda: opener.browse_folder(self.take))
        menu.addSeparator()
        for dataset in self.datasets():
            text = f"Details and labels of {without_mnemonic(dataset.title)}…"
            menu.addAction(text, partial(opener.show_details, dataset))
