"""The scores on the encoder's templates: positive, negative, soft and decoded."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from engine.core import citations
from engine.core.progress import Progress
from engine.documents import palette
from engine.methods.method import Faces, FittedScore, GalleryUse, Score

if TYPE_CHECKING:
    from engine.pairwise.packing import PackedTemplates
    from engine.pairwise.scorers import Scorer


class PositiveScore(FittedScore):
    """Positive references against positive probes: what the encoder costs without negation."""

    def protect(
        self, positives: PackedTemplates, random: np.random.Generator, progress: Progress
    ) -> PackedTemplates:
        return positives

    def scorer(self, stored: PackedTemplates, probes: Faces, progress: Progress) -> Scorer:
        from engine.pairwise.scorers import PositiveScorer

        return PositiveScorer(stored, probes.positives(self.encoder, progress))


class NegativeScore(FittedScore):
    """Negative references against positive probes."""

    def scorer(self, stored: PackedTemplates, probes: Faces, progress: Progress) -> Scorer:
        from engine.pairwise.scorers import NegativeScorer

        return NegativeScorer(stored, probes.positives(self.encoder, progress))


class SoftScore(FittedScore):
    """Negative references against the probes' real values."""

    def scorer(self, stored: PackedTemplates, probes: Faces, progress: Progress) -> Scorer:
        from engine.methods.soft import SoftScorer

        return SoftScorer(self.encoder, stored, probes.embeddings)


class DecodedScore(FittedScore):
    """Embeddings rebuilt from negative references against the probes' own."""

    def scorer(self, stored: PackedTemplates, probes: Faces, progress: Progress) -> Scorer:
        from engine.methods.decoded import decoded_scorer

        return decoded_scorer(self.encoder, stored, probes.embeddings, progress)


POSITIVE = Score(
    name="positive",
    title="Positive",
    templates_title="Positive templates",
    colour=palette.ORANGE,
    stroke="dotted",
    citation=citations.NEGATIVE_TEMPLATES,
    fit=PositiveScore,
    definition="The positive score is the share of positions at which two positive templates "
    "agree.",
    protects=False,
    audited=False,
    by_default=True,
    effort=2,
)
NEGATIVE = Score(
    name="negative",
    title="Negative",
    templates_title="Negative templates",
    colour=palette.GREEN,
    citation=citations.NEGATIVE_TEMPLATES,
    fit=NegativeScore,
    definition="The negative score is 1 − collisions / L between a negative reference and a "
    "positive probe.",
    gallery=GalleryUse(
        explanation="The negative score is the share of positions at which the probe's positive "
        "template differs from the stored negative one. The enrolled sample scores 1, and an "
        "unrelated face about 1 − 1/k.",
        digits=4,
        limits=(0, 1),
    ),
    by_default=True,
    effort=2,
)
SOFT = Score(
    name="soft",
    title="Soft",
    colour=palette.PURPLE,
    stroke="dashed",
    citation=citations.NEGATIVE_TEMPLATES,
    fit=SoftScore,
    definition="The soft score weighs a negative reference by the probe's real values.",
    gallery=GalleryUse(
        explanation="The soft score weighs each position of the stored negative template by how "
        "unlikely its bin is under the probe's real values. An unrelated face scores about 0.",
        digits=1,
        spread=math.sqrt,
    ),
    audited=False,  # an audit of negative templates gives its EER
    by_default=True,
    effort=4,
)
DECODED = Score(
    name="decoded",
    title="Decoded",
    colour=palette.BLUE,
    citation=citations.NEGATIVE_TEMPLATES,
    fit=DecodedScore,
    definition="The decoded score is a cosine between the probe and the embedding that is rebuilt "
    "from a negative reference by expectation propagation.",
    gallery=GalleryUse(
        explanation="The decoded score rebuilds the embedding from the stored negative template, "
        "in memory only, and takes its cosine to the probe. The enrolled sample scores nearly 1, "
        "and an unrelated face about 0. It works because whoever can match can also rebuild.",
        digits=4,
        limits=(-1, 1),
        spread=lambda length: 0.125,
        costly=True,
    ),
    audited=False,
    effort=6,
)
