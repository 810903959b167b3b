"""The workflow of the method's authors: encode a small set, negate it, and score it on itself."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Doubles
from engine.datasets.dataset import Dataset
from engine.datasets.duplicates import find_originals, is_repeat, leave_out, places_without_repeats
from engine.errors import InputError
from engine.pairwise.packing import PackedTemplates, pack
from engine.pairwise.scorers import NegativeScorer
from engine.pairwise.tiles import score_matrix
from engine.progress import Progress
from engine.templates.encoder import Encoder, fit_encoder
from engine.templates.negation import negate
from engine.templates.settings import (
    FEWEST_BINS,
    MOST_BINS,
    WHY_THESE_BINS,
    EncoderSettings,
    InspectionSettings,
)
from engine.verification.all_pairs import all_pairs_rates
from engine.verification.rates import ErrorRates

MOST_ROWS = 5000  # the exported matrix grows with their square


@dataclass(frozen=True, eq=False)
class Inspection:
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
) -> Inspection:
    data.require_rows(1, "making templates", "data")
    if len(data) > MOST_ROWS:
        raise InputError(
            f"{data.title} has {len(data):,} rows, and a full score matrix is limited to "
            f"{MOST_ROWS:,}. Use a part of it, or measure its error rates with an evaluation.",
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
    return Inspection(data, faces.repeats, encoder, positives, negatives, scores, rates)


def _holds_bins(data: Dataset) -> bool:
    values = data.embeddings
    return bool(values.min() >= 0 and values.max() < MOST_BINS and (values == values.round()).all())


def _ready_made(data: Dataset, asked: EncoderSettings) -> PackedTemplates:
    """Quantile bins all occur, so the templates themselves tell k."""
    if not _holds_bins(data):
        raise InputError(
            f"{data.title} holds no positive templates, which are whole numbers from 0 to "
            f"{MOST_BINS - 1}. Read its rows as embeddings.",
            "rows_hold",
        )
    lowest, bins = int(data.embeddings.min()), int(data.embeddings.max()) + 1
    if lowest > 0:
        raise InputError(
            f"The templates in {data.title} start at bin {lowest}, but bins count from 0. "
            f"Subtract {lowest} from them or, if they are embeddings, say so.",
            "rows_hold",
        )
    if bins < FEWEST_BINS:
        raise InputError(f"The templates in {data.title} have 2 bins. {WHY_THESE_BINS}", "data")
    if asked not in (EncoderSettings(), EncoderSettings(length=asked.length, bins=bins)):
        raise InputError(
            f"{data.title} holds ready-made templates with {bins} bins, which no encoder setting "
            "can change. Leave those at their defaults or, if the rows are embeddings, say so.",
            "rows_hold",
        )
    return pack(data.embeddings.astype(np.uint8), bins)
