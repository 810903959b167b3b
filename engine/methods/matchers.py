"""The methods, fitted once and ready to score any rows."""

from collections.abc import Collection

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import Progress
from engine.core.workers import blocks
from engine.data.dataset import Dataset
from engine.data.splits import stream
from engine.data.unit_rows import UnitRows
from engine.methods.encoder import fit_encoder
from engine.methods.scheme import fit_scheme
from engine.methods.scorers import MethodScorers
from engine.methods.settings import SCHEMES, EncoderSettings, SchemeSettings
from engine.pairwise.scorers import Scorer
from engine.verification.settings import ENCODED_METHODS

_PROTECTED_AT_ONCE = 4096


class Matchers:
    """The encoder and the other schemes, as far as the methods need them."""

    def __init__(
        self,
        fit: Dataset,
        methods: Collection[str],
        encoder: EncoderSettings,
        schemes: SchemeSettings,
        seed: int,
        progress: Progress,
    ) -> None:
        encoded = not ENCODED_METHODS.isdisjoint(methods)
        encoding, others = progress.split(encoded, "ive" in methods)
        self.encoder = None
        if encoded:
            self.encoder = fit_encoder(fit, encoder, stream(seed, "encoder"), encoding)
        self.schemes = {
            name: fit_scheme(name, fit, schemes, stream(seed, name), others)
            for name in SCHEMES
            if name in methods
        }


class Scorers:
    """Scores two sets of embeddings, or one against itself, by any of the fitted methods."""

    def __init__(self, matchers: Matchers, references: Floats, probes: Floats, seed: int) -> None:
        self._schemes, self._seed = matchers.schemes, seed
        self._references, self._probes = references, probes
        self._own = MethodScorers(matchers.encoder, references, probes, stream(seed, "negatives"))

    def scorer(self, method: str, progress: Progress) -> Scorer:
        """Every call gives the same scores."""
        progress = progress.named("Making templates")
        if method not in self._schemes:
            return self._own.scorer(method, progress)
        random = stream(self._seed, "templates", method)
        references, probes = (
            self._protected(method, side, random, progress)
            for side in (self._references, self._probes)
        )
        return self._schemes[method].scorer(references, probes)

    def _protected(
        self, method: str, embeddings: Floats, random: np.random.Generator, progress: Progress
    ) -> Floats:
        unit, parts = UnitRows.of(embeddings), []
        for rows in blocks(len(unit), _PROTECTED_AT_ONCE) or [slice(0, 0)]:
            progress.check()
            parts.append(self._schemes[method].protect(unit[rows], random))
        return np.concatenate(parts)
