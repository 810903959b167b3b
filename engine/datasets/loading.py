"""The one door through which a `Source` becomes a `Dataset`. Light to import."""

from engine.datasets.dataset import Dataset
from engine.datasets.sample import sample_dataset
from engine.datasets.source import Source
from engine.progress import SILENT, Progress


def load_dataset(source: Source, progress: Progress = SILENT) -> Dataset:
    """Raises `InputError` for a file that is broken, and for one that could be read two ways."""
    if source.path is None:
        return sample_dataset(source.sample or "")
    from engine.datasets.reading.steps import read_source

    return read_source(source, progress)
