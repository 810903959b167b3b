"""Incremental variable elimination: drop the features that a forest finds most telling."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.workers import run_detached
from engine.data.dataset import Dataset
from engine.data.unit_rows import UnitRows
from engine.methods.settings import SchemeSettings
from engine.pairwise.scorers import CosineScorer

_STEPS = 10
_TREES = 40
_MAX_ROWS = 5000
_ROWS_PER_TREE = 1000


@dataclass(frozen=True, eq=False)
class Elimination:
    kept: Integers

    def protect(self, unit: Floats, random: np.random.Generator) -> Floats:
        return unit[:, self.kept]

    def scorer(self, references: Floats, probes: Floats) -> CosineScorer:
        return CosineScorer(_directions(references), _directions(probes))


def _directions(templates: Floats) -> UnitRows:
    """A row whose kept features are all zero has no direction, and scores 0."""
    rows = UnitRows.of(templates)
    rows.lengths[rows.lengths == 0] = 1
    return rows


def fit_elimination(
    data: Dataset, settings: SchemeSettings, random: np.random.Generator, progress: Progress
) -> Elimination:
    """A new forest at every step, since other features take over the work of those that went."""
    if settings.eliminate is None:
        raise InputError(
            "Variable elimination needs an attribute to hide. Name one under “Eliminate for” "
            "(--eliminate).",
            "eliminate",
        )
    labels = data.attribute(settings.eliminate, "eliminate")
    if len(labels.values) < 2:
        raise InputError(
            f"“{settings.eliminate}” does not vary in {data.title}, so no feature tells it.",
            "eliminate",
        )
    numbers = labels.quantities
    known = labels.known if numbers is None else ~np.isnan(numbers)
    rows = random.permutation(np.flatnonzero(known))[:_MAX_ROWS]
    unit, targets = data.unit[rows], (labels.codes if numbers is None else numbers)[rows]
    kept = np.arange(data.dimension)
    last = max(1, round(data.dimension * (1 - settings.eliminated_share)))
    progress = progress.named("Eliminating features")
    for step, count in enumerate(np.linspace(data.dimension, last, _STEPS + 1)[1:]):
        progress.report(step / _STEPS)
        rank = partial(_importances, unit[:, kept], targets, int(random.integers(2**31)))
        kept = np.sort(kept[np.argsort(run_detached(rank, progress))[: round(count)]])
    return Elimination(kept)


def _importances(features: Floats, targets: Array, seed: int) -> Doubles:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor  # slow to import

    numeric = np.issubdtype(targets.dtype, np.floating)
    forest = (RandomForestRegressor if numeric else RandomForestClassifier)(
        _TREES,
        max_features="sqrt",
        max_samples=min(_ROWS_PER_TREE, len(features)),
        min_samples_leaf=5,
        random_state=seed,
    )
    return np.asarray(forest.fit(features, targets).feature_importances_)
