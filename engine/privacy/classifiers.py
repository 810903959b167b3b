"""scikit-learn's classifiers, tuned by cross-validation among the training people alone.

For a quantity, each is replaced by the regressor of its family.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.validation import has_fit_parameter

from engine.core.arrays import Array, Doubles, Floats, Integers
from engine.core.progress import Progress
from engine.data.splits import row_weights
from engine.privacy.cohort import FOLDS, Cohort
from engine.privacy.spaces import Space

_LINEAR_CS = (1, 10, 100, 1000)
_KERNELS = ((0.25, 10), (0.5, 3), (1, 1), (1, 5), (2, 1))  # γ and C; γ = 1 is sklearn's "scale"
_NEIGHBOURS = (5, 25, 101)
_TREES = 40  # for each fold
_LEAF_SHARE = 0.002
_POOLED = 3  # which single candidate comes first is partly luck


@dataclass(frozen=True, eq=False)
class _Candidate:
    model: Any
    inputs: Floats
    pairwise: bool = False  # its columns stand for the training rows

    def given(self, rows: Integers, fitted: Integers) -> Floats:
        chosen = self.inputs.take(rows, axis=0)
        return chosen.take(fitted, axis=1) if self.pairwise else chosen


def _forests(spaces: Sequence[Space], numeric: bool, seed: int) -> Iterator[_Candidate]:
    forest = (RandomForestRegressor if numeric else RandomForestClassifier)(
        _TREES, max_features="sqrt", min_samples_leaf=_LEAF_SHARE, random_state=seed
    )
    yield _Candidate(forest, spaces[0].features)


def _machines(spaces: Sequence[Space], numeric: bool, seed: int) -> Iterator[_Candidate]:
    for space in spaces:
        for gamma, cost in _KERNELS:
            machine = (SVR if numeric else SVC)(kernel="precomputed", C=cost)
            yield _Candidate(machine, np.exp(space.distances * -gamma), pairwise=True)


def _linear(spaces: Sequence[Space], numeric: bool, seed: int) -> Iterator[_Candidate]:
    for space in spaces:
        for cost in _LINEAR_CS:
            model = Ridge(10 / cost) if numeric else LogisticRegression(C=cost, max_iter=2000)
            yield _Candidate(model, space.features)


def _neighbours(spaces: Sequence[Space], numeric: bool, seed: int) -> Iterator[_Candidate]:
    family = KNeighborsRegressor if numeric else KNeighborsClassifier
    for space in spaces:
        for count in _NEIGHBOURS:
            yield _Candidate(family(count, metric="precomputed"), space.distances, pairwise=True)


_Family = Callable[[Sequence[Space], bool, int], Iterator[_Candidate]]
CLASSIFIERS: dict[str, _Family] = {
    "linear": _linear,
    "svm": _machines,
    "forest": _forests,
    "neighbours": _neighbours,
}


def classify(
    family: str, spaces: Sequence[Space], cohort: Cohort, seed: int, progress: Progress
) -> Array:
    """A guess for each scoring row, from the fold models of the best few candidates together."""
    lesson = _Lesson(cohort, progress)
    trials = (lesson.try_out(one) for one in CLASSIFIERS[family](spaces, cohort.numeric, seed))
    scoring = len(cohort.training) + np.arange(len(cohort.scoring))
    held_out, answers = [], []
    for trial in nlargest(_POOLED, trials, key=lambda trial: trial.merit):
        spread = float(trial.held_out.std()) or 1.0
        held_out.append(trial.held_out / spread)
        for model, (fitted, _) in zip(trial.models, lesson.splits, strict=True):
            progress.check()
            answers.append(_answers(model, trial.candidate.given(scoring, fitted)) / spread)
    return lesson.decide(np.mean(held_out, axis=0), np.mean(answers, axis=0))


@dataclass(frozen=True, eq=False)
class _Trial:
    candidate: _Candidate
    models: list[Any]
    held_out: Doubles  # each training row's answer from the model that did not see it
    merit: float


class _Lesson:
    """What the training people teach. It never sees a scoring row's label."""

    def __init__(self, cohort: Cohort, progress: Progress) -> None:
        self._numeric, self._progress = cohort.numeric, progress
        self._truth = self._targets = cohort.targets[cohort.training]
        self._balance = np.ones(len(self._truth))
        weights = row_weights(cohort.people[cohort.training])
        if self._numeric:
            self._targets = StandardScaler().fit_transform(self._truth[:, None])[:, 0]
        else:
            self._balance /= np.bincount(self._truth)[self._truth] * cohort.attribute.group_count
            self._balance *= len(self._truth)
            weights /= np.bincount(self._truth, weights)[self._truth]
        self._weights = weights / weights.mean()
        self.splits = [
            (np.flatnonzero(cohort.folds != fold), np.flatnonzero(cohort.folds == fold))
            for fold in range(FOLDS)
        ]

    def try_out(self, candidate: _Candidate) -> _Trial:
        models, answers = [], []
        for fitted, held in self.splits:
            self._progress.check()
            models.append(self._fit(candidate, fitted))
            answers.append(_answers(models[-1], candidate.given(held, fitted)))
        order = np.concatenate([held for _, held in self.splits])
        held_out = np.concatenate(answers)[np.argsort(order)]
        return _Trial(candidate, models, held_out, self._merit(held_out))

    def decide(self, held_out: Doubles, answers: Doubles) -> Array:
        """A model's own threshold favours the larger group, which would hide a faint leak."""
        if self._numeric:
            line = LinearRegression().fit(held_out, self._truth)
            offset = np.median(self._truth - line.predict(held_out))
            return np.asarray(line.predict(answers) + offset)
        scaler = StandardScaler().fit(held_out)
        judge = LogisticRegression(max_iter=2000)
        judge.fit(scaler.transform(held_out), self._truth, self._balance)
        return np.asarray(judge.predict(scaler.transform(answers)))

    def _fit(self, candidate: _Candidate, rows: Integers) -> Any:
        model, given = clone(candidate.model), (candidate.given(rows, rows), self._targets[rows])
        if has_fit_parameter(model, "sample_weight"):
            return model.fit(*given, sample_weight=self._weights[rows])
        return model.set_params(n_neighbors=min(model.n_neighbors, len(rows))).fit(*given)

    def _merit(self, held_out: Doubles) -> float:
        if self._numeric:
            return -float(np.abs(self.decide(held_out, held_out) - self._truth).mean())
        # The area under the ROC curve varies less by luck than accuracy does.
        members = np.eye(self._truth.max() + 1)[self._truth]
        return float(roc_auc_score(members[:, -held_out.shape[1] :], held_out))


def _answers(model: Any, inputs: Floats) -> Doubles:
    """A column for each group, or just one for a quantity or for the second of two groups."""
    methods = ("decision_function", "predict_proba", "predict")
    answer = next(getattr(model, name) for name in methods if hasattr(model, name))
    return np.asarray(answer(inputs), np.float64).reshape(len(inputs), -1)
