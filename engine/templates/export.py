"""Writing an inspection's templates and score matrix for other programs."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from engine.files import replacing
from engine.memory import require_memory
from engine.pairwise.packing import unpack
from engine.pairwise.scorers import NegativeScorer
from engine.pairwise.tiles import score_matrix
from engine.progress import Progress
from engine.reporting.table_export import inert
from engine.templates.inspection import Inspection
from engine.templates.settings import require_export_format
from engine.workers import blocks

_BLOCK_SCORES = 1 << 20
_MEMORY_PER_SCORE = 40


def export_inspection(inspection: Inspection, path: Path, progress: Progress) -> None:
    """Everything as NumPy arrays, or the score matrix as CSV, as the file's ending says."""
    require_export_format(path)
    (_write_arrays if path.suffix.lower() == ".npz" else _write_matrix)(inspection, path, progress)


def _write_arrays(inspection: Inspection, path: Path, progress: Progress) -> None:
    data = inspection.data
    arrays: dict[str, Any] = {
        "positives": unpack(inspection.positives),
        "negatives": unpack(inspection.negatives),
        "scores": score_matrix(
            NegativeScorer(inspection.negatives, inspection.positives), progress
        ),
        "input_row": data.input_rows,
    }
    if data.identities is not None:
        arrays["identity"] = np.array([text or "" for text in data.identities.texts()], np.str_)
    if data.names is not None:
        arrays["filename"] = np.array(data.names, np.str_)
    with replacing(path, private=True) as stream:
        np.savez(stream, **arrays)


def _write_matrix(inspection: Inspection, path: Path, progress: Progress) -> None:
    count = len(inspection.data)
    require_memory(path.name, _MEMORY_PER_SCORE * min(count**2, _BLOCK_SCORES))
    names = pl.Series("names", [inert(inspection.row_label(row)) for row in range(count)])
    with replacing(path, private=True) as stream:
        top = pl.DataFrame([[None, *names]], orient="row")
        top.write_csv(stream, include_header=False, include_bom=True)
        for rows in blocks(count, max(1, _BLOCK_SCORES // count)):
            progress.report(rows.start / count)
            scorer = NegativeScorer(inspection.negatives.subset(rows), inspection.positives)
            frame = pl.DataFrame(score_matrix(scorer), orient="row")
            frame.insert_column(0, names[rows]).write_csv(stream, include_header=False)
