"""The baseline: the cosine between unprotected embeddings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.documents import palette
from engine.methods.method import Faces, FittedScheme, Scheme

if TYPE_CHECKING:
    from engine.pairwise.scorers import Scorer


class Unprotected(FittedScheme):
    """The scheme whose templates are the embeddings themselves."""

    def protect(self, unit: Floats, random: np.random.Generator) -> Floats:
        return unit

    def compare(
        self, references: Faces, probes: Faces, random: np.random.Generator, progress: Progress
    ) -> Scorer:
        """Score the embeddings in place, so that a large set is never held twice."""
        return self.scorer(references.embeddings, probes.embeddings)


COSINE = Scheme(
    name="cosine",
    title="Cosine",
    templates_title="Unprotected embeddings",
    colour=palette.GREY,
    fit=lambda data, settings, random, progress: Unprotected(),
    protects=False,
    audited=False,
    by_default=True,
)
