"""The one door through which a `Source` becomes a `Dataset`."""

from dataclasses import replace

import numpy as np

from engine.datasets.assembly import assemble
from engine.datasets.dataset import Dataset
from engine.datasets.sample import sample_dataset
from engine.datasets.source import Source
from engine.progress import SILENT, Progress


def load_dataset(source: Source, progress: Progress = SILENT) -> Dataset:
    if source.path is None:
        return sample_dataset(source.sample or "")
    with np.load(source.path) as archive:
        columns = {name: archive[name] for name in archive}
    embeddings = columns.pop("embeddings")
    texts = {name: [str(value) for value in column.tolist()] for name, column in columns.items()}
    dataset = assemble(
        source.path.name,
        embeddings,
        identities=texts.pop("identity", None),
        names=texts.pop("filename", None),
        attributes=texts,
        progress=progress,
    )
    return replace(dataset, source=source)
