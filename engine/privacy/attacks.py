"""The attacks that infer an attribute: classifiers on templates, and the score-based vote.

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
from engine.core.workers import blocks, run_all, run_detached
from engine.data.splits import row_weights
from engine.pairwise.ranking import top_matches
from engine.pairwise.scorers import Scorer
from engine.privacy.cohort import FOLDS, Cohort

_MAX_WHITENED_WIDTH = 1024
_FAINTEST = 0.02  # of the mean variance
_BLOCK_WORK = 1 << 32
_LINEAR_CS = (1, 10, 100, 1000)
_KERNELS = ((0.25, 10), (0.5, 3), (1, 1), (1, 5), (2, 1))  # γ and C; γ = 1 is sklearn's "scale"
_NEIGHBOURS = (5, 25, 101)
_TREES = 40  # for each fold
_LEAF_SHARE = 0.002
_POOLED = 3  # which single candidate comes first is partly luck
VOTERS = (1, 5, 11, 51, 101, 201)


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Features as classifiers take them: training rows first, and of a length near one."""

    features: Floats
    distances: Floats  # squared, from every row to each training row


def make_spaces(features: Floats, training: int, progress: Progress) -> list[FeatureSpace]:
    """Standardise n × w `features` in place, by the statistics of the first `training` rows.

    Where affordable, a whitened space is added, which undoes any mere damping of directions.
    """
    views = run_detached(lambda: _views(features, training), progress)
    shares = progress.split(*[1] * len(views))
    return [_space(view, training, share) for view, share in zip(views, shares, strict=True)]


def products(left: Floats, right: Floats, progress: Progress) -> Floats:
    """left · rightᵀ, on the pool."""
    result = np.empty((len(left), len(right)), np.float32)
    parts = blocks(len(left), max(16, _BLOCK_WORK // right.size))
    run_all(lambda part: np.matmul(left[part], right.T, out=result[part]), parts, progress)
    return result


def directions(rows: Floats) -> Floats:
    """Overwrites `rows` with rows of unit length; one of zeros stays as it is."""
    rows /= np.maximum(np.sqrt(np.vecdot(rows, rows)), np.finfo(np.float32).tiny)[:, None]
    return rows


def _views(features: Floats, training: int) -> list[Floats]:
    width, known = features.shape[1], features[:training]
    features -= known.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = np.sqrt(np.einsum("ij,ij->j", known, known) * (width / training))
    features /= np.where(spread > 0, spread, 1)
    if width > _MAX_WHITENED_WIDTH:
        return [directions(features)]
    variances, axes = np.linalg.eigh(known.T @ known / training)
    return [features, directions(features @ (axes / np.sqrt(variances + _FAINTEST / width)))]


def _space(features: Floats, training: int, progress: Progress) -> FeatureSpace:
    distances = products(features, features[:training], progress)
    lengths = np.vecdot(features, features)
    distances *= -2
    distances += lengths[:, None]
    distances += lengths[:training]
    return FeatureSpace(features, distances.clip(0, out=distances))


@dataclass(frozen=True, eq=False)
class _Candidate:
    model: Any
    inputs: Floats
    pairwise: bool = False  # its columns stand for the training rows

    def given(self, rows: Integers, fitted: Integers) -> Floats:
        chosen = self.inputs.take(rows, axis=0)
        return chosen.take(fitted, axis=1) if self.pairwise else chosen


def _forests(spaces: Sequence[FeatureSpace], numeric: bool, seed: int) -> Iterator[_Candidate]:
    forest = (RandomForestRegressor if numeric else RandomForestClassifier)(
        _TREES, max_features="sqrt", min_samples_leaf=_LEAF_SHARE, random_state=seed
    )
    yield _Candidate(forest, spaces[0].features)


def _svms(spaces: Sequence[FeatureSpace], numeric: bool, seed: int) -> Iterator[_Candidate]:
    for space in spaces:
        for gamma, cost in _KERNELS:
            machine = (SVR if numeric else SVC)(kernel="precomputed", C=cost)
            yield _Candidate(machine, np.exp(space.distances * -gamma), pairwise=True)


def _linear(spaces: Sequence[FeatureSpace], numeric: bool, seed: int) -> Iterator[_Candidate]:
    for space in spaces:
        for cost in _LINEAR_CS:
            model = Ridge(10 / cost) if numeric else LogisticRegression(C=cost, max_iter=2000)
            yield _Candidate(model, space.features)


def _neighbours(spaces: Sequence[FeatureSpace], numeric: bool, seed: int) -> Iterator[_Candidate]:
    family = KNeighborsRegressor if numeric else KNeighborsClassifier
    for space in spaces:
        for count in _NEIGHBOURS:
            yield _Candidate(family(count, metric="precomputed"), space.distances, pairwise=True)


_Family = Callable[[Sequence[FeatureSpace], bool, int], Iterator[_Candidate]]
CLASSIFIERS: dict[str, _Family] = {
    "linear": _linear,
    "svm": _svms,
    "forest": _forests,
    "neighbours": _neighbours,
}


def classify(
    family: str, spaces: Sequence[FeatureSpace], cohort: Cohort, seed: int, progress: Progress
) -> Array:
    """A guess for each scoring row, from the fold models of the best few candidates together."""
    validation = _CrossValidation(cohort, progress)
    validations = (
        validation.validate(one) for one in CLASSIFIERS[family](spaces, cohort.numeric, seed)
    )
    scoring = len(cohort.training) + np.arange(len(cohort.scoring))
    held_out, answers = [], []
    for validated in nlargest(_POOLED, validations, key=lambda validated: validated.quality):
        spread = float(validated.held_out.std()) or 1.0
        held_out.append(validated.held_out / spread)
        for model, (fitted, _) in zip(validated.models, validation.splits, strict=True):
            progress.check()
            answers.append(_answers(model, validated.candidate.given(scoring, fitted)) / spread)
    return validation.decide(np.mean(held_out, axis=0), np.mean(answers, axis=0))


@dataclass(frozen=True, eq=False)
class _Validated:
    candidate: _Candidate
    models: list[Any]
    held_out: Doubles  # each training row's answer from the model that did not see it
    quality: float


class _CrossValidation:
    """Fits and rates models among the training people. It never sees a scoring row's label."""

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

    def validate(self, candidate: _Candidate) -> _Validated:
        models, answers = [], []
        for fitted, held in self.splits:
            self._progress.check()
            models.append(self._fit(candidate, fitted))
            answers.append(_answers(models[-1], candidate.given(held, fitted)))
        order = np.concatenate([held for _, held in self.splits])
        held_out = np.concatenate(answers)[np.argsort(order)]
        return _Validated(candidate, models, held_out, self._quality(held_out))

    def decide(self, held_out: Doubles, answers: Doubles) -> Array:
        """Turn answers into guesses, by a rule that is fitted on the `held_out` answers.

        A model's own threshold favours the larger group, which would hide a faint leak.
        """
        if self._numeric:
            line = LinearRegression().fit(held_out, self._truth)
            offset = np.median(self._truth - line.predict(held_out))
            return np.asarray(line.predict(answers) + offset)
        scaler = StandardScaler().fit(held_out)
        calibrator = LogisticRegression(max_iter=2000)
        calibrator.fit(scaler.transform(held_out), self._truth, self._balance)
        return np.asarray(calibrator.predict(scaler.transform(answers)))

    def _fit(self, candidate: _Candidate, rows: Integers) -> Any:
        model, given = clone(candidate.model), (candidate.given(rows, rows), self._targets[rows])
        if has_fit_parameter(model, "sample_weight"):
            return model.fit(*given, sample_weight=self._weights[rows])
        return model.set_params(n_neighbors=min(model.n_neighbors, len(rows))).fit(*given)

    def _quality(self, held_out: Doubles) -> float:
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


def vote(scorer: Scorer, labels: Array, numeric: bool, progress: Progress) -> list[Array]:
    """For each of `VOTERS`, guesses for the scorer's references from its probes' `labels`."""
    ranked = labels[top_matches(_TransposedScorer(scorer), VOTERS[-1], progress)[0]]
    if numeric:
        return [np.median(ranked[:, :count], axis=1) for count in VOTERS]
    # A vote counts for less the larger its group is among the probes.
    sizes = np.bincount(labels)
    ballots = (np.eye(len(sizes)) / np.maximum(sizes, 1))[ranked]
    return [ballots[:, :count].sum(axis=1).argmax(axis=1) for count in VOTERS]


class _TransposedScorer:
    """Ranks probes for each reference, where a search ranks references for each probe."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self.steps, self.bounds = scorer, scorer.steps, scorer.bounds
        self.shape = scorer.shape[1], scorer.shape[0]
        self.tile_shape = scorer.tile_shape[1], scorer.tile_shape[0]

    def tile(self, references: slice, probes: slice) -> Array:
        return np.ascontiguousarray(self._scorer.tile(probes, references).T)

    def pairs(self, references: Array, probes: Array) -> Array:
        return self._scorer.pairs(probes, references)
