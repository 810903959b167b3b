"""Joining files that each hold one embedding into one dataset."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.datasets.assembly import assemble
from engine.datasets.dataset import Dataset
from engine.errors import InputError
from engine.photos.folders import common_folder, joint_title
from engine.reporting.wording import legible


def join_vectors(paths: Sequence[Path], parts: Sequence[Dataset]) -> Dataset:
    """One row for each of `parts`, named after its file in `paths` and with its own labels."""
    known = next((part for part in parts if part.extractor), parts[0])
    embeddings = np.zeros((len(parts), known.dimension), np.float32)
    for row, part in enumerate(parts):
        if len(part) + len(part.skipped) > 1:
            raise InputError(f"{part.title} holds several embeddings. Open it on its own.")
        known.require_comparable(part)
        embeddings[row : row + len(part)] = part.embeddings
    dataset = assemble(
        joint_title(paths),
        embeddings,
        identities=[_identity(part) for part in parts],
        names=[legible(name) for name in common_folder(paths)[1]],
        attributes={
            name: [_attribute(part, name) for part in parts]
            for name in dict.fromkeys(name for part in parts for name in part.attributes)
        },
        failures={row: part.skipped[0].reason for row, part in enumerate(parts) if part.skipped},
    )
    warnings = tuple(text for part in parts for text in part.warnings)
    return replace(dataset, extractor=known.extractor, warnings=warnings)


def _identity(part: Dataset) -> str | None:
    if part.skipped:
        return part.skipped[0].identity
    return part.identities.text(0) if part.identities else None


def _attribute(part: Dataset, name: str) -> str | None:
    labels = part.attributes.get(name)
    return labels.text(0) if labels else None
