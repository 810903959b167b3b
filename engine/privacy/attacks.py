"""The tests that read an attribute: classifiers on templates, and the score-based vote.

Every model is a regression, on a quantity or on group membership. Its settings and its threshold
come from cross-validation among the training people, and never from a scoring row's label.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from engine.core.arrays import Array, Floats, Integers
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all, run_detached
from engine.data.splits import row_weights
from engine.pairwise.ranking import top_matches
from engine.pairwise.scorers import Scorer
from engine.privacy.cohort import FOLDS, OUTSIDE, Lesson

_MAX_WHITENED_WIDTH = 1024
_FAINT, _NEGLIGIBLE, _ROUNDING = 0.02, 1e-3, 1e-7  # of the mean variance
_BLOCK_WORK = 1 << 29
_LINEAR_RIDGES = (0.3, 3, 30)
_KERNEL_RIDGES = (0.1, 0.5, 3)
_OUTSIDE_WEIGHTS = (1, 0.2)
_MAX_STEPS, _SETTLED = 40, 2e-3
_NEIGHBOURS = (5, 25, 101)
_TREES = 32
_LEAF_SHARE = 0.002
_POOLED = 3  # which single candidate comes first is partly luck
_TELLING = 2  # standard errors of a correlation
VOTERS = (1, 5, 11, 51, 101, 201)


@dataclass(frozen=True, eq=False)
class FeatureView:
    """Rows as the classifiers take them. It needs no labels, so it serves every attribute."""

    columns: Floats  # the features, standardised
    plain: Floats  # the same as unit rows
    whitened: tuple[Floats, ...]  # unit rows: where affordable, and again with faint directions

    @property
    def spaces(self) -> tuple[Floats, ...]:
        return self.plain, *self.whitened


def make_view(features: Floats, stolen: int, progress: Progress) -> FeatureView:
    """Standardise n × w `features` in place, by the statistics of the first `stolen` rows.

    Whitening undoes any mere damping of directions.
    """
    return run_detached(lambda: _view(features, stolen), progress)


def _view(features: Floats, stolen: int) -> FeatureView:
    width, known = features.shape[1], features[:stolen]
    features -= known.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = np.sqrt(np.einsum("ij,ij->j", known, known) / stolen)
    features /= np.where(spread > 0, spread, 1)
    if width > _MAX_WHITENED_WIDTH or not spread.any():
        return FeatureView(features, directions(features), ())
    precise = known.astype(np.float64)
    variances, axes = np.linalg.eigh(precise.T @ precise / stolen)
    turned, main = features @ axes.astype(np.float32), variances > _NEGLIGIBLE

    def whitened(kept: Array, floor: float) -> Floats:
        return directions(turned[:, kept] / np.sqrt(variances[kept] + floor, dtype=np.float32))

    # An eraser passes over directions that hardly vary, and exact templates keep them.
    faint = variances > _ROUNDING
    spaces = [whitened(main, _FAINT), *([whitened(faint, 0)] if (faint & ~main).any() else [])]
    return FeatureView(features, directions(turned[:, main]), tuple(spaces))


def products(left: Floats, right: Floats, progress: Progress) -> Floats:
    """left · rightᵀ, on the pool."""
    result = np.empty((len(left), len(right)), np.float32)
    parts = blocks(len(left), max(256, _BLOCK_WORK // right.size))
    run_all(lambda part: np.matmul(left[part], right.T, out=result[part]), parts, progress)
    return result


def directions(rows: Floats) -> Floats:
    """Overwrites `rows` with rows of unit length; one of zeros stays as it is."""
    rows /= np.maximum(np.sqrt(np.vecdot(rows, rows)), np.finfo(np.float32).tiny)[:, None]
    return rows


@dataclass(frozen=True, eq=False)
class _Answers:
    """One candidate's outputs, with a column for each column of the goals."""

    held_out: Array  # for each row of the lesson, from models that did not see its person
    scoring: Array


class _Training:
    """A lesson as regressions take it, with the rows on which they are then asked."""

    def __init__(self, lesson: Lesson, scoring: Integers, seed: int, progress: Progress) -> None:
        self.lesson, self.scoring, self.seed, self.progress = lesson, scoring, seed, progress
        self.own = np.not_equal(lesson.folds, OUTSIDE)
        weights = row_weights(lesson.people)
        if lesson.numeric:
            goals = lesson.targets[:, None]
        else:
            goals = np.eye(lesson.targets.max() + 1)[lesson.targets]
            goals = goals[:, 1:] if goals.shape[1] == 2 else goals
        for source in filter(np.any, (self.own, ~self.own)):
            if not lesson.numeric:
                groups = lesson.targets[source]
                weights[source] /= np.bincount(groups, weights[source])[groups]
            weights[source] /= weights[source].mean()
        goals = goals - np.average(goals[self.own], axis=0, weights=weights[self.own])
        self.goals = (goals / (goals.std() or 1)).astype(np.float32)
        self.weights = weights.astype(np.float32)

    def quality(self, answers: _Answers) -> float:
        """How well held-out answers correlate with the goals; it varies less than accuracy does."""
        weights = self.weights[self.own]
        given, goals = answers.held_out[self.own], self.goals[self.own]
        given = given - np.average(given, axis=0, weights=weights)
        sizes = math.prod(float(weights @ np.vecdot(one, one)) for one in (given, goals))
        return float(weights @ np.vecdot(given, goals)) / (math.sqrt(sizes) or 1)

    def decide(self, answers: _Answers) -> Array:
        """Turn answers into guesses, by a rule that is fitted on the held-out ones."""
        truth, held_out = self.lesson.targets[self.own], answers.held_out[self.own]
        if self.lesson.numeric:
            centred = held_out - held_out.mean()
            slope = np.linalg.lstsq(centred, truth - truth.mean())[0].clip(0)
            return np.asarray(answers.scoring @ slope + np.median(truth - held_out @ slope))
        people = len(np.unique(self.lesson.people[self.own]))
        if self.quality(answers) * math.sqrt(people) > _TELLING:
            rule = LogisticRegression(class_weight="balanced", max_iter=2000)
            return np.asarray(rule.fit(held_out, truth).predict(answers.scoring))
        # A rule that is fitted on noise could turn a faint leak upside down, and so hide it.
        scoring = answers.scoring - answers.scoring.mean(axis=0)
        return np.asarray(
            scoring.argmax(axis=1) if scoring.shape[1] > 1 else 1 * (scoring[:, 0] > 0)
        )

    def ridge(
        self,
        kernel: Callable[[Floats], Floats],
        to_scoring: Callable[[Floats], Floats],
        ridges: tuple[float, ...],
    ) -> Iterator[_Answers]:
        """Kernel ridge regression for every fold and ridge at once.

        `kernel` multiplies by the lesson's kernel matrix, and `to_scoring` by the scoring rows'.
        """
        folds, count = self.lesson.folds, len(self.goals)
        tried = [*product(ridges, _OUTSIDE_WEIGHTS[: 1 if self.own.all() else None])]
        # Axes: row, candidate, fold and goal. A row that is held out weighs nothing.
        shape = count, len(tried), FOLDS, self.goals.shape[1]
        weights = self.weights[:, None] * np.where(self.own[:, None], 1, [w for _, w in tried])
        roots = np.sqrt(weights[:, :, None] * (folds[:, None, None] != np.arange(FOLDS)))

        def flat(values: Array) -> Floats:
            return np.broadcast_to(values, shape).reshape(count, -1).astype(np.float32)

        root = flat(roots[..., None])
        penalty = flat(np.array([ridge for ridge, _ in tried])[:, None, None])
        duals = root * solve_columns(
            lambda x: root * kernel(root * x) + penalty * x,
            root * flat(self.goals[:, None, None]),
            self.progress,
        )
        held_out = kernel(duals).reshape(shape)[np.arange(count), :, folds]
        scoring = to_scoring(duals).reshape(-1, *shape[1:]).mean(axis=2)
        return map(_Answers, held_out.swapaxes(0, 1), scoring.swapaxes(0, 1))


def solve_columns(times: Callable[[Floats], Floats], goals: Floats, progress: Progress) -> Floats:
    """Solve a positive definite system for each column of `goals`, by conjugate gradients."""
    tiny = np.float32(1e-30)
    solution, rest, way = np.zeros_like(goals), goals.copy(), goals.copy()
    left = start = np.einsum("ij,ij->j", rest, rest)
    for _ in range(_MAX_STEPS):
        progress.check()
        if (left <= _SETTLED * start).all():
            break
        moved = times(way)
        step = left / (np.einsum("ij,ij->j", way, moved) + tiny)
        solution += step * way
        rest -= step * moved
        before, left = left, np.einsum("ij,ij->j", rest, rest)
        way = rest + left / (before + tiny) * way
    return solution


def _linear(view: FeatureView, training: _Training) -> Iterator[_Answers]:
    def fit(space: Floats) -> Iterator[_Answers]:
        rows, scoring = space[training.lesson.rows], space[training.scoring]
        return training.ridge(
            lambda duals: rows @ (duals.T @ rows).T,
            lambda duals: scoring @ (duals.T @ rows).T,
            _LINEAR_RIDGES,
        )

    for space in view.spaces:
        yield from fit(space)


def _machines(view: FeatureView, training: _Training) -> Iterator[_Answers]:
    """Least-squares SVMs. With outside faces the matrices are large, and fewer are tried."""
    progress, everything = training.progress, training.own.all()

    def fit(inner: Floats, outer: Floats) -> Iterator[_Answers]:
        return training.ridge(
            lambda duals: products(inner, duals.T, progress),
            lambda duals: products(outer, duals.T, progress),
            _KERNEL_RIDGES,
        )

    for space in view.spaces if everything else view.whitened or view.spaces:
        inner, outer = (_rbf(one, progress) for one in _cosines(space, training))
        yield from fit(inner, outer)
        if everything:  # the square is the kernel of twice the γ
            yield from fit(np.square(inner, out=inner), np.square(outer, out=outer))


def _cosines(space: Floats, training: _Training) -> tuple[Floats, Floats]:
    """From the lesson's rows, and from the scoring rows, to each of the lesson's."""
    rows = space[training.lesson.rows]
    inner = products(rows, rows, training.progress)
    return inner, products(space[training.scoring], rows, training.progress)


def _rbf(cosines: Floats, progress: Progress) -> Floats:
    """Overwrites the cosines of unit rows with exp(−distance²)."""
    parts = [cosines[part] for part in blocks(len(cosines), 256)]
    run_all(lambda part: np.exp(2 * part - 2, out=part), parts, progress)
    return cosines


def _neighbours(view: FeatureView, training: _Training) -> Iterator[_Answers]:
    folds, progress = training.lesson.folds, training.progress
    most = min(_NEIGHBOURS[-1], int(len(folds) - np.bincount(folds).max()))
    ballots = training.goals * training.weights[:, None]

    def count(cosines: Floats) -> Floats:
        nearest = np.argpartition(cosines, -most, axis=1)[:, -most:]
        order = np.argsort(-np.take_along_axis(cosines, nearest, axis=1), axis=1)
        totals = ballots[np.take_along_axis(nearest, order, axis=1)].cumsum(axis=1)
        return np.asarray(totals[:, np.minimum(_NEIGHBOURS, most) - 1])

    def votes(cosines: Floats) -> Floats:
        parts = [cosines[part] for part in blocks(len(cosines), 256)]
        return np.concatenate(run_all(count, parts, progress)).swapaxes(0, 1)

    for space in view.spaces[:2]:
        inner, outer = _cosines(space, training)
        inner[folds[:, None] == folds] = -2
        yield from map(_Answers, votes(inner), votes(outer))


def _forest(view: FeatureView, training: _Training) -> Iterator[_Answers]:
    """A random forest whose trees each draw people. Those whom a tree missed are held out."""
    rows, asked = view.columns[training.lesson.rows], view.columns[training.scoring]
    people = np.unique(training.lesson.people, return_inverse=True)[1]

    def grow(number: int) -> tuple[Array, Array, Array]:
        random = np.random.default_rng([training.seed, number])
        seen = (random.permutation(people.max() + 1) % FOLDS > 0)[people]
        chances = (seen * training.weights).astype(np.float64)
        drawn = random.choice(len(rows), seen.sum(), p=chances / chances.sum())
        tree = DecisionTreeRegressor(
            max_features="sqrt", min_samples_leaf=_LEAF_SHARE, random_state=random.integers(2**31)
        )
        # Checking the input would swap the warning filters, which is not safe on several threads.
        tree.fit(rows[drawn], training.goals[drawn], check_input=False)
        own, scoring = (
            tree.predict(x, check_input=False).reshape(len(x), -1) for x in (rows, asked)
        )
        return ~seen[:, None], own * ~seen[:, None], scoring

    missed, held_out, scoring = map(
        sum, zip(*run_all(grow, range(_TREES), training.progress), strict=True)
    )
    yield _Answers(held_out / np.maximum(missed, 1), np.divide(scoring, _TREES))


CLASSIFIERS: dict[str, Callable[[FeatureView, _Training], Iterator[_Answers]]] = {
    "linear": _linear,
    "svm": _machines,
    "forest": _forest,
    "neighbours": _neighbours,
}
WITH_OUTSIDE = ("linear", "svm")
"""The families that are trained again with the attacker's own faces."""


def classify(
    family: str, view: FeatureView, lesson: Lesson, scoring: Integers, seed: int, progress: Progress
) -> Array:
    """A guess for each of the view's `scoring` rows, from the best few candidates together."""
    training = _Training(lesson, scoring, seed, progress.quiet())
    best = nlargest(_POOLED, CLASSIFIERS[family](view, training), key=training.quality)
    spreads = [float(one.held_out[training.own].std()) or 1.0 for one in best]
    shares = 1 / (len(best) * np.array(spreads))
    held_out = np.tensordot(shares, [one.held_out for one in best], 1)
    answers = np.tensordot(shares, [one.scoring for one in best], 1)
    return training.decide(_Answers(held_out, answers))


def vote(scorer: Scorer, labels: Array, numeric: bool, progress: Progress) -> list[Array]:
    """For each of `VOTERS`, guesses for the scorer's references from its probes' `labels`."""
    ranked = labels[top_matches(_TransposedScorer(scorer), VOTERS[-1], progress)[0]]
    if numeric:
        return [np.median(ranked[:, :count], axis=1) for count in VOTERS]
    # A vote counts for less the larger its group is among the probes.
    sizes = np.bincount(labels)
    ballots = (np.eye(len(sizes)) / np.maximum(sizes, 1))[ranked]
    totals = ballots.cumsum(axis=1)
    return [totals[:, :count][:, -1].argmax(axis=1) for count in VOTERS]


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
