"""Running every attack on one kind of template, and pooling the findings of several runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, fields, replace
from functools import partial
from heapq import nlargest
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from engine.core.progress import Progress
from engine.core.workers import side_by_side
from engine.data.splits import stream
from engine.methods.cosine import COSINE
from engine.methods.fitting import FittedMethods
from engine.methods.method import MAX_SLOW_PROBES, FittedMethod, Method
from engine.metrics.rates import ErrorRates
from engine.pairwise.scorers import Scorer
from engine.privacy.attacks import CLASSIFIERS, WITH_OUTSIDE, FeatureView, classify, make_view, vote
from engine.privacy.cohort import Cohort, CohortFacts, Lesson
from engine.privacy.exposure import Exposure
from engine.privacy.linkability import Linkability, Linker
from engine.privacy.reading import (
    SHARES,
    AttackMetric,
    AttackResult,
    CurvePoint,
    LearningCurve,
    Reading,
    Scored,
    best_of,
)
from engine.privacy.recovery import RECOVERY_FMR, Recovery, measure_recovery
from engine.verification.experiment import Trials
from engine.verification.protocols import Plan, Round, Samples

DIRECT, INFORMED, WITH_OWN_FACES, SCORE_BASED = "direct", "informed", "outside", "score_based"
_STEPS_AT_ONCE = 3
Show = Callable[["Findings"], None]
Pooled = TypeVar("Pooled")


@dataclass(frozen=True, eq=False)
class Findings:
    """What one kind of template gives away. Of several runs, the figures are means."""

    method: Method  # cosine stands for unprotected embeddings
    readings: Mapping[str, Reading] = field(default_factory=dict)  # by attribute
    eer: float | None = None
    eer_is_sampled: bool = False
    further_eers: Mapping[str, float | None] = field(default_factory=dict)  # by score
    recovery: Recovery | None = None
    recovery_attack: str | None = None
    links: Mapping[str, float] = field(default_factory=dict)  # D_sys, by attack
    linkability: Linkability | None = None  # of the best attack, in the first run
    complete: bool = False
    runs: tuple[Findings, ...] = ()  # empty for a single run

    @property
    def d_sys(self) -> float | None:
        return max(self.links.values(), default=None)


def pool(runs: Sequence[Findings]) -> Findings:
    """The mean findings of the complete runs or, before there is one, those of the first."""
    complete = [one for one in runs if one.complete]
    return replace(mean_of(complete), runs=tuple(complete)) if len(complete) > 1 else runs[0]


def mean_of(runs: Sequence[Pooled]) -> Pooled:
    """The first of like records, with each figure replaced by its mean over all."""
    first: Any = runs[0]
    given: list[Any] = [one for one in runs if one is not None]
    mean = first
    if isinstance(first, float) or type(first) is int:
        mean = fmean(given) if isinstance(first, float) else round(fmean(given))
    elif isinstance(first, dict):
        mean = {key: mean_of([one.get(key) for one in given]) for key in first}
    elif isinstance(first, tuple):
        mean = tuple(map(mean_of, zip(*given, strict=False)))
    elif isinstance(first, _AVERAGED):
        names = [one.name for one in fields(first)]
        mean = replace(first, **mean_of([{n: getattr(one, n) for n in names} for one in given]))
    return mean  # type: ignore[no-any-return]


_AVERAGED = (Findings, Reading, AttackResult, LearningCurve, CurvePoint, Recovery, CohortFacts)


class AttackSuite:
    """Runs the same attacks, on the same people, against any number of kinds of template."""

    def __init__(self, cohorts: Sequence[Cohort], seed: int) -> None:
        self.cohorts, self.seed = cohorts, seed
        self._readers = [_Reader(cohort, seed) for cohort in cohorts]
        self._linker: Linker | None = None
        self.threshold: float | None = None  # of cosines, once embeddings have been attacked

    def run(
        self,
        method: Method,
        fitted: FittedMethods,
        exposures: Sequence[Exposure],
        show: Show,
        progress: Progress,
        further: Sequence[Method] = (),
    ) -> Findings:
        """Measure and attack the method's templates.

        Args:
            method: The protection.
            fitted: Holds it, and the `further` scores.
            exposures: One for all attributes, or one for each.
            show: Gets the findings as they grow.
            progress: Reports the advance, and can cancel.
            further: Other scores on the same templates, whose EERs are added.
        """
        comparing, linking, *reading = progress.split(
            1 + len(further), 1.5, *[8] * len(self.cohorts)
        )
        exposure, quiet = exposures[0], progress.quiet()
        ready = {score: _Ready(scorer) for score, scorer in exposure.scorers.items()}
        fitted = replace(fitted, methods={**fitted.methods, **ready})
        with side_by_side(_STEPS_AT_ONCE) as steps:
            comparing.named("Comparing pairs").report(0)
            verified = steps.submit(self._verify, [method, *further], fitted, quiet)
            views = self._views(exposure, quiet)
            linked = steps.submit(self._link, exposure, views[DIRECT], quiet)
            tests = self._readers[0].start(method, exposure, views, steps, quiet)
            findings = verified.result()
            linking.named("Linking templates").report(0)
            links = linked.result()
            findings = replace(
                findings,
                recovery=self._recovery(exposure),
                recovery_attack=exposure.attack,
                links={attack: one.d_sys for attack, one in links.items()},
                linkability=max(links.values(), key=lambda one: one.d_sys, default=None),
            )
            for place, (reader, share) in enumerate(zip(self._readers, reading, strict=True)):
                if 0 < place < len(exposures):
                    exposure, views = exposures[place], self._views(exposures[place], quiet)
                if place:
                    tests = reader.start(method, exposure, views, steps, quiet)
                name = reader.cohort.facts.attribute
                for read in reader.read(tests, share.named(f"Reading {name}")):
                    findings = replace(findings, readings={**findings.readings, name: read})
                    show(findings)
        return replace(findings, complete=True)

    def _verify(self, methods: list[Method], fitted: FittedMethods, progress: Progress) -> Findings:
        """The EERs of the pairs and templates that an evaluation with this seed would use."""
        tested = self.cohorts[0].tested
        plan = Plan(Samples(tested), [Round(np.arange(len(tested)))], "separate")
        trials, eers = Trials(plan, [fitted], self.seed), dict[str, float | None]()
        for method, share in zip(methods, progress.split(*[1] * len(methods)), strict=True):
            rates = _error_rates(trials, method, share) if tested.people else None
            eers[method.name] = None if rates is None or rates.rough else rates.eer
            if rates and method is COSINE and (point := rates.at_fmr[RECOVERY_FMR]):
                self.threshold = point.threshold
        eer, sampled = eers.pop(methods[0].name), trials.is_sampled(methods[0])
        return Findings(methods[0], eer=eer, eer_is_sampled=sampled, further_eers=eers)

    def _views(self, exposure: Exposure, progress: Progress) -> dict[str, FeatureView]:
        rows = {DIRECT: exposure.templates()}
        if exposure.informed is not None:
            rows[INFORMED] = exposure.informed.copy()
        if exposure.outside is not None:
            last = [*rows][-1]
            rows[last] = np.concatenate([rows[last], exposure.outside])
        stolen = len(self.cohorts[0].tested)
        return {name: make_view(features, stolen, progress) for name, features in rows.items()}

    def _link(
        self, exposure: Exposure, view: FeatureView, progress: Progress
    ) -> Mapping[str, Linkability]:
        tested = self.cohorts[0].tested
        if not tested.people:
            return {}
        codes = tested.identity_labels.codes
        self._linker = self._linker or Linker(exposure.linker, codes, self.seed, progress)
        rebuilt = exposure.recovered if exposure.informed is None else exposure.informed
        return self._linker.link(exposure.linker, view.columns[: len(tested)], rebuilt, progress)

    def _recovery(self, exposure: Exposure) -> Recovery:
        rows, recovered = self.cohorts[0].scoring, exposure.recovered
        true = self.cohorts[0].tested.unit[rows]
        return measure_recovery(
            true if recovered is None else recovered[rows], true, self.threshold
        )


@dataclass(frozen=True)
class _Ready(FittedMethod):
    """A method whose scorer of the tested rows exists already."""

    scorer: Scorer

    def compare(self, *_: object, **__: object) -> Scorer:
        return self.scorer


def _error_rates(trials: Trials, method: Method, progress: Progress) -> ErrorRates:
    making, comparing = progress.split(1, 2)
    return trials.comparisons(method, making).rates([RECOVERY_FMR], comparing)


@dataclass(frozen=True)
class _Test:
    """A test that is under way."""

    whole: Future[Scored]  # trained on all of the attacker's people
    start: Callable[[float], Future[Scored]]  # trains it again, on that share of them


class _Reader:
    """Runs the tests of one attribute."""

    def __init__(self, cohort: Cohort, seed: int) -> None:
        self.cohort, self._seed = cohort, seed
        self._metric = AttackMetric(cohort, stream(seed, "resamples"))
        self._own = cohort.lesson(stream(seed, "curve"))
        self._all = cohort.lesson(stream(seed, "curve"), outside=True)

    def start(
        self,
        method: Method,
        exposure: Exposure,
        views: Mapping[str, FeatureView],
        steps: Executor,
        progress: Progress,
    ) -> dict[str, _Test]:
        """Start every test on all of the attacker's people."""
        tests = {SCORE_BASED: partial(self._vote, method, exposure, progress)}
        tests |= {
            f"{kind}_{family}": partial(self._classify, family, view, self._own, progress)
            for kind, view in views.items()
            for family in CLASSIFIERS
        }
        closest = [*views.values()][-1]
        tests |= {
            f"{WITH_OWN_FACES}_{family}": partial(
                self._classify, family, closest, self._all, progress
            )
            for family in (WITH_OUTSIDE if self.cohort.outside_labels else ())
        }
        return {
            name: _Test(steps.submit(test, 1), partial(steps.submit, test))
            for name, test in tests.items()
        }

    def read(self, tests: Mapping[str, _Test], progress: Progress) -> Iterator[Reading]:
        """Yield the reading after each test, and last with its learning curve."""
        found = dict[str, Scored]()
        for name, test in tests.items():
            progress.report(len(found) / (len(tests) + 2))
            found[name] = test.whole.result()
            yield Reading.of(found)

        def leading(count: int, *, helped: bool) -> list[str]:
            names = (name for name in tests if name.startswith(WITH_OWN_FACES) == helped)
            return nlargest(count, names, key=lambda name: found[name].result.advantage)

        # The runner-up too: the winner owes some of its lead to luck, which is no rise.
        again = *leading(2, helped=False), *leading(1, helped=True)
        reruns = {share: [tests[name].start(share) for name in again] for share in SHARES[::-1]}
        curve = LearningCurve.measure(
            [self._all.part(share).size for share in (*SHARES, 1)],
            lambda share: best_of([one.result() for one in reruns[share]]),
            best_of(found.values()),
            self._metric.room,
        )
        yield Reading.of(found, curve)

    def _classify(
        self, family: str, view: FeatureView, lesson: Lesson, progress: Progress, share: float
    ) -> Scored:
        scoring = self.cohort.scoring
        return self._metric.measure(
            classify(family, view, lesson.part(share), scoring, self._seed, progress)
        )

    def _vote(self, method: Method, exposure: Exposure, progress: Progress, share: float) -> Scored:
        cohort = self.cohort
        # Shuffled, since ties go to the earlier probe and files are often sorted by group.
        probes = stream(self._seed, "probes").permutation(self._own.part(share).rows)
        probes = probes[:MAX_SLOW_PROBES] if method.slow else probes
        scorer = exposure.matcher(cohort.scoring, probes)
        guesses = vote(scorer, cohort.targets[probes], cohort.numeric, progress)
        return best_of([self._metric.measure(one) for one in guesses])
