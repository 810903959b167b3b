"""Running every attack on one kind of template, and measuring how well each did."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import NormalDist

import numpy as np

from engine.core.arrays import Array, Doubles
from engine.core.progress import Progress
from engine.core.workers import WORKERS, run_detached
from engine.data.splits import stream
from engine.methods.cosine import COSINE
from engine.methods.fitting import FittedMethods
from engine.methods.method import MAX_SLOW_PROBES, Method
from engine.metrics.rates import ErrorRates
from engine.privacy.attacks import CLASSIFIERS, classify, make_spaces, vote
from engine.privacy.cohort import Cohort
from engine.privacy.exposure import Exposure
from engine.privacy.linkability import Linkability, measure_linkability
from engine.privacy.recovery import RECOVERY_FMR, Recovery, measure_recovery
from engine.verification.experiment import Trials
from engine.verification.protocols import Plan, Round, Samples

_RESAMPLES = 1000
_FALSE_ALARMS = 0.025
SCORE_BASED = "score_based"


@dataclass(frozen=True)
class AttackResult:
    """How well one attack inferred the attribute, with a 95 % interval from resampling people."""

    value: float  # a balanced accuracy or, for a quantity, a mean absolute error
    low: float
    high: float
    advantage: float  # over guessing, and so positive for a leak of either kind
    advantage_error: float  # its standard error
    by_group: tuple[float, ...]  # the share of each group's rows that was read correctly


class AttackMetric:
    """Scores guesses for a cohort's scoring rows. Every attack meets the same resampled people."""

    def __init__(self, cohort: Cohort, random: np.random.Generator) -> None:
        self._numeric, self._truth = cohort.numeric, cohort.targets[cohort.scoring]
        _, first_row, self._person = np.unique(
            cohort.people[cohort.scoring], return_index=True, return_inverse=True
        )
        self._groups = np.zeros_like(self._person) if self._numeric else self._truth
        self._draws = _resampled(self._groups[first_row], random)
        self._rows = self._totals(np.ones(len(self._truth)))
        if self._numeric:
            self._guessing = self._by_group(np.median(cohort.targets[cohort.training])).mean(axis=1)
        else:
            self._guessing = np.array([1 / cohort.attribute.group_count])

    @property
    def chance(self) -> float:
        """What guessing reaches; for a quantity, by always giving the training people's median."""
        return float(self._guessing[0])

    def measure(self, guesses: Array) -> AttackResult:
        """Score a group number or a quantity for each scoring row."""
        by_group = self._by_group(guesses)
        values = by_group.mean(axis=1)
        advantages = self._guessing - values if self._numeric else values - self._guessing
        low, high = np.quantile(values[1:], [0.025, 0.975]).tolist()
        return AttackResult(
            float(values[0]),
            low,
            high,
            float(advantages[0]),
            float(advantages[1:].std()),
            () if self._numeric else tuple(by_group[0].tolist()),
        )

    def _by_group(self, guesses: Array) -> Doubles:
        outcomes = np.abs(guesses - self._truth) if self._numeric else guesses == self._truth
        return self._totals(outcomes) / self._rows

    def _totals(self, outcomes: Array) -> Doubles:
        """A sum for each draw and group."""
        by_person = np.zeros((self._draws.shape[1], self._groups.max() + 1))
        np.add.at(by_person, (self._person, self._groups), outcomes)
        return self._draws @ by_person


def _resampled(groups: Array, random: np.random.Generator) -> Doubles:
    """How often each person is drawn, within their group. The first draw is the real one."""
    draws = np.ones((1 + _RESAMPLES, len(groups)))
    for group in np.unique(groups):
        size = np.count_nonzero(groups == group)
        draws[1:, groups == group] = random.multinomial(size, np.full(size, 1 / size), _RESAMPLES)
    return draws


def strongest(attacks: Collection[AttackResult]) -> AttackResult:
    return max(attacks, key=lambda result: result.advantage)


def beats_guessing(attacks: Collection[AttackResult]) -> bool:
    """Whether any attack beats chance. Luck helps the best of many, so the bar rises with them."""
    bar = NormalDist().inv_cdf(1 - _FALSE_ALARMS / len(attacks))
    return any(result.advantage > bar * result.advantage_error for result in attacks)


@dataclass(frozen=True, eq=False)
class Findings:
    """What one kind of template gives away. Attacks have names such as "informed_linear"."""

    method: Method  # cosine stands for unprotected embeddings
    attacks: Mapping[str, AttackResult] = field(default_factory=dict)
    eer: float | None = None
    eer_is_sampled: bool = False
    recovery: Recovery | None = None
    linkability: Linkability | None = None
    complete: bool = False

    @property
    def strongest(self) -> AttackResult:
        return strongest(self.attacks.values())

    @property
    def strongest_test(self) -> str:
        best = self.strongest
        return next(test for test, result in self.attacks.items() if result is best)

    @property
    def leaks(self) -> bool:
        return beats_guessing(self.attacks.values())


class AttackSuite:
    """Runs the same attacks, on the same people, against any number of kinds of template."""

    def __init__(self, cohort: Cohort, seed: int) -> None:
        self.cohort, self._seed = cohort, seed
        self.metric = AttackMetric(cohort, stream(seed, "resamples"))
        self.threshold: float | None = None  # of cosines, once embeddings have been attacked

    def run(
        self,
        method: Method,
        fitted: FittedMethods,
        exposure: Exposure,
        show: Callable[[Findings], None],
        progress: Progress,
    ) -> Findings:
        """Measure and attack the method's templates. `show` gets the findings as they grow."""
        comparing, linking, voting, classifying = progress.split(1, 0.5, 0.5, 12)
        findings = self._verify(method, fitted, comparing.named("Comparing pairs"))
        findings = replace(
            findings,
            recovery=self._recovery(exposure),
            linkability=self._linkability(exposure, linking.named("Linking templates")),
            attacks={SCORE_BASED: self._vote(method, exposure, voting.named("Scoring probes"))},
        )
        show(findings)
        for test, guesses in self._classify(exposure, classifying.named("Training classifiers")):
            attacks = {**findings.attacks, test: self.metric.measure(guesses)}
            # Sorted, so that of two equal tests the same one is named in every run.
            findings = replace(findings, attacks=dict(sorted(attacks.items())))
            show(findings)
        return replace(findings, complete=True)

    def error_rates(
        self, method: Method, fitted: FittedMethods, progress: Progress
    ) -> ErrorRates | None:
        """The rates of the pairs and templates that an evaluation with this seed would use."""
        if not self.cohort.tested.people:
            return None
        making, comparing = progress.split(1, 2)
        return self._trials(fitted).comparisons(method, making).rates([RECOVERY_FMR], comparing)

    def _trials(self, fitted: FittedMethods) -> Trials:
        tested = self.cohort.tested
        plan = Plan(Samples(tested), [Round(np.arange(len(tested)))], "separate")
        return Trials(plan, [fitted], self._seed)

    def _verify(self, method: Method, fitted: FittedMethods, progress: Progress) -> Findings:
        rates = self.error_rates(method, fitted, progress)
        if rates and method is COSINE and (point := rates.at_fmr[RECOVERY_FMR]):
            self.threshold = point.threshold
        sampled = self._trials(fitted).is_sampled(method)
        return Findings(method, eer=quotable_eer(rates), eer_is_sampled=sampled)

    def _recovery(self, exposure: Exposure) -> Recovery:
        rows, recovered = self.cohort.scoring, exposure.recovered
        true = self.cohort.tested.unit[rows]
        return measure_recovery(
            true if recovered is None else recovered[rows], true, self.threshold
        )

    def _linkability(self, exposure: Exposure, progress: Progress) -> Linkability | None:
        identities = self.cohort.tested.identities
        if identities is None or not identities.values:
            return None
        random = stream(self._seed, "links")
        return measure_linkability(exposure.linker, identities.codes, random, progress)

    def _vote(self, method: Method, exposure: Exposure, progress: Progress) -> AttackResult:
        cohort = self.cohort
        # Shuffled, since ties go to the earlier probe and files are often sorted by group.
        probes = stream(self._seed, "probes").permutation(cohort.training)
        probes = probes[:MAX_SLOW_PROBES] if method.slow else probes
        scorer = exposure.matcher(cohort.scoring, probes)
        guesses = vote(scorer, cohort.targets[probes], cohort.numeric, progress)
        return strongest([self.metric.measure(one) for one in guesses])

    def _classify(self, exposure: Exposure, progress: Progress) -> Iterator[tuple[str, Array]]:
        cohort, (preparing, fitting) = self.cohort, progress.split(1, 6)
        rows = np.concatenate([cohort.training, cohort.scoring])
        views = {"direct": exposure.templates(rows)}
        if exposure.recovered is not None:
            views["informed"] = exposure.recovered[rows]
        shares = preparing.split(*(features.size for features in views.values()))
        tests = {}
        for (view, features), share in zip(views.items(), shares, strict=True):
            spaces = make_spaces(features, len(cohort.training), share)
            for family in CLASSIFIERS:
                test = partial(classify, family, spaces, cohort, self._seed, progress)
                tests[f"{view}_{family}"] = test
        return _run_in_parallel(tests, fitting)


def quotable_eer(rates: ErrorRates | None) -> float | None:
    """The EER, unless it rests on too few pairs."""
    return None if rates is None or rates.rough else rates.eer


def _run_in_parallel(
    tests: Mapping[str, Callable[[], Array]], progress: Progress
) -> Iterator[tuple[str, Array]]:
    """Yield each test's guesses when ready. Fits last seconds, so they stay off the shared pool."""
    waiters = ThreadPoolExecutor(WORKERS)
    names = {waiters.submit(run_detached, test, progress): name for name, test in tests.items()}
    try:
        progress.report(0)
        for done, future in enumerate(as_completed(names), 1):
            yield names[future], future.result()
            progress.report(done / len(names))
    except KeyboardInterrupt:
        progress.cancel()  # or the process would wait for the fits before it exits
        raise
    finally:
        waiters.shutdown(wait=False, cancel_futures=True)
