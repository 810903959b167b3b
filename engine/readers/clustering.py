"""How well embeddings cluster by a labelling, measured on a sample of at most 900 rows."""

import math
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Floats, Integers
from engine.data.dataset import Dataset
from engine.data.labels import Labels

_SAMPLE_ROWS, _SAMPLE_GROUPS, _CANDIDATE_ROWS = 900, 300, 20_000
_CHANCE = 0.56  # a system with an EER of 40 % has an AUC of 0.64
_SURE_ERROR, _ROUGH_ERROR = 0.025, 0.12  # reached with about 130 pairs, and with 6
_CROWD_ROWS, _CROWD_AUC = 100, 0.85
_SAME_ROW = 0.999


@dataclass(frozen=True)
class Clustering:
    """How pairs of rows with one label compare with pairs that have two."""

    auc: float = 0.5  # how often a pair with one label is the more alike
    error: float = math.inf  # the standard error of `auc`, were the labels random
    crowded: bool = False  # the labels have a hundred rows each, or more
    tight: bool = False  # most rows have a very close neighbour, whatever its label
    structured: bool = False  # the embeddings are more than noise

    @property
    def fits(self) -> bool:
        """Whether the embeddings follow the labels more than chance explains."""
        return self.auc > 0.5 + 2.5 * self.error

    @property
    def contradicted(self) -> bool:
        """Whether the labels cannot be people. Small sets and weak systems give no such proof."""
        if self.tight and self.error < _ROUGH_ERROR and not self.fits:
            return True
        # Genders, generators and checkpoints are a little alike within, but far less than a person.
        needed = _CROWD_AUC if self.crowded or self.tight else _CHANCE
        return self.error < _SURE_ERROR and self.auc < needed


def measure_clustering(
    dataset: Dataset, labels: Labels, across: Labels | None = None
) -> Clustering:
    """Compare the cosines of pairs within a label and between labels.

    Args:
        dataset: The embeddings.
        labels: A label for each of its rows.
        across: Finer labels. If given, pairs that share one of these are left out.
    """
    counts = labels.counts()
    if len(counts) < 2 or counts.max() < 2:
        return Clustering()
    rows = _sample(labels)
    first, second = np.triu_indices(len(rows), 1)
    vectors = dataset.unit[rows]
    vectors = vectors - vectors.mean(axis=0)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    cosines = (vectors @ vectors.T)[first, second]
    same = labels.codes[rows][first] == labels.codes[rows][second]
    between = np.sort(cosines[~same])
    if across is not None:
        same &= across.codes[rows][first] != across.codes[rows][second]
    within = np.sort(cosines[same])
    if not len(within) or not len(between):
        return Clustering()
    ranks = np.searchsorted(between, within, "left") + np.searchsorted(between, within, "right")
    close = _close_pairs(cosines)
    spread = float(cosines.std()) * math.sqrt(dataset.dimension)  # 1 for noise
    return Clustering(
        auc=float(ranks.mean()) / (2 * len(between)),
        error=math.sqrt((1 / len(within) + 1 / len(between)) / 12),
        crowded=bool(np.median(counts) >= _CROWD_ROWS),
        tight=3 * close >= len(rows),
        structured=close >= 4 or spread > 1.15,
    )


def _sample(labels: Labels) -> Integers:
    """A few rows from each of some labels, first those that have several. Always the same rows."""
    random, counts = np.random.default_rng(0), labels.counts()
    shuffled = random.permutation(len(counts))
    chosen = shuffled[np.argsort(counts[shuffled] < 2, kind="stable")[:_SAMPLE_GROUPS]]
    rows = np.flatnonzero(np.isin(labels.codes, chosen))
    rows = random.choice(rows, min(len(rows), _CANDIDATE_ROWS), replace=False)
    groups = labels.subset(rows).groups()
    return np.concatenate([rows[group[: _SAMPLE_ROWS // len(groups)]] for group in groups])


def _close_pairs(cosines: Floats) -> int:
    """The number of pairs far more alike than the bulk of them explains. Repeats do not count."""
    cosines = cosines[np.abs(cosines) < _SAME_ROW]
    if not len(cosines):
        return 0
    # So transformed, the cosines of noise are nearly normal in any dimension.
    values = np.sign(cosines) * np.sqrt(-np.log1p(-np.square(cosines)))
    low, middle, high = np.quantile(values, (0.16, 0.5, 0.84))
    largest_by_chance = math.sqrt(2 * math.log(len(values)))
    return int((values > middle + (largest_by_chance + 0.3) * (high - low) / 2).sum())
