"""The workflow of the method's authors: encode a small set, negate it, score it and export it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.arrays import Doubles
from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.frames import pl
from engine.core.memory import require_memory
from engine.core.progress import Progress
from engine.core.workers import blocks
from engine.data.dataset import Dataset
from engine.data.duplicates import find_originals, is_repeat, leave_out, places_without_repeats
from engine.documents.text_export import inert
from engine.methods.encoder import Encoder, fit_encoder
from engine.methods.negation import negate
from engine.methods.settings import MAX_BINS, MIN_BINS, WHY_THESE_BINS, EncoderSettings
from engine.metrics.all_pairs import all_pairs_rates
from engine.metrics.rates import ErrorRates
from engine.pairwise.packing import PackedTemplates, pack, unpack
from engine.pairwise.scorers import NegativeScorer
from engine.pairwise.tiles import score_matrix
from engine.verification.settings import InspectionSettings, require_export_format

MAX_ROWS = 5000  # the exported matrix grows with their square
_BLOCK_SCORES = 1 << 20
_MEMORY_PER_SCORE = 40


@dataclass(frozen=True, eq=False)
class TemplateInspection:
    """A small set's templates, with their scores and error rates."""

    data: Dataset
    repeats: int  # rows that share another row's templates, and join neither fit nor rates
    encoder: Encoder | None  # None for ready-made templates
    positives: PackedTemplates
    negatives: PackedTemplates
    shown_scores: Doubles  # the first rows' negatives (down) against their positives (across)
    rates: ErrorRates | None  # None without identities

    def row_label(self, row: int) -> str:
        """Who the row shows or, failing that, its name."""
        identities = self.data.identities
        return (identities and identities.text(row)) or self.data.row_name(row)


def inspect_templates(
    data: Dataset, *, settings: InspectionSettings, progress: Progress
) -> TemplateInspection:
    """Encode `data`, unless it holds positive templates already; negate them and score them."""
    data.require_rows(1, "making templates", "data")
    if len(data) > MAX_ROWS:
        raise InputError(
            f"{data.title} has {len(data):,} samples, and a full score matrix is limited to "
            f"{MAX_ROWS:,}. Use a part of it, or measure its error rates with an evaluation.",
            "data",
        )
    random = np.random.default_rng(settings.seed)
    fitting, encoding, negating, scoring, showing = progress.split(10, 3, 1, 3, 1)
    originals = find_originals(data, progress)
    faces, encoder = leave_out(data, is_repeat(originals)), None
    if settings.rows_hold == "positives" or (settings.rows_hold == "auto" and _holds_bins(data)):
        positives = _ready_made(faces, settings.encoder)
    else:
        encoder = fit_encoder(faces, settings.encoder, random, fitting)
        positives = encoder.positives(faces.embeddings, encoding.named("Encoding"))
    negatives = negate(positives, random, negating)
    rates = None
    if faces.identities is not None:
        scorer = NegativeScorer(negatives, positives)
        rates = all_pairs_rates(scorer, faces.identities.codes, scoring.named("Comparing pairs"))
    shown, places = slice(settings.shown), places_without_repeats(originals)
    positives, negatives = positives.subset(places), negatives.subset(places)
    scores = score_matrix(NegativeScorer(negatives.subset(shown), positives.subset(shown)), showing)
    return TemplateInspection(data, faces.repeats, encoder, positives, negatives, scores, rates)


def _holds_bins(data: Dataset) -> bool:
    values = data.embeddings
    return bool(values.min() >= 0 and values.max() < MAX_BINS and (values == values.round()).all())


def _ready_made(data: Dataset, asked: EncoderSettings) -> PackedTemplates:
    """Check and pack rows that are templates already. All bins occur, so they tell k."""
    if not _holds_bins(data):
        raise InputError(
            f"{data.title} holds no positive templates, which are whole numbers from 0 to "
            f"{MAX_BINS - 1}. Read its rows as embeddings.",
            "rows_hold",
        )
    lowest, bins = int(data.embeddings.min()), int(data.embeddings.max()) + 1
    if lowest > 0:
        raise InputError(
            f"The templates in {data.title} start at bin {lowest}, but bins count from 0. "
            f"Subtract {lowest} from them or, if they are embeddings, say so.",
            "rows_hold",
        )
    if bins < MIN_BINS:
        raise InputError(f"The templates in {data.title} have 2 bins. {WHY_THESE_BINS}", "data")
    if asked not in (EncoderSettings(), EncoderSettings(length=asked.length, bins=bins)):
        raise InputError(
            f"{data.title} holds ready-made templates with {bins} bins, which no encoder setting "
            "can change. Leave those at their defaults or, if the samples are embeddings, say so.",
            "rows_hold",
        )
    return pack(data.embeddings.astype(np.uint8), bins)


def export_inspection(inspection: TemplateInspection, path: Path, progress: Progress) -> None:
    """Everything as NumPy arrays, or the score matrix as CSV, as the file's ending says."""
    require_export_format(path)
    (_write_arrays if path.suffix.lower() == ".npz" else _write_matrix)(inspection, path, progress)


def _write_arrays(inspection: TemplateInspection, path: Path, progress: Progress) -> None:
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


def _write_matrix(inspection: TemplateInspection, path: Path, progress: Progress) -> None:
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
