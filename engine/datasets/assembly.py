"""From the rows that a reader found to a `Dataset`: failures to acquire are set aside here."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.arrays import Array, Floats, Integers
from engine.datasets.dataset import Dataset, SkippedRow
from engine.datasets.labels import Labels
from engine.datasets.unit_rows import row_lengths
from engine.progress import SILENT, Progress
from engine.workers import blocks

Texts = Sequence[str | None]
_BLOCK_ROWS = 1024


def assemble(
    title: str,
    embeddings: Array,
    *,
    identities: Texts | None = None,
    names: Sequence[str] | None = None,
    attributes: Mapping[str, Texts] | None = None,
    failures: Mapping[int, str] | None = None,
    progress: Progress = SILENT,
) -> Dataset:
    """Build a dataset from one entry per input row.

    Takes over `embeddings`: a float32 array is compacted in place. `failures` gives the reasons
    for rows that the reader already knows to be unusable.
    """
    values = _as_floats(embeddings, progress)
    lengths = row_lengths(values, progress)
    reasons = {int(row): "all zeros" for row in np.flatnonzero(lengths == 0)}
    reasons |= {int(row): "not finite" for row in np.flatnonzero(~np.isfinite(lengths))}
    reasons |= failures or {}
    kept = np.delete(np.arange(len(values)), list(reasons))
    people = None if identities is None else Labels.from_texts(identities)
    progress.check()
    skipped = tuple(
        SkippedRow(row, reason, names[row] if names else None, people.text(row) if people else None)
        for row, reason in sorted(reasons.items())
    )
    return Dataset(
        title,
        _compact(values, kept),
        lengths[kept],
        kept,
        identities=people.subset(kept) if people and people.values else None,
        names=None if names is None else [names[row] for row in kept.tolist()],
        attributes={
            name.strip().lower(): Labels.from_texts(texts, fold_case=True).subset(kept)
            for name, texts in (attributes or {}).items()
        },
        skipped=skipped,
    )


def _as_floats(embeddings: Array, progress: Progress) -> Floats:
    if embeddings.dtype == np.float32 and embeddings.flags.carray:
        return np.asarray(embeddings)
    values = np.empty(embeddings.shape, np.float32)
    for rows in blocks(len(values), _BLOCK_ROWS):
        progress.check()
        with np.errstate(over="ignore"):
            values[rows] = embeddings[rows]
    return values


def _compact(values: Floats, kept: Integers) -> Floats:
    if len(kept) < len(values):
        # Rows only move towards the front, so no block overwrites one that is still to move.
        for rows in blocks(len(kept), _BLOCK_ROWS):
            values[rows] = values[kept[rows]]
    return values[: len(kept)]
