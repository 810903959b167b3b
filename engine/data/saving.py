"""Writing a dataset as the clean .npz that `load_dataset` reads back whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.arrays import Array, Integers
from engine.core.files import replacing
from engine.core.serialisation import to_json
from engine.data.dataset import Dataset, Extractor
from engine.data.labels import Labels
from engine.data.photo_files import photo_hashes

PROVENANCE_KEY = "antipode"
FACE_BOXES_KEY = "antipode_face_boxes"


@dataclass(frozen=True)
class SavedMetadata:
    """What a saved file records beside its arrays, as JSON under `PROVENANCE_KEY`."""

    extractor: Extractor | None = None
    photo_folder: Path | None = None
    identities_from_folders: bool = False
    attributes: tuple[str, ...] = ()  # array `attribute_key(name)` holds each, whatever its name
    photo_hashes: Mapping[str, str] = field(default_factory=dict)


def attribute_key(name: str) -> str:
    """The name of the array that holds an attribute."""
    taken = ("embeddings", "identity", "filename", "file", "allow_pickle")
    return f"{name}_attribute" if name in (*taken, PROVENANCE_KEY, FACE_BOXES_KEY) else name


def save_dataset(dataset: Dataset, path: Path, rows: Integers | None = None) -> None:
    """Write the usable rows, or the chosen ones of them. An unknown label is an empty text."""
    if rows is not None:
        dataset = dataset.subset(rows)
    provenance = SavedMetadata(
        dataset.extractor,
        dataset.photo_folder and dataset.photo_folder.absolute(),
        dataset.identities_from_folders,
        tuple(dataset.attributes),
        photo_hashes(dataset),
    )
    arrays: dict[str, Any] = {"embeddings": dataset.embeddings}
    if dataset.names is not None:
        arrays["filename"] = np.array(dataset.names, np.str_)
    if dataset.identities is not None:
        arrays["identity"] = _texts(dataset.identities)
    arrays |= {attribute_key(name): _texts(labels) for name, labels in dataset.attributes.items()}
    if dataset.face_boxes is not None:
        arrays[FACE_BOXES_KEY] = dataset.face_boxes
    arrays[PROVENANCE_KEY] = np.array(to_json(provenance).decode())
    with replacing(path, private=True) as stream:
        np.savez(stream, **arrays)


def _texts(labels: Labels) -> Array:
    return np.array([*labels.values, ""], np.str_)[labels.codes]
