"""The evaluation: each method's error rates on the same pairs, overall and by group."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.core.arrays import Doubles, Integers
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset
from engine.data.labels import Labels
from engine.methods.method import Method
from engine.methods.negation import predict_negative_counts
from engine.methods.own import Protect
from engine.methods.registry import methods_named
from engine.methods.template_scores import NEGATIVE, POSITIVE
from engine.metrics.curve import ErrorCurve, OperatingPoint, share
from engine.metrics.intervals import threshold_intervals
from engine.metrics.rates import (
    FMR_TARGETS,
    MIN_GENUINE,
    ErrorRates,
    Interval,
    ScoreHistogram,
    thinned,
)
from engine.metrics.scored_pairs import Accuracy, ScoredPairs, fold_accuracy
from engine.verification.comparisons import Comparisons, ListedComparisons
from engine.verification.experiment import Experiment, Setup, prepare
from engine.verification.protocols import Sample
from engine.verification.settings import EvaluationSettings


@dataclass(frozen=True, eq=False)
class Group:
    """The pairs whose two samples both belong to the group."""

    name: str
    point: OperatingPoint
    fmr_interval: Interval | None
    fnmr_interval: Interval | None
    curve: ErrorCurve


@dataclass(frozen=True)
class Gap:
    """The groups with the lowest and the highest rate."""

    best: str
    worst: str
    low: float
    high: float

    @property
    def difference(self) -> float:
        return self.high - self.low

    @property
    def ratio(self) -> float | None:
        return self.high / self.low if self.low else None


@dataclass(frozen=True, eq=False)
class GroupRates:
    """Each group's error rates at one shared threshold."""

    target: float | None  # the FMR that set the threshold; None for the equal error point
    groups: tuple[Group, ...]
    across: OperatingPoint  # pairs from two different groups
    ungrouped: int  # samples without the attribute

    @property
    def fmr_gap(self) -> Gap | None:
        """The gap among the groups with enough impostor pairs to expect three false matches."""
        points = [group.point for group in self.groups]
        pooled = share(
            sum(one.false_matches for one in points), sum(one.impostor for one in points)
        )
        expected = self.target or pooled
        enough = [one for one in self.groups if expected * one.point.impostor >= 3]
        return _gap({one.name: one.point.fmr for one in enough})

    @property
    def fnmr_gap(self) -> Gap | None:
        """The gap among the groups whose FNMR is not rough."""
        enough = [one for one in self.groups if one.point.genuine >= MIN_GENUINE]
        return _gap({one.name: one.point.fnmr for one in enough})


def group_rates(
    comparisons: Comparisons,
    labels: Labels,
    tested: Integers,
    overall: ErrorCurve,
    shared: tuple[float | None, float],
    progress: Progress,
) -> GroupRates:
    """Measure each group at one threshold. `shared` is the target FMR and that threshold."""
    target, threshold = shared
    counts = comparisons.by_group(
        labels, np.union1d(overall.thresholds, threshold), threshold, progress
    )
    groups = [
        Group(name, curve.at(threshold), *threshold_intervals(people), thinned(curve))
        for name, curve, people in zip(labels.values, counts.curves, counts.people, strict=False)
        if curve.genuine or curve.impostor
    ]
    ungrouped = int(np.count_nonzero(~labels.known[tested]))
    return GroupRates(target, tuple(groups), counts.curves[-1].at(threshold), ungrouped)


def _gap(rates: dict[str, float]) -> Gap | None:
    if len(rates) < 2:
        return None
    best, *_, worst = sorted(rates, key=rates.__getitem__)
    return Gap(best, worst, rates[best], rates[worst])


@dataclass(frozen=True)
class WorstPair:
    """A genuine pair that scores low, or an impostor pair that scores high."""

    score: float
    reference: Sample
    probe: Sample


@dataclass(frozen=True)
class CarriedThreshold:
    """The errors at a threshold that was chosen on development data."""

    development: OperatingPoint
    test: OperatingPoint


@dataclass(frozen=True, eq=False)
class MethodResult:
    """All that an evaluation measured of one method."""

    rates: ErrorRates
    worst_genuine: tuple[WorstPair, ...]
    worst_impostor: tuple[WorstPair, ...]
    sampled: bool  # measured on a sample of the pairs
    carried: Mapping[float | None, CarriedThreshold | None]  # by target FMR, and None for the EER
    groups: GroupRates | None
    accuracy: Accuracy | None
    fold_eers: tuple[float | None, ...]
    predicted: ScoreHistogram | None


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The results of the methods so far, by name, and how they came about."""

    settings: EvaluationSettings
    setup: Setup
    methods: Mapping[str, MethodResult]


def evaluate(
    data: Dataset,
    fit: Dataset | None = None,
    probes: Dataset | None = None,
    pairs: Path | None = None,
    dev: Dataset | None = None,
    protected: Dataset | Protect | None = None,
    *,
    settings: EvaluationSettings,
    progress: Progress = SILENT,
) -> Evaluation:
    """Measure each method's error rates on the same pairs: by default, all pairs of `data`.

    Args:
        data: The samples to test on, with identities.
        fit: Other people to fit the methods on. Otherwise `dev`, or people set aside.
        probes: Samples to compare with every row of `data`.
        pairs: A file that lists the pairs to compare.
        dev: Other people on whom thresholds are fixed.
        protected: The user's templates of `data`, or what makes them: one more method.
        settings: The methods and their settings, the folds and the groups.
        progress: Reports the advance and partial results, and can cancel.
    """
    preparing, measuring = progress.split(1, 4)
    experiment = prepare(
        data, fit, probes, pairs, dev, protected, settings=settings, progress=preparing
    )
    return measure(experiment, measuring)


def measure(experiment: Experiment, progress: Progress) -> Evaluation:
    """Evaluate a prepared experiment, and publish the result after each method but the last."""
    settings, found = experiment.settings, dict[str, MethodResult]()
    methods = methods_named(settings.compared(experiment.setup.own))
    shares = progress.split(*(method.effort for method in methods))
    evaluator = _Evaluator(experiment)
    for method, part in zip(methods, shares, strict=True):
        if found:
            progress.publish(Evaluation(settings, experiment.setup, dict(found)))
        found[method.name] = evaluator.result(method, part.named(f"Comparing: {method.title}"))
    return Evaluation(settings, experiment.setup, found)


class _Evaluator:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._settings = experiment, experiment.settings
        self._test, self._plan = experiment.test, experiment.test.plan
        self._targets = sorted({*FMR_TARGETS, self._settings.fmr}, reverse=True)
        self._positive_curve: ErrorCurve | None = None

    def result(self, method: Method, progress: Progress) -> MethodResult:
        experiment = self._experiment
        making, choosing, comparing, grouping, folding, predicting = progress.split(
            0.2,
            experiment.development is not None,
            1,
            experiment.groups is not None,
            bool(self._settings.folds),
            0.4 * (method is NEGATIVE and self._positive_curve is None),
        )
        comparisons = self._test.comparisons(method, making)
        chosen = self._development_points(method, choosing)
        thresholds = [point.threshold for point in chosen.values() if point]
        measured = comparisons.measure(self._targets, thresholds, self._settings.worst, comparing)
        rates = measured.rates
        if method is POSITIVE:
            self._positive_curve = measured.curve
        return MethodResult(
            rates,
            worst_genuine=self._named(measured.worst_genuine),
            worst_impostor=self._named(measured.worst_impostor),
            sampled=self._test.is_sampled(method),
            carried={
                target: CarriedThreshold(point, measured.curve.at(point.threshold))
                if point
                else None
                for target, point in chosen.items()
            },
            groups=self._groups(comparisons, rates, chosen or rates.points, grouping),
            accuracy=self._accuracy(comparisons),
            fold_eers=self._fold_eers(comparisons, folding),
            predicted=self._predict(rates, predicting) if method is NEGATIVE else None,
        )

    def _development_points(
        self, method: Method, progress: Progress
    ) -> Mapping[float | None, OperatingPoint | None]:
        if self._experiment.development is None:
            return {}
        making, comparing = progress.split(1, 4)
        comparisons = self._experiment.development.comparisons(method, making)
        return comparisons.rates(self._targets, comparing).points

    def _named(self, pairs: ScoredPairs) -> tuple[WorstPair, ...]:
        describe = self._plan.samples.describe
        columns = pairs.scores.tolist(), pairs.references.tolist(), pairs.probes.tolist()
        return tuple(
            WorstPair(score, describe(reference), describe(probe))
            for score, reference, probe in zip(*columns, strict=True)
        )

    def _groups(
        self,
        comparisons: Comparisons,
        rates: ErrorRates,
        points: Mapping[float | None, OperatingPoint | None],
        progress: Progress,
    ) -> GroupRates | None:
        """Compare groups at the target FMR or, with too few pairs for that, at equal errors."""
        target = self._settings.fmr if points[self._settings.fmr] else None
        labels, point = self._experiment.groups, points[target]
        if labels is None or point is None:
            return None
        shared = target, point.threshold
        return group_rates(
            comparisons, labels, self._plan.tested_rows, rates.curve, shared, progress
        )

    def _accuracy(self, comparisons: Comparisons) -> Accuracy | None:
        folds = [one.listed.folds for one in self._plan.rounds if one.listed]
        if not (folds and isinstance(comparisons, ListedComparisons)):
            return None
        pairs = comparisons.pairs
        return fold_accuracy(pairs.scores, pairs.genuine, np.concatenate(folds))

    def _fold_eers(self, comparisons: Comparisons, progress: Progress) -> tuple[float | None, ...]:
        folds = comparisons.rounds() if self._settings.folds else []
        shares = progress.split(*[1] * len(folds))
        return tuple(fold.rates((), share).eer for fold, share in zip(folds, shares, strict=True))

    def _predict(self, rates: ErrorRates, progress: Progress) -> ScoreHistogram:
        """The negative scores that theory expects from the positive ones of the same pairs."""
        positive = self._positive_curve
        if positive is None:
            making, comparing = progress.split(0, 1)
            positive = self._test.comparisons(POSITIVE, making).stepped_curve(comparing)
        encoder, edges = self._experiment.setup.encoder, rates.histogram.edges
        assert encoder is not None
        agreements = np.rint(positive.thresholds[:-1] * encoder.length).astype(int)
        scores = np.arange(encoder.length + 1) / encoder.length

        def binned(counts: Doubles) -> Doubles:
            by_agreements = np.bincount(agreements, counts, encoder.length + 1)
            expected = predict_negative_counts(by_agreements, encoder.bins)
            return np.histogram(scores, edges, weights=expected)[0]

        genuine, impostor = np.diff(positive.false_non_matches), -np.diff(positive.false_matches)
        return ScoreHistogram(edges, binned(genuine), binned(impostor))
