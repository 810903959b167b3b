"""Every test of one kind of template, with its findings handed out as they come."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from engine.core.arrays import Array
from engine.core.progress import Progress
from engine.core.workers import WORKERS, run_detached
from engine.data.splits import stream
from engine.methods.matchers import Matchers
from engine.methods.settings import SLOW_SCHEMES
from engine.metrics.rates import ErrorRates
from engine.privacy.classifiers import CLASSIFIERS, classify
from engine.privacy.cohort import Cohort
from engine.privacy.exposure import Exposure
from engine.privacy.linkability import Linkability, measure_linkability
from engine.privacy.readings import Judge, Reading, beats_guessing, strongest
from engine.privacy.recovery import RECOVERY_FMR, Recovery, measure_recovery
from engine.privacy.spaces import make_spaces
from engine.privacy.votes import vote
from engine.verification.experiment import Trials
from engine.verification.protocols import Plan, Round
from engine.verification.samples import Samples

SLOW_PROBES = 1000
SCORE_BASED = "score_based"


@dataclass(frozen=True, eq=False)
class Findings:
    """Of one kind of template. Tests are named "direct_svm", "informed_linear" and so on."""

    method: str  # as evaluations name it; "cosine" stands for unprotected embeddings
    readings: Mapping[str, Reading] = field(default_factory=dict)
    eer: float | None = None
    eer_is_sampled: bool = False
    recovery: Recovery | None = None
    linkability: Linkability | None = None
    complete: bool = False

    @property
    def strongest(self) -> Reading:
        return strongest(self.readings.values())

    @property
    def strongest_test(self) -> str:
        best = self.strongest
        return next(test for test, reading in self.readings.items() if reading is best)

    @property
    def leaks(self) -> bool:
        return beats_guessing(self.readings.values())


class Examiner:
    """Puts the same tests, on the same people, to any number of kinds of template."""

    def __init__(self, cohort: Cohort, seed: int) -> None:
        self.cohort, self._seed = cohort, seed
        self.judge = Judge(cohort, stream(seed, "resamples"))
        self.threshold: float | None = None  # of cosines, once embeddings have been examined

    def examine(
        self,
        method: str,
        matchers: Matchers,
        exposure: Exposure,
        show: Callable[[Findings], None],
        progress: Progress,
    ) -> Findings:
        comparing, linking, voting, classifying = progress.split(1, 0.5, 0.5, 12)
        findings = self._verify(method, matchers, comparing.named("Comparing pairs"))
        findings = replace(
            findings,
            recovery=self._recovery(exposure),
            linkability=self._linkability(exposure, linking.named("Linking templates")),
            readings={SCORE_BASED: self._vote(method, exposure, voting.named("Scoring probes"))},
        )
        show(findings)
        for test, guesses in self._classify(exposure, classifying.named("Training classifiers")):
            readings = {**findings.readings, test: self.judge.read(guesses)}
            # Sorted, so that of two equal tests the same one is named in every run.
            findings = replace(findings, readings=dict(sorted(readings.items())))
            show(findings)
        return replace(findings, complete=True)

    def error_rates(self, method: str, matchers: Matchers, progress: Progress) -> ErrorRates | None:
        """Of the very pairs and templates that an evaluation with this seed would use."""
        if not self.cohort.tested.people:
            return None
        making, comparing = progress.split(1, 2)
        return self._trials(matchers).comparisons(method, making).rates([RECOVERY_FMR], comparing)

    def _trials(self, matchers: Matchers) -> Trials:
        tested = self.cohort.tested
        plan = Plan(Samples(tested), [Round(np.arange(len(tested)))], "separate")
        return Trials(plan, [matchers], self._seed)

    def _verify(self, method: str, matchers: Matchers, progress: Progress) -> Findings:
        rates = self.error_rates(method, matchers, progress)
        if rates and method == "cosine" and (point := rates.at_fmr[RECOVERY_FMR]):
            self.threshold = point.threshold
        sampled = self._trials(matchers).is_sampled(method)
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

    def _vote(self, method: str, exposure: Exposure, progress: Progress) -> Reading:
        cohort = self.cohort
        # Shuffled, since ties go to the earlier probe and files are often sorted by group.
        probes = stream(self._seed, "probes").permutation(cohort.training)
        probes = probes[:SLOW_PROBES] if method in SLOW_SCHEMES else probes
        scorer = exposure.matcher(cohort.scoring, probes)
        guesses = vote(scorer, cohort.targets[probes], cohort.numeric, progress)
        return strongest([self.judge.read(one) for one in guesses])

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
        return _side_by_side(tests, fitting)


def quotable_eer(rates: ErrorRates | None) -> float | None:
    return None if rates is None or rates.rough else rates.eer


def _side_by_side(
    tests: Mapping[str, Callable[[], Array]], progress: Progress
) -> Iterator[tuple[str, Array]]:
    """Fits last seconds, so they stay off the shared pool, whose other jobs would have to wait."""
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
