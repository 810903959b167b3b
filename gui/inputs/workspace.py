"""What all pages share: the open datasets, and objects such as the open gallery."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from engine.data.dataset import Dataset
from engine.data.sample import sample_dataset
from gui.inputs.opening import DatasetOpener

Shared = TypeVar("Shared")


class Workspace(QObject):
    datasets_changed = Signal()
    dataset_replaced = Signal(object, object)  # old and new, after `datasets_changed`
    encoder_chosen = Signal(object, object)  # EncoderSettings to enroll with, and the fitting set

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.datasets: list[Dataset] = []
        self.opener = DatasetOpener(self, window)
        self._shared: dict[Any, object] = {}

    def add(self, dataset: Dataset, replacing: Dataset | None = None) -> Dataset:
        """Offer a dataset on every page. Pages that had chosen `replacing` now have this one."""
        if dataset not in self.datasets:
            self.datasets.append(dataset)
            self.datasets_changed.emit()
        if replacing is not None and replacing is not dataset:
            self.dataset_replaced.emit(replacing, dataset)
            self.close(replacing)
        return dataset

    def close(self, dataset: Dataset) -> None:
        if dataset in self.datasets:
            self.datasets.remove(dataset)
            self.datasets_changed.emit()

    def sample(self, name: str) -> Dataset:
        """Open a built-in sample, which takes milliseconds."""
        return self.add(sample_dataset(name))

    def shared(self, make: Callable[["Workspace"], Shared]) -> Shared:
        """The one instance of a class that several pages use, made at the first request."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return cast(Shared, self._shared[make])
