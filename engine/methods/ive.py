"""Incremental variable elimination: drop the features that a forest finds most telling."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.core import citations
from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.settings import Settings, setting
from engine.core.wording import round_percent
from engine.core.workers import run_all
from engine.data.dataset import Dataset
from engine.documents import palette
from engine.methods.method import FittedScheme, Scheme, TradeoffList

_STEPS = 10
_TREES = 40
_MAX_ROWS = 5000
_ROWS_PER_TREE = 1000


@dataclass(frozen=True)
class EliminationSettings(Settings):
    eliminate: str | None = setting(
        None,
        "Eliminate for",
        "The attribute whose most telling features variable elimination drops.",
        attribute=True,
        advanced=True,
    )
    eliminated_share: float = setting(
        0.8,
        "Features eliminated",
        "The share of the features that variable elimination drops.",
        low=0.01,
        high=0.99,
        percent=True,
        advanced=True,
    )


@dataclass(frozen=True, eq=False)
class Elimination(FittedScheme):
    """Keeps the features at the places in `kept`."""

    kept: Integers

    def protect(self, unit: Floats, random: np.random.Generator) -> Floats:
        return unit[:, self.kept]


def fit_elimination(
    data: Dataset, settings: EliminationSettings, random: np.random.Generator, progress: Progress
) -> Elimination:
    """Drop features in steps, with a new forest each time: others take over from those gone."""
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
    steps = progress.named("Eliminating features").split(*[1] * _STEPS)
    for count, step in zip(np.linspace(data.dimension, last, _STEPS + 1)[1:], steps, strict=True):
        telling = importances(unit[:, kept], targets, int(random.integers(2**31)), step)
        kept = np.sort(kept[np.argsort(telling)[: round(count)]])
    return Elimination(kept)


def importances(features: Floats, targets: Array, seed: int, progress: Progress) -> Doubles:
    """How much each feature tells: what scikit-learn's random forest finds, up to a factor.

    Its trees are grown here, with its draws, so that they run on the pool and Cancel stops them.
    """
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # slow to import

    kind = DecisionTreeRegressor if targets.dtype.kind == "f" else DecisionTreeClassifier
    features, count = np.asfortranarray(features), len(features)

    def grow(own_seed: int) -> Doubles:
        random = np.random.RandomState(own_seed)
        drawn = np.bincount(random.randint(0, count, min(_ROWS_PER_TREE, count)), minlength=count)
        random.seed(own_seed)
        tree = kind(max_features="sqrt", min_samples_leaf=5, random_state=random)
        tree.fit(features, targets, drawn, check_input=False)
        return np.asarray(tree.tree_.compute_feature_importances())

    seeds = np.random.RandomState(seed).randint(2**31 - 1, size=_TREES).tolist()
    return np.asarray(np.sum(run_all(grow, seeds, progress), axis=0))


IVE = Scheme(
    name="ive",
    title="Variable elimination",
    short_title="Elimination",
    colour=palette.SKY,
    citation=citations.IVE,
    fit=fit_elimination,
    settings=EliminationSettings,
    details=lambda settings: f"{round_percent(settings.eliminated_share)} dropped",
    varied=(
        TradeoffList("eliminated_share", "eliminated_shares", "Features eliminated", (0.5, 0.8)),
    ),
    learns=True,
)
