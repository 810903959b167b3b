"""Templates as arrays, for Python callers."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from engine.app.api.arguments import Data, as_dataset, as_settings
from engine.core.arrays import Bytes, Doubles
from engine.core.errors import InputError
from engine.core.workers import as_guest
from engine.data.dataset import Dataset
from engine.data.duplicates import without_repeats
from engine.data.splits import stream
from engine.gallery.scoring import scorer_for
from engine.gallery.settings import ThresholdSettings
from engine.methods import encoder
from engine.methods.negation import negate, negate_securely
from engine.methods.settings import EncoderSettings
from engine.pairwise.packing import pack, unpack
from engine.pairwise.tiles import score_matrix


class Encoder:
    """The map from embeddings to templates of L positions and k bins. Made by `Encoder.fit`.

    A row gets the same positive template alone, in any batch, and on any processor.
    """

    def __init__(self, fitted: encoder.Encoder) -> None:
        self._encoder = fitted

    @classmethod
    def fit(
        cls, data: Data, *, seed: int | None = None, distinct_rows: bool = False, **settings: Any
    ) -> Self:
        """Fit once. Below 300 known people, rotations take their bin edges from theory.

        Args:
            data: A dataset, or embeddings of shape (n, d).
            seed: Makes the fit repeat. An experiment with this seed fits the same encoder.
            distinct_rows: Count each row without an identity as another person.
            **settings: `enlarge`, `length`, `bins`, `erase` and `erasure`.
        """
        chosen, dataset = as_settings(EncoderSettings, settings), as_dataset(data)
        random = np.random.default_rng() if seed is None else stream(seed, "encoder")
        with as_guest() as progress:
            dataset = without_repeats(dataset, progress)
            return cls(
                encoder.fit_encoder(dataset, chosen, random, progress, distinct_rows=distinct_rows)
            )

    @property
    def length(self) -> int:
        """L."""
        return self._encoder.length

    @property
    def bins(self) -> int:
        """k."""
        return self._encoder.bins

    def positive(self, data: Data) -> Bytes:
        """The bin of each position, shape (n, L), for embeddings of shape (n, d) or (d,)."""
        with as_guest() as progress:
            return unpack(self._encoder.positives(_usable(data).embeddings, progress))

    def negative(self, data: Data, *, seed: int | None = None) -> Bytes:
        """One of the other bins at each position, shape (n, L), drawn by a secure generator.

        With a `seed` the draw repeats, for experiments. Never store such templates.
        """
        with as_guest() as progress:
            positives = self._encoder.positives(_usable(data).embeddings, progress)
            if seed is None:
                return unpack(negate_securely(positives, progress))
            return unpack(negate(positives, stream(seed, "negatives"), progress))

    def score(self, negatives: ArrayLike, probes: Data, method: str = "negative") -> Doubles:
        """Scores of shape (n, m), for negative templates (n, L) and probe embeddings (m, d)."""
        method = as_settings(ThresholdSettings, {"method": method}).method
        bins = np.atleast_2d(np.asarray(negatives))
        if bins.shape[1:] != (self.length,) or not np.isin(bins, np.arange(self.bins)).all():
            raise InputError(
                f"This encoder's negative templates have {self.length:,} positions, each a whole "
                f"number from 0 to {self.bins - 1}. These do not.",
                "negatives",
            )
        packed, rows = pack(bins.astype(np.uint8), self.bins), _usable(probes).embeddings
        with as_guest() as progress:
            return score_matrix(scorer_for(self._encoder, method, packed, rows, progress), progress)

    def __repr__(self) -> str:
        fitted = self._encoder
        return (
            f"<Encoder {fitted.dimension} → {self.length:,} × {self.bins} bins, {fitted.enlarge}>"
        )


def _usable(data: Data) -> Dataset:
    """An array's rows must all be usable, or the templates would not line up with them."""
    dataset = as_dataset(data)
    if dataset.skipped and dataset is not data:
        first = dataset.skipped[0]
        raise InputError(
            f"The row at index {first.row} of {dataset.title} is {first.reason}, and has no "
            "template. Leave such rows out, or pass a Dataset, whose `input_rows` list the rest.",
            "data",
        )
    return dataset
