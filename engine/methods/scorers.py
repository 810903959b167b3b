"""One comparison of references with probes, scored by any of the methods."""

from __future__ import annotations

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import SILENT, Progress
from engine.data.unit_rows import UnitRows
from engine.methods.encoder import Encoder
from engine.methods.negation import negate
from engine.pairwise.packing import PackedTemplates
from engine.pairwise.scorers import CosineScorer, NegativeScorer, PositiveScorer, Scorer


class MethodScorers:
    """Encodes each side at most once, when a method first needs it. Use it from one thread.

    Embeddings are as they were read. For all pairs of one set, pass the same array twice.
    The negative and soft methods share their negatives. Cosine needs no encoder.
    """

    def __init__(
        self,
        encoder: Encoder | None,
        references: Floats,
        probes: Floats,
        random: np.random.Generator,
    ) -> None:
        self._encoder, self._references, self._probes = encoder, references, probes
        # Split off now, so that the negatives do not depend on which methods are asked for.
        self._random = np.random.default_rng(random.integers(2**63, size=2))
        self._positives: dict[int, PackedTemplates] = {}
        self._negatives: PackedTemplates | None = None

    @property
    def encoder(self) -> Encoder:
        if self._encoder is None:
            raise ValueError("only cosine scores can do without an encoder")
        return self._encoder

    def scorer(self, method: str, progress: Progress = SILENT) -> Scorer:
        first, second = progress.split(1, self._probes is not self._references)
        match method:
            case "cosine":
                return CosineScorer(UnitRows.of(self._references), UnitRows.of(self._probes))
            case "positive":
                return PositiveScorer(self.reference_positives(first), self.probe_positives(second))
            case "negative":
                return NegativeScorer(self.negatives(first), self.probe_positives(second))
            case "soft":
                from engine.methods.soft import SoftScorer  # SciPy is slow to import

                return SoftScorer(self.encoder, self.negatives(progress), self._probes)
        raise ValueError(f"unknown method {method!r}")

    def reference_positives(self, progress: Progress = SILENT) -> PackedTemplates:
        return self._encoded(self._references, progress)

    def probe_positives(self, progress: Progress = SILENT) -> PackedTemplates:
        return self._encoded(self._probes, progress)

    def negatives(self, progress: Progress = SILENT) -> PackedTemplates:
        """The references' negative templates."""
        if self._negatives is None:
            encoding, negating = progress.split(10, 1)
            self._negatives = negate(self.reference_positives(encoding), self._random, negating)
        return self._negatives

    def _encoded(self, embeddings: Floats, progress: Progress) -> PackedTemplates:
        if id(embeddings) not in self._positives:
            self._positives[id(embeddings)] = self.encoder.positives(embeddings, progress)
        return self._positives[id(embeddings)]
