"""The one door through which a `Source` becomes a `Dataset`."""

from dataclasses import replace

import numpy as np

from engine.datasets.assembly import assemble
from engine.datasets.dataset import Dataset
from engine.datasets.sample import sample_dataset
from engine.datasets.saving import FACE_BOXES_KEY, PROVENANCE_KEY, Provenance
from engine.datasets.source import Source
from engine.progress import SILENT, Progress
from engine.serialisation import from_json


def load_dataset(source: Source, progress: Progress = SILENT) -> Dataset:
    if source.path is None:
        return sample_dataset(source.sample or "")
    with np.load(source.path) as archive:
        columns = {name: archive[name] for name in archive}
    embeddings = columns.pop("embeddings")
    saved = from_json(str(columns.pop(PROVENANCE_KEY, "{}")).encode(), Provenance)
    boxes = columns.pop(FACE_BOXES_KEY, None)
    texts = {name: [str(value) for value in column.tolist()] for name, column in columns.items()}
    dataset = assemble(
        source.path.name,
        embeddings,
        identities=texts.pop("identity", None),
        names=texts.pop("filename", None),
        attributes=texts,
        progress=progress,
    )
    return replace(
        dataset,
        source=source,
        extractor=saved.extractor,
        photo_folder=saved.photo_folder,
        face_boxes=boxes,
        identities_from_folders=saved.identities_from_folders,
    )
